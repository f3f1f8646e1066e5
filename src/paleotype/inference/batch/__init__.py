"""Classifying an archive: one row a page, kept through any interruption."""
