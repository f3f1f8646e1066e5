"""Small archives, and `paleotype classify` run on them as a program of its own."""

import csv
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import psutil
from click.testing import CliRunner
from PIL import Image

from paleotype.cli import main
from paleotype.inference.calibration import Calibration, PrecisionCurve
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.taxonomy import LEVELS, Node, Taxonomy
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


TREE = [
    Node("latin", None, "Latn"),
    Node("antiqua", "latin", "Latn", "printed"),
    Node("fraktur", "latin", "Latf", "printed"),
    *(Node(name, "antiqua", "Latn", "printed") for name in ("italic", "roman")),
    Node("greek", None, "Grek", "printed"),
]
# What the model below makes of each kind of page: the probabilities of its classes.
TREE_CLASSES = ("italic", "roman", "fraktur", "greek")
KINDS_OF_PAGE = {
    "italic": (0.97, 0.01, 0.01, 0.01),
    "roman": (0.01, 0.97, 0.01, 0.01),
    "greek": (0.01, 0.01, 0.01, 0.97),
    "antiqua": (0.43, 0.55, 0.01, 0.01),
    "doubtful": (0.1, 0.4, 0.2, 0.3),
    "blank": None,
}


def page_of_kind(kind):
    return Image.new("L", (8 + list(KINDS_OF_PAGE).index(kind), 8))


def make_book(folder, kinds):
    """`1.png`, `2.png` and so on, with no zeros before them."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, kind in enumerate(kinds, 1):
        page_of_kind(kind).save(folder / f"{number}.png")
    return folder


def tree_model(tmp_path_factory, monkeypatch):
    """A model file with a taxonomy. In this process it tells a `page_of_kind` by its width."""
    path = tmp_path_factory.getbasetemp() / "archive-model-tree.onnx"
    if not path.exists():
        from paleotype.training.metadata import described

        model = Model(tiny_model(path, TREE_CLASSES))
        branches = {Taxonomy(TREE).branch(node.name) for node in TREE}
        points = [[0.95, 0.9], [0.99, 0.975]]
        curves = [PrecisionCurve(False, level, branch, points) for level in LEVELS for branch in branches]
        calibration = Calibration(target_precision=0.95, curves=curves)
        path.write_bytes(
            described(model.content, replace(model.info, taxonomy=TREE, calibration=calibration))
        )

    def classify_scan(model, scan):
        chances = list(KINDS_OF_PAGE.values())[scan.pixels.shape[1] - 8]
        return model.rule.decide(np.array(chances)) if chances else model.rule.predict(None)

    monkeypatch.setattr(Model, "classify_scan", classify_scan)
    return path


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
