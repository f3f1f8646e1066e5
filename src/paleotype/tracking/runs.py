"""One experiment for each collection, and the runs in it."""

import json
import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import psutil
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunData, RunTag, ViewType
from mlflow.exceptions import MlflowException

from paleotype.data.collection import Collection
from paleotype.files import value_digest
from paleotype.tracking.store import Store, safe_name
from paleotype.workspace import dvc_experiment, project_root

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLASSES = "class_hashes"
DESCRIPTION = "mlflow.note.content"
RUN_NAME = "mlflow.runName"
PROCESS = "process"  # the tag that says which process a run belongs to
MAX_TEXT = 5000  # characters that MLflow keeps of a value


class Run:
    """One MLflow run, to which parameters, metrics and files are logged."""

    def __init__(self, store: Store, run_id: str) -> None:
        self.store, self.id = store, run_id
        self.model_id: str | None = None  # once a model is logged, later metrics are that model's too

    def log_params(self, params: Mapping[str, object]) -> None:
        """Record parameters, which MLflow does not let change afterwards."""
        self.store.client.log_batch(self.id, params=[Param(key, _text(params[key])) for key in params])

    def log_tags(self, tags: Mapping[str, object]) -> None:
        """Set tags, replacing any of the same name."""
        self.store.client.log_batch(self.id, tags=[RunTag(key, _text(tags[key])) for key in tags])

    def log_metrics(self, metrics: Mapping[str, float | None], step: int = 0) -> None:
        """Record the metrics that are not None. Users' text in a name must go through `safe_name`."""
        now = round(time.time() * 1000)
        known = [
            Metric(name, float(value), now, step, None if "/" in name else self.model_id)
            for name, value in metrics.items()
            if value is not None
        ]
        self.store.client.log_batch(self.id, metrics=known)

    def log_dataset(self, pages: Collection, context: str) -> None:
        """Record which pages the run used, and whether for "training" or for "testing"."""
        books = len({item.book for item in pages.items} - {None})
        profile = {"num_rows": len(pages), "books": books, "classes": len(pages.classes)}
        source = json.dumps({"uri": pages.name})
        dataset = Dataset(pages.name, pages.digest[:8], "local", source, profile=json.dumps(profile))
        used = DatasetInput(dataset, [InputTag("mlflow.data.context", context)])
        self.store.client.log_inputs(self.id, [used])

    def log_notes(self, notes: Sequence[str], *, replace: bool = False) -> None:
        """Add to the run's description. That is Markdown, so a code block keeps users' names as text."""
        earlier = "" if replace else self.data().tags.get(DESCRIPTION, "")
        lines = [*earlier.splitlines(), *(f"    {line}" for note in notes for line in note.splitlines())]
        if lines:
            self.log_tags({DESCRIPTION: "\n".join(dict.fromkeys(lines))})

    def log_figure(self, figure: "Figure", name: str) -> None:
        """Store a figure among the run's artifacts."""
        with self._new_artifact(name) as path:
            figure.savefig(path)

    def log_text(self, text: str, name: str) -> None:
        """Store a text file among the run's artifacts."""
        with self._new_artifact(name) as path:
            path.write_bytes(text.encode(errors="backslashreplace"))

    def log_folder(self, folder: Path, name: str | None = None) -> None:
        """Store a folder's files among the run's artifacts, in the subfolder `name` if one is given."""
        self.store.artifacts(self.artifact_location()).log_artifacts(str(folder), name)

    def artifact(self, name: str) -> bytes | None:
        """Return the content of one of the run's artifacts, or None if it has none of that name."""
        with TemporaryDirectory() as scratch, suppress(MlflowException, OSError):
            stored = self.store.artifacts(self.artifact_location())
            return Path(stored.download_artifacts(name, scratch)).read_bytes()
        return None

    def artifact_location(self) -> str:
        """Return where the run's artifacts are kept."""
        return self.store.client.get_run(self.id).info.artifact_uri

    def data(self) -> RunData:
        """Return the run's `params`, `metrics` and `tags`."""
        return self.store.client.get_run(self.id).data

    def end(self, status: str = "FINISHED") -> None:
        """Mark the run as FINISHED, FAILED or KILLED."""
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

    @contextmanager
    def _new_artifact(self, name: str) -> Iterator[Path]:
        with TemporaryDirectory() as scratch:
            path = Path(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            yield path
            self.log_folder(Path(scratch))


class Experiment:
    """The experiment that has a collection's name.

    Folders are often named alike, so a collection with no class in common with `scans` gets `scans-2`.
    """

    def __init__(self, collection: Collection) -> None:
        self.store = Store()
        classes = sorted(value_digest(label)[:8] for label in collection.classes)
        tags = {CLASSES: " ".join(classes)[:MAX_TEXT]}
        for number in count(1):
            self.name = safe_name(collection.name) + (f"-{number}" if number > 1 else "")
            found = self.store.experiment(self.name, tags)
            if not found.tags.get(CLASSES) or set(found.tags[CLASSES].split()).intersection(classes):
                break
        self.id = found.experiment_id
        end_abandoned_runs(self.store, [self.id])

    def start(self, name: str, kind: str, parent: Run | None = None, **tags: str) -> Run:
        """Start a run. If the name is taken it gets a number, as in `patchnet #2`."""
        tags |= {"kind": kind, "mlflow.source.name": f"paleotype {version('paleotype')}", **_git_tags()}
        tags[PROCESS] = f"{socket.gethostname()} {os.getpid()}"
        if experiment := dvc_experiment():
            tags["dvc_experiment"] = experiment
        with self.store.explained():
            if parent:
                tags["mlflow.parentRunId"] = parent.id
                name = f"{name} of {parent.data().tags[RUN_NAME]}"
            else:
                name = self._unused_name(f"{experiment} {name}" if experiment else name)
            created = self.store.client.create_run(self.id, tags=tags, run_name=name)
        return Run(self.store, created.info.run_id)

    def find(self, run_id: str | None) -> Run | None:
        """Return the run with this id; None if it was deleted, or made in another experiment or database."""
        try:
            found = self.store.client.get_run(run_id) if run_id else None
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
        if not found or found.info.experiment_id != self.id or found.info.lifecycle_stage != "active":
            return None
        run = Run(self.store, found.info.run_id)
        if found.outputs and found.outputs.model_outputs:
            run.model_id = found.outputs.model_outputs[0].model_id
        return run

    def shared(self, name: str, kind: str, key: str) -> Run:
        """Return the one run for `key`, a hash. Whichever worker asks first starts it."""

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

    def _unused_name(self, name: str) -> str:
        pattern = re.sub(r"\W", "_", name)  # a quotation mark cannot be searched for, but `_` matches it
        alike = self.store.client.search_runs([self.id], f"run_name LIKE '{pattern}%'", ViewType.ALL)
        taken = {run.info.run_name for run in alike}
        names = (f"{name} #{number}" if number > 1 else name for number in count(1))
        return next(each for each in names if each not in taken)


def end_abandoned_runs(store: Store, experiment_ids: list[str]) -> None:
    """Mark as KILLED the runs whose process, on this machine, died without ending them."""
    with store.explained():
        for run in store.client.search_runs(experiment_ids, "status = 'RUNNING'"):
            host, _, process_id = run.data.tags.get(PROCESS, "").rpartition(" ")
            if host == socket.gethostname() and not _is_running(int(process_id), run.info.start_time):
                store.client.set_terminated(run.info.run_id, "KILLED")


def _is_running(process_id: int, since_ms: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_id)
        # A process that began well after the run has only been given the same number.
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < since_ms / 1000 + 60
    return False


def _text(value: object) -> str:
    return str(value)[:MAX_TEXT]


def _git_tags() -> dict[str, str]:
    commit = os.environ.get("DVC_EXP_BASELINE_REV") or _git("rev-parse", "--verify", "--quiet", "HEAD")
    if not commit:
        return {}
    changed = _git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
    return {"mlflow.source.git.commit": commit, "git_commit": commit, "git_changes": str(bool(changed))}


def _git(*arguments: str) -> str:
    """Return what git prints; nothing without git or outside a repository."""
    try:
        done = subprocess.run(["git", *arguments], cwd=project_root(), capture_output=True, check=False)
    except OSError:
        return ""
    return done.stdout.decode(errors="replace").strip()
