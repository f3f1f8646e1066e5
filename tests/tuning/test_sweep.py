"""Sweeps with real Optuna and MLflow. Training is scripted here, and real in `test_sweep_workers`."""

import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from paleotype.config.loading import load_model_config, read_yaml
from paleotype.config.space import STRENGTH, Dimension, read_space
from paleotype.data.collection import Collection, Item
from paleotype.data.manifest import write_manifest
from paleotype.errors import PaleotypeError
from paleotype.evaluation.metrics import Outcome
from paleotype.files import project_template
from paleotype.inference.prediction import Prediction
from paleotype.io.pages import file_page
from paleotype.pipeline import paths as layout
from paleotype.pipeline import stages
from paleotype.pipeline.params import planned_config
from paleotype.tracking import Experiment
from paleotype.training.history import Check
from paleotype.tuning.sweep import sweep
from paleotype.tuning.verdict import TrialResult, judge
from support.models import tiny_model
from support.projects import TINY_MODEL, editing, runs

SPACE = {STRENGTH: Dimension(0, 1)}
configure = partial(load_model_config, "tiny.yaml", "quick")


def books(name, count=40):
    items = (
        Item(
            file_page(f"{split}{book}"),
            f"{split}{book}",
            f"{name}{split}{book}",
            "ab"[book % 2],
            f"{split}{book}",
            split,
        )
        for split in ("train", "val", "test")
        for book in range(count)
    )
    return Collection(name, tuple(items))


@pytest.fixture(autouse=True)
def trainer(tmp_path, monkeypatch):
    """Stands in for training: `accuracy` says what a config scores."""
    monkeypatch.chdir(tmp_path)
    Path("tiny.yaml").write_text(yaml.safe_dump(TINY_MODEL))
    script = SimpleNamespace(configs=[], accuracy=lambda config: 0.5)

    def train(collection, config, output, on_check, executor):
        assert not collection.part("test")
        script.configs.append(config)
        accuracy = script.accuracy(config)
        for step in (2, 4):
            on_check(Check(step, 1.0, 1.0, accuracy, 0.01))
        pages = collection.part("val").items
        answers = [
            Prediction("ok", page.label if n < accuracy * len(pages) else "c") for n, page in enumerate(pages)
        ]
        return SimpleNamespace(validation=list(map(Outcome, pages, answers)), seconds=1.0)

    monkeypatch.setattr("paleotype.training.train.train", train)
    return script


def tracked(name, kind):
    found = runs(None, kind, Experiment(books(name)).store.client.tracking_uri)
    return [run for run in found if run.info.experiment_id == Experiment(books(name)).id]


def test_finished_pruned_and_failed_trials_are_told_apart(trainer):
    def accuracy(config):
        if len(trainer.configs) == 4:
            raise RuntimeError("diverged")
        return [0.5, 0.4, 0.1, None, 0.95][len(trainer.configs) - 1]

    trainer.accuracy = accuracy
    swept = sweep(books("states"), configure, SPACE, 5, output=Path("report"))
    assert [config.augmentation.strength for config in trainer.configs[:2]] == [0.5, 0]
    assert [(run.data.tags["trial_state"], run.info.status) for run in tracked("states", "trial")] == [
        ("finished", "FINISHED"),
        ("finished", "FINISHED"),
        ("pruned", "KILLED"),
        ("failed", "FAILED"),
        ("finished", "FINISHED"),
    ]
    assert swept.verdict.winner == {STRENGTH: trainer.configs[4].augmentation.strength}
    (parent,) = tracked("states", "sweep")
    assert {run.data.tags["mlflow.parentRunId"] for run in tracked("states", "trial")} == {parent.info.run_id}
    assert "more than noise" in parent.data.tags["mlflow.note.content"]
    client = Experiment(books("states")).store.client
    files = {file.path for file in client.list_artifacts(parent.info.run_id)}
    assert (
        {"scores.png", "history.png", "importances.png"}
        < files
        == {file.name for file in Path("report").iterdir()}
    )
    assert not client.search_registered_models("name = 'states'")


def test_books_that_the_starting_model_saw_do_not_judge_a_sweep(trainer):
    collection = books("started")
    start = tiny_model(Path("start.onnx"), seen=collection.part("val").items[20:])
    started = {"network.pretrained": True, "network.start": str(start)}
    swept = sweep(collection, lambda settings: configure(started | settings), SPACE, 2)
    assert [trial.accuracy for trial in swept.trials] == [1, 1]  # the scripted first half


