"""Tell which script or typeface a scanned page is written in."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paleotype.inference.predictor import Model

# These libraries call home unless told not to before they are imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DVC_NO_ANALYTICS", "1")


def load(model: str | os.PathLike[str] | None = None) -> "Model":
    """Open a model file or a `models:/NAME@ALIAS` address; with no argument, the bundled model."""
    from paleotype.api import open_model

    return open_model(model)
