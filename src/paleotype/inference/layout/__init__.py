"""Answers for the text regions of ALTO and PAGE XML files, written into a copy."""
