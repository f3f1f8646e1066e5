"""The Lightning loop: schedules, early stopping, exact resumption, and what it leaves behind."""

import logging
import os
import random
import signal
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from paleotype.training.history import DivergedError
from paleotype.training.lightning import BEST, LAST, fit_network
from paleotype.training.module import Classifier
from support.jobs import tiny_job


class DiskFullError(Exception):
    pass


def ignore(check):
    pass


def interrupting_at(step):
    def interrupt(check):
        if check.step == step:
            raise DiskFullError

    return interrupt


def assert_same_weights(first, second):
    torch.testing.assert_close(first.network.state_dict(), second.network.state_dict(), rtol=0, atol=0)


@pytest.fixture
def steps(monkeypatch):
    """The number of each step that is trained."""
    seen = []
    monkeypatch.setattr(Classifier, "on_train_batch_end", lambda self, *_: seen.append(self.global_step))
    return seen


@pytest.fixture
def stalling(monkeypatch):
    """The validation loss is at its best at the second check."""

    def log_loss(self):
        self.log("val_loss", [3, 2, 2.5, 2, 2.2, 2.3, 2.1, 2.4, 2.2, 2.6][self.current_epoch])
        self.log("val_accuracy", 0.5)

    monkeypatch.setattr(Classifier, "on_validation_epoch_end", log_loss)


@pytest.mark.usefixtures("stalling")
@pytest.mark.parametrize("decay", ["one-cycle", "halving", "plateau"])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(rendered_pages, tmp_path, steps, decay):
    schedule = {"steps": 30, "checks": 10, "decay": decay, "halve_every": 3}
    job = tiny_job(rendered_pages, tmp_path / "whole", schedule=schedule)
    whole = fit_network(job, ignore)
    assert len({check.learning_rate for check in whole.history}) > 1

    steps.clear()
    broken, checks = replace(job, folder=tmp_path / "broken"), []
    for step in range(3, 31, 3):  # at every check, so that no scheduler can miss one
        with pytest.raises(DiskFullError):
            fit_network(broken, interrupting_at(step))
    resumed = fit_network(broken, checks.append)
    assert steps == list(range(1, 31))
    assert checks == resumed.history == whole.history
    assert_same_weights(resumed, whole)


@pytest.mark.usefixtures("stalling")
def test_the_rate_follows_its_schedule(rendered_pages, tmp_path):
    def history(decay, **more):
        schedule = {"steps": 20, "checks": 10, "decay": decay, **more}
        return fit_network(tiny_job(rendered_pages, tmp_path / decay, schedule=schedule), ignore).history

    def rates(checks):
        return [check.learning_rate / 0.01 for check in checks]

    assert rates(history("halving", halve_every=4)) == [1] * 4 + [0.5] * 4 + [0.25] * 2
    cycle = rates(history("one-cycle"))
    assert cycle[0] == pytest.approx(0.75)
    assert cycle[1:] == sorted(cycle[1:], reverse=True) and cycle[1] > 0.9 and cycle[-1] < 0.01

    assert rates(history("plateau")) == [1] * 5 + [0.5] * 3 + [0.25] * 2


