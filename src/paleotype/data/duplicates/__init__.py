"""Near-duplicates: candidates come from an index of local features, and are verified by overlay."""
