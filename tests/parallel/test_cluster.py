"""A real Dask scheduler and two workers, all on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import distributed
import pytest

from paleotype.parallel import Executor
from paleotype.parallel.executor import CRASHED
from support.archives import (
    classify,
    classify_command,
    line_count,
    make_archive,
    running,
    shared_model,
    wait_until,
)

pytestmark = pytest.mark.slow

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    contact = folder / "scheduler.json"
    with ExitStack() as processes:
        scheduler = [*DASK, "scheduler", "--port", "0", "--scheduler-file", contact, *LOOPBACK]
        processes.enter_context(running(scheduler, cwd=folder))
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        found = json.loads(contact.read_text())["address"]
        workers = ["--nworkers", "2", "--nthreads", "1", "--local-directory", folder]
        processes.enter_context(running([*DASK, "worker", found, *workers, *LOOPBACK], cwd=folder))
        yield found


def worker_processes(address):
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=120)
        return list(client.run(os.getpid).values())


def test_a_cluster_that_loses_a_worker_midway_gives_the_local_output(address, tmp_path, tmp_path_factory):
    model, output = shared_model(tmp_path_factory), tmp_path / "out.csv"
    make_archive(tmp_path / "scans/00")
    for number in range(1, 50):
        shutil.copytree(tmp_path / "scans/00", tmp_path / f"scans/{number:02}", copy_function=os.link)
    local = classify(model, "scans", cwd=tmp_path).stdout

    victim, _ = worker_processes(address)
    command = classify_command(model, "scans", "-o", output, "--scheduler", address)
    with running(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        wait_until(lambda: line_count(output) > 20 or run.poll() is not None)
        os.kill(victim, signal.SIGKILL)
        assert line_count(output) < local.count("\n")
        said = run.communicate()[1]
    assert (run.returncode, "Traceback" in said) == (0, False), said
    assert output.read_text() == local


def test_an_item_that_kills_every_worker_that_it_meets_costs_only_itself(address):
    results = Executor(scheduler=address).map(
        lambda number: os._exit(1) if number == 2 else number, range(4), on_failure=lambda item, cause: cause
    )
    assert list(results) == [0, 1, CRASHED, 3]


def test_an_item_that_stalls_costs_only_itself_and_its_workers_are_replaced(address, monkeypatch):
    monkeypatch.setenv("PALEOTYPE_TIME_LIMIT", "2")
    before = worker_processes(address)
    results = Executor(scheduler=address).map(
        lambda number: time.sleep(3600) if number == 2 else number,
        range(9),
        on_failure=lambda item, cause: cause[:10],
    )
    assert list(results) == [0, 1, "it stalled", *range(3, 9)]
    assert set(worker_processes(address)) != set(before)


def test_preparing_a_collection_on_the_cluster_gives_the_local_pixels(
    address, rendered_pages, tmp_path, monkeypatch
):
    from paleotype.data.cache import prepare
    from paleotype.data.reading import read_collection
    from support.models import tiny_config

    caches = []
    for name, executor in {"cluster": Executor(scheduler=address), "local": Executor(1)}.items():
        monkeypatch.setenv("PALEOTYPE_CACHE", str(tmp_path / name))
        prepare(read_collection(rendered_pages), tiny_config().view, executor)
        caches.append(sorted(path.read_bytes() for path in (tmp_path / name).rglob("*.pixels")))
    assert caches[0] and caches[0] == caches[1]
