"""Moved to `paleotype.data.loading`."""

from paleotype.data.loading import CollectionInputs as Sources
from paleotype.data.loading import open_collection, require_readable
from paleotype.data.loading import read_collections as read_sources

__all__ = ["Sources", "open_collection", "read_sources", "require_readable"]
