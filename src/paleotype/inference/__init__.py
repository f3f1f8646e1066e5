"""From a model file to answers, without any training library."""
