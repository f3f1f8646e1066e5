"""The folder that a user works in, which holds the MLflow and Optuna databases."""

import os
import re
from pathlib import Path


def project_root() -> Path:
    """The nearest folder upwards that has a `data.dvc`, or else the current one."""
    # A queued experiment runs in a temporary copy, and this variable names the real project.
    if root := os.environ.get("DVC_ROOT"):
        return Path(root)
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "data.dvc").is_file()), here)


def dvc_experiment() -> str | None:
    """The name of the `dvc exp run` that this process is part of."""
    return os.environ.get("DVC_EXP_NAME") or None


def database_fault(error: Exception) -> str:
    """The gist of a database's or server's error, without the password of any URL in it."""
    return re.sub(r"//[^/\s]*@", "//", str(error).strip().partition("\n")[0])[:200]
