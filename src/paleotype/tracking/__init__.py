"""Runs and registered models in MLflow. No other package imports MLflow."""

import os

os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
# MLflow's own default waits four minutes for a server that is not there.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "4")

from paleotype.tracking.registry import CHAMPION, Registry, download_model, log_model
from paleotype.tracking.runs import Experiment, Run
from paleotype.tracking.store import safe_name

__all__ = ["CHAMPION", "Experiment", "Registry", "Run", "download_model", "log_model", "safe_name"]
