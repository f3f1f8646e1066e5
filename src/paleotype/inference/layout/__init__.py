"""Answers for the regions and lines of ALTO and PAGE XML files."""
