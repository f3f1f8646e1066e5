"""Views turn a decoded page into a model's inputs."""
