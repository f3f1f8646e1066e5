"""Where runs are kept: the project's `mlflow.db` and `mlruns/`, or wherever MLFLOW_TRACKING_URI says."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlparse

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from paleotype.errors import PaleotypeError
from paleotype.files import atomic_write, value_digest
from paleotype.workspace import database_fault, project_root, sqlite_url

SQLITE = "sqlite:///"
DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"
# MLflow's interface tells these from experiments on language models by this tag.
TRAINING_EXPERIMENT = {"mlflow.experimentKind": "custom_model_development"}


def safe_name(text: str) -> str:
    """Return a user's text in a form that MLflow accepts as a name. Different texts stay different."""
    name = re.sub(r"[^\w-]+", "-", text)
    return (
        name if name == text and 0 < len(name) <= 100 else f"{name[:100].strip('-')}-{value_digest(text)[:4]}"
    )


class Store:
    """A connection to MLflow. The local database is created on first use, unless `create` is false."""

    def __init__(self, *, create: bool = True) -> None:
        self.uri = os.environ.get("MLFLOW_TRACKING_URI") or SQLITE + DATABASE
        local = make_url(self.uri).database if self.uri.startswith(SQLITE) else None
        self.database = project_root() / local if local else None
        if self.database and not self.database.exists():
            if not create:
                raise PaleotypeError(
                    f"There is no MLflow database at {self.database}. "
                    "Run this in the project's folder, or set MLFLOW_TRACKING_URI."
                )
            self._create(self.database)
        with self.explained(ImportError):  # of the database's driver
            self.client = MlflowClient(sqlite_url(self.database) if self.database else self.uri)

    @property
    def server(self) -> str | None:
        """Return the address of the tracking server without its password; None for a database."""
        is_server = self.uri.startswith(("http://", "https://"))
        return re.sub(r"//[^/]*@", "//", self.uri).rstrip("/") if is_server else None

    def _create(self, database: Path) -> None:
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        # Two processes that create the tables at once, or one that is killed, would leave half a database.
        with self.locked():
            if not database.exists():
                with atomic_write(database) as partial:
                    created = SqlAlchemyStore(sqlite_url(partial), (database.parent / ARTIFACTS).as_uri())
                    created.engine.dispose()  # Windows cannot rename a file that is open

    def locked(self) -> AbstractContextManager[object]:
        """Take turns with the other processes that use a local database."""
        return FileLock(self.database.parent / ARTIFACTS / ".lock") if self.database else nullcontext()

    def artifacts(self, location: str) -> ArtifactRepository:
        """Open the files at a location. In a local database, a location can be relative to its folder."""
        if self.database and not urlparse(location).scheme:
            location = (self.database.parent / location).as_uri()
        return get_artifact_repository(location, self.client.tracking_uri)

    @contextmanager
    def explained(self, *also: type[Exception]) -> Iterator[None]:
        """Turn a fault of MLflow or its database into a one-line error."""
        faults: tuple[type[Exception], ...] = (MlflowException, SQLAlchemyError, *also)
        try:
            yield
        except faults as error:
            cause = database_fault(error)
            raise PaleotypeError(f"MLflow cannot be used ({cause}). Check MLFLOW_TRACKING_URI.") from error

    def experiment(self, name: str, tags: dict[str, str]) -> Experiment:
        """Return the experiment of this name, creating it with these tags or restoring it if need be."""
        with self.explained(), self.locked():
            if self.client.get_experiment_by_name(name) is None:
                with unless_it_exists():  # a worker on another machine may have been quicker
                    created = self.client.create_experiment(name, tags=TRAINING_EXPERIMENT | tags)
                    if self.database:
                        _place_artifacts(self.database, created)
            experiment = self.client.get_experiment_by_name(name)
            assert experiment is not None
            if experiment.lifecycle_stage == "deleted":
                self.client.restore_experiment(experiment.experiment_id)
        return experiment


@contextmanager
def unless_it_exists() -> Iterator[None]:
    """Ignore MLflow's refusal to create something that is already there."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _place_artifacts(database: Path, experiment_id: str) -> None:
    """MLflow itself stores only absolute paths, which break when the project's folder moves."""
    location = f"{ARTIFACTS}/{experiment_id}"
    if database != project_root() / DATABASE:  # then `mlflow ui` may be started in any folder
        location = (database.parent / location).as_uri()
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute(
            "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
            (location, experiment_id),
        )
