"""One experiment for each collection, and the runs in it."""

import os
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from paleotype.data.collection import Collection
from paleotype.files import value_digest
from paleotype.tracking.store import Store, safe_name
from paleotype.workspace import dvc_experiment, project_root

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLASSES = "class_hashes"
DESCRIPTION = "mlflow.note.content"
MAX_TEXT = 5000  # characters that MLflow keeps of a value


class Run:
    def __init__(self, store: Store, run_id: str) -> None:
        self.store, self.id = store, run_id

    def log_params(self, params: Mapping[str, object]) -> None:
        self.store.client.log_batch(self.id, params=[Param(key, _text(params[key])) for key in params])

    def log_tags(self, tags: Mapping[str, object]) -> None:
        self.store.client.log_batch(self.id, tags=[RunTag(key, _text(tags[key])) for key in tags])

    def log_metrics(self, metrics: Mapping[str, float | None], step: int = 0) -> None:
        """A name's parts, between slashes, must be safe: see `safe_name`. None is left out."""
        now = round(time.time() * 1000)
        known = [
            Metric(name, float(value), now, step) for name, value in metrics.items() if value is not None
        ]
        self.store.client.log_batch(self.id, metrics=known)

    def log_notes(self, notes: Sequence[str], *, replace: bool = False) -> None:
        """Add to the run's description. That is Markdown, so a code block keeps users' names as text."""
        earlier = "" if replace else self.store.client.get_run(self.id).data.tags.get(DESCRIPTION, "")
        lines = [*earlier.splitlines(), *(f"    {line}" for note in notes for line in note.splitlines())]
        if lines:
            self.log_tags({DESCRIPTION: "\n".join(dict.fromkeys(lines))})

    def log_figure(self, figure: "Figure", name: str) -> None:
        with self.store.artifacts():
            self.store.client.log_figure(self.id, figure, name)

    def log_text(self, text: str, name: str) -> None:
        with self.store.artifacts():
            self.store.client.log_text(self.id, text, name)

    def log_folder(self, folder: Path, name: str | None = None) -> None:
        source = str(folder.absolute())
        with self.store.artifacts():
            self.store.client.log_artifacts(self.id, source, name)

    def params(self) -> dict[str, str]:
        return self.store.client.get_run(self.id).data.params

    def end(self, status: str = "FINISHED") -> None:
        self.store.client.set_terminated(self.id, status)

    @contextmanager
    def running(self) -> Iterator["Run"]:
        """End the run in the way that the block ends."""
        try:
            with self.store.explained():
                yield self
        except BaseException as error:
            self.end("FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self.end()


class Experiment:
    def __init__(self, collection: Collection) -> None:
        """Folders are often named alike: one with no class in common with `scans` becomes `scans-2`."""
        self.store = Store()
        classes = sorted(value_digest(label)[:8] for label in collection.classes)
        tags = {CLASSES: " ".join(classes)[:MAX_TEXT]}
        for number in count(1):
            self.name = safe_name(collection.name) + (f"-{number}" if number > 1 else "")
            found = self.store.experiment(self.name, tags)
            if not found.tags.get(CLASSES) or set(found.tags[CLASSES].split()).intersection(classes):
                break
        self.id = found.experiment_id

    def start(self, name: str, kind: str, parent: Run | None = None, **tags: str) -> Run:
        tags |= {"kind": kind, "mlflow.source.name": f"paleotype {version('paleotype')}", **_git_tags()}
        if parent:
            tags["mlflow.parentRunId"] = parent.id
        if experiment := dvc_experiment():
            tags["dvc_experiment"] = experiment
            name = name if parent else f"{experiment} {name}"
        with self.store.explained():
            return Run(
                self.store, self.store.client.create_run(self.id, tags=tags, run_name=name).info.run_id
            )

    def find(self, run_id: str | None) -> Run | None:
        """None for a run that was deleted, or made in another database."""
        try:
            info = self.store.client.get_run(run_id).info if run_id else None
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
        here = info and info.experiment_id == self.id and info.lifecycle_stage == "active"
        return Run(self.store, info.run_id) if info and here else None

    def shared(self, name: str, kind: str, key: str) -> Run:
        """The one run for `key`, a hash, whichever worker asks first."""

        def earliest() -> str | None:
            runs = self.store.client.search_runs([self.id], f"tags.shared_key = '{key}'")
            return min((run.info.start_time, run.info.run_id) for run in runs)[1] if runs else None

        with self.store.explained(), self.store.locked():
            if found := earliest():
                return Run(self.store, found)
            own = self.start(name, kind, shared_key=key)
            if (first := earliest() or own.id) != own.id:
                self.store.client.delete_run(own.id)
            return Run(self.store, first)


def _text(value: object) -> str:
    return str(value)[:MAX_TEXT]


def _git_tags() -> dict[str, str]:
    commit = os.environ.get("DVC_EXP_BASELINE_REV") or _git("rev-parse", "--verify", "--quiet", "HEAD")
    if not commit:
        return {}
    changed = _git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
    return {"mlflow.source.git.commit": commit, "git_commit": commit, "git_changes": str(bool(changed))}


def _git(*arguments: str) -> str:
    """What git prints; nothing without git or outside a repository."""
    try:
        done = subprocess.run(["git", *arguments], cwd=project_root(), capture_output=True, check=False)
    except OSError:
        return ""
    return done.stdout.decode(errors="replace").strip()
