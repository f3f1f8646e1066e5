"""Pages on web servers: image addresses and IIIF."""
