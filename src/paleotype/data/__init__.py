"""Labelled collections: reading, splitting, near-duplicates and the cache of prepared inputs."""
