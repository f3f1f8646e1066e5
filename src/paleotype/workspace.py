"""The folder that a user works in, which holds the MLflow and Optuna databases."""

import os
import re
from pathlib import Path

DATA_POINTER = "data.dvc"


def project_root() -> Path:
    """Return the nearest folder upwards that has a `data.dvc`, or else the current one."""
    # A queued experiment runs in a temporary copy, and this variable names the real project.
    if root := os.environ.get("DVC_ROOT"):
        return Path(root)
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / DATA_POINTER).is_file()), here)


def dvc_experiment() -> str | None:
    """Return the name of the `dvc exp run` that this process is part of, if any."""
    return os.environ.get("DVC_EXP_NAME") or None


def sqlite_url(database: Path) -> str:
    """Return the URL of an SQLite file, whose path may hold characters such as % and ?."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=database.as_posix()).render_as_string()


def database_fault(error: Exception) -> str:
    """Return the first line of a database's or server's error, without the password of any URL in it."""
    return re.sub(r"//[^/\s]*@", "//", str(error).strip().partition("\n")[0])[:200]
