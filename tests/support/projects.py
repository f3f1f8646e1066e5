"""Driving a project as its user does: with git, DVC and paleotype as separate programs."""

import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from mlflow import MlflowClient

from paleotype.workspace import sqlite_url
from support.archives import running

BIN = Path(sys.executable).parent
ACTIVATED = os.pathsep.join([str(BIN), *os.get_exec_path()])
GIT_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "test", "EMAIL": "test@localhost"}.items()
}
# A network that needs no download, and trains and exports in a moment.
TINY_MODEL = {
    "view": {"name": "crops", "size": 32, "inputs": 4, "training_inputs": 8, "margin": 0.25, "scale": 1.0},
    "network": {"name": "convnet", "blocks": [[8]], "pooling": "mean"},
    "augmentation": {"strength": 0.5, "rotation": 10, "blur": 1},
    "schedule": {"steps": 4, "checks": 2, "batch_size": 8, "learning_rate": 0.01},
}


def environment(**variables):
    """A shell in which nothing is activated and MLflow is not pointed anywhere."""
    inherited = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    path = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder) != BIN)
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return inherited | GIT_IDENTITY | quiet | {"PATH": path} | variables


def command(program, *arguments):
    return [str(BIN / program if (BIN / program).exists() else program), *map(str, arguments)]


def run(folder, *arguments, fails=False, **variables):
    done = subprocess.run(
        command(*arguments),
        cwd=folder,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=900,
    )
    output = done.stdout + done.stderr
    assert bool(done.returncode) == fails, output
    return output


def started(folder, *arguments, stdout=None, **variables):
    """A program that runs beside the test, for the length of a `with` block."""
    return running(command(*arguments), cwd=folder, env=environment(**variables), stdout=stdout)


def commit(folder):
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "--quiet", "--allow-empty", "--message", "A version")


def stages_run(output):
    return set(re.findall(r"Running stage '(.*)'", output))


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@contextmanager
def editing(path):
    content = yaml.safe_load(path.read_text()) if path.exists() else {}
    yield content
    path.write_text(yaml.safe_dump(content))


def runs(folder, kind, uri=None):
    """Oldest first."""
    client = MlflowClient(uri or sqlite_url(folder / "mlflow.db"))
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client.search_runs(experiments, f"tags.kind = '{kind}'", order_by=["start_time ASC"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch(url, data=None):
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
        return answer.read()


def eventually(attempt, seconds=180):
    """The first true result. A server that is still starting counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := attempt():
                return result
        time.sleep(0.1)
    raise TimeoutError
