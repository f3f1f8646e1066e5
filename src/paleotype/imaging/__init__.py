"""From a file to the inputs of a model."""