@pytest.mark.usefixtures("stalling")
def test_early_stopping_keeps_the_best_weights_and_stays_stopped(rendered_pages, tmp_path, steps):
    schedule = {"steps": 300, "checks": 60, "patience": 2, "decay": "halving", "halve_every": 99}
    job = tiny_job(rendered_pages, tmp_path / "whole", schedule=schedule)
    stopped = fit_network(job, ignore)
    best = min(stopped.history, key=lambda check: check.val_loss)
    assert (best.step, steps[-1]) == (10, 20)

    short = schedule | {"steps": best.step, "checks": best.step // 5, "patience": None}
    assert_same_weights(
        stopped, fit_network(tiny_job(rendered_pages, tmp_path / "short", schedule=short), ignore)
    )

    steps.clear()
    broken = replace(job, folder=tmp_path / "broken")
    for step in (best.step + 5, best.step + 10):
        with pytest.raises(DiskFullError):
            fit_network(broken, interrupting_at(step))
    assert_same_weights(stopped, fit_network(broken, ignore))
    assert steps == list(range(1, best.step + 11))
    assert {path.name for path in broken.folder.iterdir()} == {BEST, LAST}


@pytest.mark.parametrize("validation", [True, False])
def test_a_short_last_stretch_is_a_check_too(rendered_pages, tmp_path, validation):
    schedule = {"steps": 7, "checks": 3, "decay": "plateau", "patience": 9}
    job = tiny_job(rendered_pages, tmp_path, schedule=schedule)
    history = fit_network(job if validation else replace(job, validation=[]), ignore).history
    assert [check.step for check in history] == [3, 6, 7]
    losses = [check.val_loss for check in history]
    assert len(set(losses)) == 3 and np.isfinite(losses).all() if validation else np.isnan(losses).all()


def test_frozen_layers_stay_as_they_were(rendered_pages, tmp_path):
    network = {
        "name": "backbone",
        "backbone": "resnet18.a1_in1k",
        "stages": 2,
        "start": "letters",
        "frozen": 0.5,
    }
    job = tiny_job(rendered_pages, tmp_path, network=network)
    before, after = Classifier(job).network.state_dict(), fit_network(job, ignore).network.state_dict()
    same = {name for name in before if torch.equal(before[name], after[name])}
    assert {"trunk.body.conv1.weight", "trunk.body.bn1.running_mean"} <= same
    assert not {"trunk.body.layer1.1.conv2.weight", "trunk.body.layer1.1.bn2.running_mean"} & same


def zeroed_in_the_middle(content):
    half = len(content) // 2
    return content[:half] + bytes(2000) + content[half + 2000 :]


@pytest.mark.parametrize(
    ("name", "damage"), [(LAST, lambda content: content[:999]), (BEST, zeroed_in_the_middle)]
)
def test_a_damaged_checkpoint_starts_the_training_again(rendered_pages, tmp_path, steps, name, damage):
    job = tiny_job(rendered_pages, tmp_path, schedule={"patience": 9})
    first = fit_network(job, ignore)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    assert_same_weights(fit_network(job, ignore), first)
    assert steps == [1, 2, 3, 4, 5, 6] * 2


def test_divergence_is_named(rendered_pages, tmp_path):
    job = tiny_job(rendered_pages, tmp_path, schedule={"learning_rate": 1e30})
    with pytest.raises(DivergedError, match=r"Lower schedule\.learning_rate"):
        fit_network(job, ignore)


def process_state():
    return {
        "random": (torch.get_rng_state().tolist(), random.getstate(), str(np.random.get_state())),
        "threads": (torch.get_num_threads(), cv2.getNumThreads()),
        "flags": (torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.benchmark),
        "levels": [logging.getLogger(name).level for name in ("pytorch_lightning", "lightning_fabric")],
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "environment": dict(os.environ),
    }


def test_training_leaves_the_process_as_it_was(rendered_pages, tmp_path, monkeypatch, capsys):
    import pytorch_lightning as pl

    # As on a GPU, where training asks for deterministic algorithms.
    trainer = pl.Trainer
    monkeypatch.setattr(pl, "Trainer", lambda **options: trainer(**options | {"deterministic": "warn"}))
    job = tiny_job(rendered_pages, tmp_path)
    before, during = process_state(), []
    fit_network(job, lambda _: during.append(torch.are_deterministic_algorithms_enabled()))
    assert all(during)
    assert process_state() == before
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("number", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_ends_training_as_it_would_any_program(rendered_pages, tmp_path, number, raised):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    job = tiny_job(rendered_pages, tmp_path)
    try:
        with pytest.raises(raised) as caught:
            fit_network(job, lambda _: signal.raise_signal(number))
    finally:
        assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    assert raised is KeyboardInterrupt or caught.value.code == 143
    assert (tmp_path / LAST).exists()
