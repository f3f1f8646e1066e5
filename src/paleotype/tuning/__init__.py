"""Searching a model's settings with Optuna, on the validation books alone."""
