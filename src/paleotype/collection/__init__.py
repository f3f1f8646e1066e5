"""Labelled images: reading, splitting and preparing them."""
