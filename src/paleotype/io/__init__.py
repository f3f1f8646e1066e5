"""Sources of pages, their decoders, and ALTO and PAGE files."""
