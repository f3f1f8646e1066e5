"""A static site that runs a glyph model in the browser."""
