"""Where runs are kept: the project's `mlflow.db` and `mlruns/`, or wherever MLFLOW_TRACKING_URI says."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, chdir, closing, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from paleotype.errors import PaleotypeError
from paleotype.files import atomic_write, value_digest
from paleotype.workspace import database_fault, project_root

SQLITE = "sqlite:///"
DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"
# MLflow's interface tells these from experiments on language models by this tag.
TRAINING_EXPERIMENT = {"mlflow.experimentKind": "custom_model_development"}


def safe_name(text: str) -> str:
    """A user's text as MLflow accepts it in a name. Different texts stay different."""
    name = re.sub(r"[^\w-]+", "-", text)
    return (
        name if name == text and 0 < len(name) <= 100 else f"{name[:100].strip('-')}-{value_digest(text)[:4]}"
    )


class Store:
    def __init__(self, *, create: bool = True) -> None:
        self.uri = os.environ.get("MLFLOW_TRACKING_URI") or SQLITE + DATABASE
        self.database = (
            project_root() / self.uri.removeprefix(SQLITE) if self.uri.startswith(SQLITE) else None
        )
        if self.database and not self.database.exists():
            if not create:
                raise PaleotypeError(
                    f"There is no MLflow database at {self.database}. "
                    "Run this in the project's folder, or set MLFLOW_TRACKING_URI."
                )
            self._create(self.database)
        with self.explained(ImportError):  # of the database's driver
            self.client = MlflowClient(_sqlite_uri(self.database) if self.database else self.uri)

    def _create(self, database: Path) -> None:
        # Two processes that create the tables at once, or one that is killed, would leave half a database.
        with self.locked():
            if not database.exists():
                with atomic_write(database) as partial:
                    MlflowClient(_sqlite_uri(partial))

    def locked(self) -> AbstractContextManager[object]:
        """Take turns with the other processes that use a local database."""
        return FileLock(self.database.parent / ARTIFACTS / ".lock") if self.database else nullcontext()

    def artifacts(self) -> AbstractContextManager[object]:
        """Artifacts of a local database have paths relative to its folder."""
        return chdir(self.database.parent) if self.database else nullcontext()

    @contextmanager
    def explained(self, *also: type[Exception]) -> Iterator[None]:
        faults: tuple[type[Exception], ...] = (MlflowException, SQLAlchemyError, *also)
        try:
            yield
        except faults as error:
            cause = database_fault(error)
            raise PaleotypeError(f"MLflow cannot be used ({cause}). Check MLFLOW_TRACKING_URI.") from error

    def experiment(self, name: str, tags: dict[str, str]) -> Experiment:
        """It gets the tags if it is new."""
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
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _sqlite_uri(database: Path) -> str:
    return SQLITE + database.as_posix()


def _place_artifacts(database: Path, experiment_id: str) -> None:
    """MLflow itself stores only absolute paths, which break when the project's folder moves."""
    location = Path(ARTIFACTS, experiment_id)
    if database != project_root() / DATABASE:  # then `mlflow ui` may be started in any folder
        location = database.parent / location
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute(
            "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
            (location.as_posix(), experiment_id),
        )
