"""Runs and registered models in MLflow. No other package imports MLflow."""

from paleotype.tracking.registry import CHAMPION, Registry, download_model, log_model
from paleotype.tracking.runs import Experiment, Run
from paleotype.tracking.store import safe_name

__all__ = ["CHAMPION", "Experiment", "Registry", "Run", "download_model", "log_model", "safe_name"]
