"""Small archives, and `paleotype classify` run on them as a program of its own."""

import csv
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from unittest import mock

import psutil
from click.testing import CliRunner
from PIL import Image

from paleotype.cli import main
from paleotype.parallel import Executor
from support import scans
from support.models import tiny_model


def shared_model(tmp_path_factory, seed=0):
    path = tmp_path_factory.getbasetemp() / f"archive-model-{seed}.onnx"
    return path if path.exists() else tiny_model(path, seed=seed)


def make_archive(folder, books=2, pages=3):
    """`book-N/NN.jpg`, and two files of three pages each."""
    for book in range(books):
        (folder / f"book-{book}").mkdir(parents=True)
        for number in range(pages):
            Image.fromarray(scans.page(book * pages + number)).save(folder / f"book-{book}/{number:03}.jpg")
    for name, kind in {"bound.tif": "TIFF", "bound.pdf": "PDF"}.items():
        scans.save_book(folder / name, [scans.page(seed) for seed in range(3)], kind)
    return folder


def classify_command(model, *arguments):
    return [sys.executable, "-m", "paleotype", "classify", "-m", str(model), *map(str, arguments)]


def classify(model, *arguments, status=0, **options):
    done = subprocess.run(classify_command(model, *arguments), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


class InProcess(Executor):
    """Stands for the pool of workers, which takes longer to start than small runs take."""

    @contextmanager
    def start(self, function):
        yield SimpleNamespace(map=lambda items, **_: map(function, items))


def classify_here(model, *arguments, status=0):
    """Run the command in this process, without workers."""
    with mock.patch("paleotype.parallel.Executor", InProcess), mock.patch("gc.freeze"):
        words = ["classify", *(["-m", model] if model else []), *arguments]
        done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done


def without_file_numbers(monkeypatch):
    """Make `st_ino` 0, as it is on some of Windows' network drives."""
    real = os.stat

    def stat(*arguments, **options):
        status = real(*arguments, **options)
        known = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**known | {"st_ino": 0})

    monkeypatch.setattr(os, "stat", stat)


@contextmanager
def running(command, **options):
    """Ended with everything that it started."""
    process = psutil.Popen(command, **options)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def line_count(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
