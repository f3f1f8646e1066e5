"""The DVC project: making one, bringing a collection into it, and its stages."""