def test_a_sweep_goes_on_until_its_collection_or_space_changes(trainer):
    def interrupt(config):
        if len(trainer.configs) == 4:
            raise KeyboardInterrupt
        return 0.5

    trainer.accuracy = interrupt
    with pytest.raises(KeyboardInterrupt):
        sweep(books("resumed"), configure, SPACE, 5)
    swept = sweep(books("resumed"), configure, SPACE, 5)
    strengths = [config.augmentation.strength for config in trainer.configs]
    assert (len(strengths), len(set(strengths)), strengths[3]) == (6, 5, strengths[4])
    assert [trial.state for trial in swept.trials] == ["finished"] * 5
    assert len(tracked("resumed", "sweep")) == 1
    assert sweep(books("resumed"), configure, SPACE, 5) == swept
    assert len(trainer.configs) == 6

    narrower = sweep(books("resumed"), configure, {STRENGTH: Dimension(0.6, 0.8)}, 2)
    assert [trial.values[STRENGTH] for trial in narrower.trials] == [0.5, 0]
    assert len({swept.study, narrower.study, sweep(books("resumed", 41), configure, SPACE, 2).study}) == 3


def test_a_default_that_cannot_train_stops_the_sweep_and_is_tried_again(trainer):
    def no_weights(config):
        raise PaleotypeError("No weights.")

    trainer.accuracy = no_weights
    with pytest.raises(PaleotypeError, match="No weights"):
        sweep(books("broken"), configure, SPACE, 3)
    trainer.accuracy = lambda config: 0.5
    assert sweep(books("broken"), configure, SPACE, 3).verdict.default.state == "finished"


def test_any_key_can_be_searched(trainer):
    Path("space.yaml").write_text("""
        schedule.steps: {low: 3, high: 9}
        schedule.learning_rate: {low: 1e-4, high: 1e-1, log: true}
        augmentation.ink: {low: 0, high: 1}
        network.dense: {choices: [[], [4, 4]]}
    """)
    swept = sweep(books("keys"), configure, read_space(Path("space.yaml"), configure), 4)
    for trial, config in zip(swept.trials, trainer.configs, strict=True):
        assert trial.values["schedule.steps"] == config.schedule.steps
        assert trial.values["network.dense"] == list(config.network.dense)
    assert 0 < trainer.configs[-1].augmentation.ink < 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("strength: {low: 0, high: 1}", "Did you mean `augmentation.strength`"),
        ("augmentation.strength: {low: 0, high: 2}", "cannot be 2"),
        ("augmentation.strength: {low: 1, high: 0}", "greater `high`"),
        ("augmentation.strength: {low: 0, hihg: 1}", "Did you mean `high`"),
        ("schedule.learning_rate: {low: 0, high: 1, log: true}", "above 0"),
        ("seed: {low: 0, high: 9}", "cannot be swept"),
    ],
)
def test_a_wrong_space_is_explained(line, message):
    Path("space.yaml").write_text(line)
    with pytest.raises(PaleotypeError, match=message):
        read_space(Path("space.yaml"), configure)


@pytest.mark.parametrize(("gain", "filled"), [(0.45, True), (0.03, False)])
def test_the_stage_fills_an_auto_key_only_with_a_clear_winner(trainer, gain, filled):
    shutil.copytree(project_template() / "configs", "configs")
    shutil.copy(project_template() / layout.PARAMS, layout.PARAMS)
    shutil.copy("tiny.yaml", "configs/models")
    Path("space.yaml").write_text("schedule.learning_rate: {low: 0.1, high: 1}")
    with editing(layout.PARAMS) as params:
        params |= {
            "models": ["tiny"],
            "strength": 0.7,
            "overrides": {"tiny": {"schedule.learning_rate": "auto"}},
        }
        params["sweep"] = {"models": ["tiny"], "trials": 3, "space": "space.yaml"}
    write_manifest(books(f"stage-{filled}").part("train", "val"), layout.TRAINING)
    # No augmentation scores best of all, but the user has fixed the strength.
    trainer.accuracy = lambda c: (
        0.5 + gain * (c.schedule.learning_rate > 0.05) if c.augmentation.strength else 1.0
    )
    list(stages.configure())
    list(stages.sweep("tiny"))
    final = planned_config("tiny", read_yaml(layout.files_of("tiny").winner))
    assert final == trainer.configs[2 if filled else 0]


def test_the_best_of_many_equal_trials_is_seldom_called_a_winner():
    random, pages = np.random.default_rng(0), books("noise", 30).part("val").items

    def trial(number):
        marks = "".join("01"[int(right)] for right in random.random(len(pages)) < 0.7)
        return TrialResult(
            number, "", "finished", {STRENGTH: number}, {}, marks.count("1") / len(pages), marks
        )

    assert sum(judge([trial(number) for number in range(20)], pages).beats_noise for _ in range(100)) <= 7
