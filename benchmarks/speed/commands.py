"""The other commands, each as a whole process with nothing cached."""

import os
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.bench import PALEOTYPE, PEER, Bench, python, timed
from benchmarks.speed.classifying import classified
from benchmarks.speed.rows import Row

FULL_MODELS = ("baseline", "efficientnet", "vgg", "efficientnet-patches", "vgg-patches", "patchnet")


def render(bench: Bench) -> Iterator[Row]:
    for _, count, seconds in _pages(bench):
        yield Row(f"`render`, {count:,} pages", seconds / count, "page")
    for _, count, seconds in _glyphs(bench):
        yield Row(f"`render`, {count:,} glyphs", seconds / count, "glyph")


def glyphs(bench: Bench) -> Iterator[Row]:
    for folder, count, _ in _glyphs(bench):
        ours, bare = bench.best(
            partial(classified, bench, folder, "-m", "glyphs"),
            partial(python, PEER, "decode", folder),
            runs=1,
        )
        yield Row(f"`classify`, {count:,} glyphs", ours / count, "glyph", "only decoding", bare / count)


def audit(bench: Bench) -> Iterator[Row]:
    for folder, count, _ in _pages(bench):
        yield Row(
            f"`audit`, {count:,} pages", _seconds("audit", folder, "-o", bench.folder()) / count, "page"
        )


def explain(bench: Bench) -> Iterator[Row]:
    for scan, size in bench.extremes:
        yield Row(f"`explain`, {size}", _seconds("explain", scan, "-o", bench.folder()))


def sweep(bench: Bench) -> Iterator[Row]:
    """From the end of the first trial to the end of the last, so that all between trials counts too."""
    import optuna

    trials, settings = bench.size(3, 2), ("--set", "schedule.steps=4") * bench.tiny
    for folder, count, _ in _pages(bench):
        storage = f"sqlite:///{bench.folder()}/optuna.db"
        whole = _seconds(
            "sweep", folder, "--profile", "sample", "--trials", trials, "--storage", storage, *settings
        )
        (name,) = optuna.get_all_study_names(storage)
        study = optuna.load_study(study_name=name, storage=storage)
        ends = sorted(trial.datetime_complete for trial in study.trials)
        each = (ends[-1] - ends[0]).total_seconds() / (len(ends) - 1)
        yield Row(f"`sweep` of `patchnet`, `sample` profile, {count:,} pages", each, "trial")
        yield Row(f"the rest of that sweep of {trials} trials", whole - trials * each)


def gpu_accuracy(bench: Bench) -> Iterator[Row]:
    settings = ("--set", "schedule.steps=2", "--set", "schedule.batch_size=2") * bench.tiny
    for model in FULL_MODELS[-1:] if bench.tiny else FULL_MODELS:
        options = ("--model", model, "--profile", "full", "-o", bench.folder() / "model.onnx", *settings)
        started = time.perf_counter()
        said = python(*PALEOTYPE, "train", bench.source, *options).splitlines()
        seconds = time.perf_counter() - started
        score = next((line for line in said if line.startswith("test:")), "too few books for a test score")
        yield Row(f"`train`, `{model}` at `full`; {score}", seconds)


def _pages(bench: Bench) -> list[tuple[Path, int, float]]:
    return [
        _rendered(bench, "--books", books, "--pages", pages) for books, pages in bench.both((4, 1), (10, 6))
    ]


def _glyphs(bench: Bench) -> list[tuple[Path, int, float]]:
    return [_rendered(bench, "--kind", "glyphs", "--count", count) for count in bench.both(940, 18_800)]


def _rendered(bench: Bench, *options: object) -> tuple[Path, int, float]:
    """A collection that no setting was tuned on, its number of images, and the time that it took."""
    if str(options) not in bench.kept:
        folder = bench.folder() / "rendered"
        bench.kept[str(options)] = folder, _seconds("render", "-o", folder, "--seed", 97, *options)
    folder, seconds = bench.kept[str(options)]
    return folder, sum(path.suffix != ".csv" for path in folder.rglob("*.*")), seconds


def _seconds(*arguments: object) -> float:
    shutil.rmtree(os.environ["PALEOTYPE_CACHE"], ignore_errors=True)
    return timed(partial(python, *PALEOTYPE, *arguments))
