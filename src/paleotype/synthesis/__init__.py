"""Rendered collections."""
