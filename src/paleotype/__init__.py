"""Tell which script or typeface a scanned page is written in, and train such models on your own scans."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from paleotype.errors import PaleotypeError

if TYPE_CHECKING:
    from paleotype.api import audit, compare, evaluate, load, sweep, to_dataframe, train

    __version__: str

__all__ = ["PaleotypeError", "audit", "compare", "evaluate", "load", "sweep", "to_dataframe", "train"]

# These libraries call home unless told not to before they are imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DVC_NO_ANALYTICS", "1")


def __getattr__(name: str) -> Any:
    """Import the API only when it is used, since every worker process imports this package."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name in __all__:
        from paleotype.process_state import preserved_environment

        with preserved_environment():  # importing OpenCV changes LD_LIBRARY_PATH
            return getattr(importlib.import_module("paleotype.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
