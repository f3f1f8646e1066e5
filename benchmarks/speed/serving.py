"""A request to `mlflow models serve`, on loopback."""

import base64
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import paleotype
from benchmarks.speed.bench import Bench
from benchmarks.speed.rows import Row
from paleotype.data.collection import Collection
from paleotype.inference.model_file import BUNDLED
from paleotype.tracking import Experiment, log_model

START_WITHIN = 180  # seconds


def serving(bench: Bench) -> Iterator[Row]:
    with Experiment(Collection("speed", ())).start("serving", "train").running() as run:
        log_model(run, BUNDLED["latin"])
    model = paleotype.load()
    with _server(f"runs:/{run.id}/model") as ask:
        for scan, size in bench.extremes:
            record = {"image": base64.b64encode(scan.read_bytes()).decode()}
            request = partial(ask, "invocations", json.dumps({"dataframe_records": [record]}).encode())
            ours, direct = bench.best(request, partial(model.classify_page, scan), runs=10)
            yield Row(f"MLflow serving, a JPEG of {size}", ours, "request", "the same within Python", direct)


@contextmanager
def _server(model: str) -> Iterator[Callable[..., bytes]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(route: str, body: bytes | None = None) -> bytes:
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/{route}", body, {"Content-Type": "application/json"}
        )
        with opener.open(request, timeout=60) as answer:
            return answer.read()

    server = subprocess.Popen(
        [
            sys.executable,
            "-m",
            "mlflow",
            "models",
            "serve",
            "-m",
            model,
            "--env-manager=local",
            f"--port={port}",
        ],
        env=os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        deadline = time.monotonic() + START_WITHIN
        while True:
            with suppress(OSError):
                ask("ping")
                break
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("`mlflow models serve` did not start.")
            time.sleep(0.2)
        yield ask
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
