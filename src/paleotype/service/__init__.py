"""Models behind other programs' interfaces."""
