"""paleotype's training loop, on one device. Like the baselines, it does not validate or export."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import timm  # noqa: F401 - or the first contender would pay for importing it
import torch

from benchmarks.speed.bench import Bench, timed
from benchmarks.speed.plain_training import DEVICE, bare_step, plain_epochs
from benchmarks.speed.rows import Row
from paleotype.config.loading import load_model_config
from paleotype.config.schema import ModelConfig
from paleotype.data.cache import prepare
from paleotype.data.reading import read_collection
from paleotype.training.lightning import fit_network
from paleotype.training.trainers import training_jobs

MODELS = ("efficientnet", "efficientnet-patches")
GPU_MODELS = ("baseline", "efficientnet", "vgg", "efficientnet-patches", "vgg-patches")
CLASSES = 8
STRETCH = 6.0  # seconds of bare steps that are timed, and the most between two of paleotype's checkpoints
BARE = "the bare network's two passes"


def training(bench: Bench) -> Iterator[Row]:
    folder = _distinct_copies(bench, bench.size(16, CLASSES))
    for model in MODELS:
        ours, bare = _sample_times(bench, folder, _config(bench, model, "quick"))
        yield Row(f"training `{model}`", ours, "sample", BARE, bare, "speed", 0.8, 0.9)


def epochs(bench: Bench) -> Iterator[Row]:
    """An epoch takes one input from each page."""
    count, rounds = bench.size(96, CLASSES), bench.size(10)
    for model in MODELS:
        config, folder = _config(bench, model, "quick"), _distinct_copies(bench, count)
        plain = timed(partial(plain_epochs, folder, config, rounds))
        ours = timed(partial(_fit, folder, config, steps=rounds * count // config.schedule.batch_size))
        work = f"{rounds} epochs of `{model}` on {count} scans, with preparation"
        yield Row(work, ours, "", "plain Lightning", plain, "speed", 3, 5)


def gpu_rates(bench: Bench) -> Iterator[Row]:
    if DEVICE == "cpu" and not bench.tiny:
        raise RuntimeError("torch finds no GPU. With --tiny, this is tried on the processor.")
    device = torch.cuda.get_device_name() if DEVICE == "cuda" else "no GPU"
    folder = _distinct_copies(bench, CLASSES) if bench.tiny else bench.source
    for model in GPU_MODELS:
        config = _config(bench, model, "full")
        ours, bare = _sample_times(bench, folder, config)
        (first, *later), samples = plain_epochs(folder, config, bench.size(4, 2))
        row = partial(Row, f"training `{model}` at `full`, {device}", ours, "sample")
        yield row("plain Lightning", (later[-1] - first) / len(later) / samples, "speed", 2)
        yield row(BARE, bare, "speed", None, 0.7)


def _config(bench: Bench, model: str, profile: str) -> ModelConfig:
    return load_model_config(model, profile, {"schedule.batch_size": 2} if bench.tiny else {})


def _sample_times(bench: Bench, folder: Path, config: ModelConfig) -> tuple[float, float]:
    """Ours, whose first stretch of three warms up, and the bare network's, before and after."""
    schedule, seconds = config.schedule, 0.05 if bench.tiny else STRETCH
    bare = bare_step(config, CLASSES, seconds)
    stretch = min(math.ceil(seconds / bare), math.ceil(schedule.steps / schedule.checks))
    first, _, last = _fit(folder, config, steps=3 * stretch, checks=3)
    bare = (bare + bare_step(config, CLASSES, seconds)) / 2
    return (last - first) / (2 * stretch * schedule.batch_size), bare / schedule.batch_size


def _fit(folder: Path, config: ModelConfig, **changes: int) -> list[float]:
    """Read, prepare and fit. Gives the time at each check."""
    schedule = replace(config.schedule, decay="one-cycle", patience=None, **changes)
    config = replace(config, schedule=schedule)
    pages = read_collection(folder)
    pages = pages.having(replace(item, split="train") for item in pages.items)
    checks: list[float] = []
    with training_jobs([pages], config, prepare(pages, config.view)) as (job,):
        fit_network(job, lambda _: checks.append(time.perf_counter()))
    return checks


def _distinct_copies(bench: Bench, count: int) -> Path:
    """Class folders of scans that differ after their last pixel, so that the cache holds each."""
    folder = bench.folder()
    for number, scan in enumerate(islice(cycle(bench.scans), count)):
        copy = folder / f"class-{number % CLASSES}" / f"{number}.jpg"
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(scan.read_bytes() + f"{folder.name} {number}".encode())
    return folder
