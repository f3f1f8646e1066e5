"""Whole jobs, composed from the layers below."""
