"""Fitting a network and exporting it."""
