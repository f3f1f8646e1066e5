"""Sweeps with real Optuna and MLflow. Training is scripted here, and real in `test_workers`."""

import csv
import math
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import optuna
import pytest
import yaml
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from paleotype.config.loading import load_model_config, read_yaml
from paleotype.config.space import STRENGTH, Dimension, read_space
from paleotype.data.collection import Collection, Item
from paleotype.data.manifest import write_manifest
from paleotype.errors import PaleotypeError
from paleotype.evaluation.metrics import Outcome
from paleotype.files import project_template
from paleotype.inference.prediction import Prediction
from paleotype.io.folders import find_images
from paleotype.io.pages import file_page
from paleotype.pipeline import paths as layout
from paleotype.pipeline import stages
from paleotype.pipeline.params import planned_config
from paleotype.tracking import Experiment
from paleotype.training.history import Check, RankFailedError
from paleotype.tuning.objective import score_trial
from paleotype.tuning.study_key import first_release_key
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


def outcomes(pages, accuracy):
    """The first pages are right, each answer with a confidence of 90%."""
    wrong = {"a": "b", "b": "a"}
    labels = [page.label if n < accuracy * len(pages) else wrong[page.label] for n, page in enumerate(pages)]
    answers = [Prediction("ok", label, 0.9, {label: 0.9, wrong[label]: 0.1}) for label in labels]
    return list(map(Outcome, pages, answers))


@pytest.fixture(autouse=True)
def trainer(tmp_path, monkeypatch):
    """Stands in for training: `accuracy` says what a config scores, and `degraded` what on the copies."""
    monkeypatch.chdir(tmp_path)
    Path("tiny.yaml").write_text(yaml.safe_dump(TINY_MODEL))
    script = SimpleNamespace(
        configs=[], caches=[], accuracy=lambda config: 0.5, degraded=lambda config: 0.5, checks=(2, 4)
    )

    def train(collection, config, output, on_check, executor, cache):
        script.caches.append(cache)
        assert not collection.part("test")
        script.configs.append(config)
        accuracy = script.accuracy(config)
        for step in script.checks:
            on_check(Check(step, 1.0, 2 - 2 * accuracy, accuracy, 0.01))
        validation = outcomes(collection.part("val").items, accuracy)
        return SimpleNamespace(model=config, validation=validation, seconds=1.0)

    def degraded_outcomes(config, pages, executor):
        return {"microfilm": outcomes(pages, script.degraded(config))}

    monkeypatch.setattr("paleotype.training.train.train", train)
    monkeypatch.setattr("paleotype.tuning.trials.degraded_outcomes", degraded_outcomes)
    return script


def tracked(name, kind):
    found = runs(None, kind, Experiment(books(name)).store.client.tracking_uri)
    return [run for run in found if run.info.experiment_id == Experiment(books(name)).id]


@pytest.mark.parametrize("objective", ["log-loss", "accuracy"])
def test_finished_pruned_and_failed_trials_are_told_apart(trainer, objective):
    def accuracy(config):
        if len(trainer.configs) == 4:
            raise RuntimeError("diverged")
        return [0.5, 0.4, 0.1, None, 0.95][len(trainer.configs) - 1]

    trainer.accuracy = accuracy
    swept = sweep(books(objective), configure, SPACE, 5, objective=objective, output=Path("report"))
    assert [config.augmentation.strength for config in trainer.configs[:2]] == [0.5, 0]
    assert [(run.data.tags["trial_state"], run.info.status) for run in tracked(objective, "trial")] == [
        ("finished", "FINISHED"),
        ("finished", "FINISHED"),
        ("pruned", "KILLED"),
        ("failed", "FAILED"),
        ("finished", "FINISHED"),
    ]
    assert swept.verdict.winner == {STRENGTH: trainer.configs[4].augmentation.strength}
    (parent,) = tracked(objective, "sweep")
    assert {run.data.tags["mlflow.parentRunId"] for run in tracked(objective, "trial")} == {
        parent.info.run_id
    }
    assert "more than noise" in parent.data.tags["mlflow.note.content"]
    client = Experiment(books(objective)).store.client
    files = {file.path for file in client.list_artifacts(parent.info.run_id)}
    assert (
        {"scores.png", "history.png", "importances.png"}
        < files
        == {file.name for file in Path("report").glob("[!.]*")}
    )
    assert not client.search_registered_models(f"name = '{objective}'")


def test_the_default_objective_sees_what_augmentation_buys_on_degraded_copies(trainer):
    # Augmentation costs a little on clean pages, which must not get a trial pruned.
    trainer.accuracy = lambda config: 0.5 - 0.05 * (config.augmentation.strength > 0.5)
    trainer.degraded = lambda config: 0.9 if config.augmentation.strength > 0.5 else 0.1
    strong = {STRENGTH: Dimension(0.6, 1)}
    swept = sweep(books("steady"), configure, strong, 3, output=Path("report"))
    assert swept.verdict.winner[STRENGTH] >= 0.6

    def loss(accuracy):
        return -accuracy * math.log(0.9) - (1 - accuracy) * math.log(0.1)

    expected = [0.45, 0.9, loss(0.45), loss(0.9), (loss(0.45) + loss(0.9)) / 2]
    assert list(swept.verdict.best.figures.values()) == pytest.approx(expected)
    assert swept.verdict.gain.value == pytest.approx((loss(0.5) + loss(0.1)) / 2 - expected[-1], abs=1e-4)
    *_, row = csv.DictReader(Path("report/trials.csv").read_text("utf-8-sig").splitlines())
    assert [float(row[name]) for name in swept.verdict.best.figures] == pytest.approx(expected, abs=1e-3)
    assert not sweep(books("steady"), configure, strong, 3, objective="accuracy").verdict.winner


def test_a_model_that_reports_no_checks_is_never_pruned_and_its_trials_share_a_cache(trainer):
    trainer.checks = ()
    trainer.accuracy = lambda config: 0.9 - 0.2 * len(trainer.configs)
    assert [trial.state for trial in sweep(books("probe"), configure, SPACE, 4).trials] == ["finished"] * 4
    assert all(cache is trainer.caches[0] for cache in trainer.caches)


def test_a_default_without_augmentation_is_not_trained_twice(trainer):
    swept = sweep(books("plain"), lambda settings: configure({STRENGTH: 0} | settings), SPACE, 2)
    assert [(trial.role, trial.values[STRENGTH] > 0) for trial in swept.trials] == [
        ("default", False),
        ("", True),
    ]


def test_a_dead_rank_is_retried_and_at_worst_fails_only_its_trial(trainer):
    def accuracy(config):
        if len(trainer.configs) in (1, 4, 5, 6):
            raise RankFailedError("A process died.")
        return 0.5

    trainer.accuracy = accuracy
    swept = sweep(books("ranks"), configure, SPACE, 4)
    assert [trial.state for trial in swept.trials] == ["finished", "finished", "failed", "finished"]
    assert trainer.configs[0] == trainer.configs[1] and trainer.configs[3:6] == [trainer.configs[3]] * 3
    assert len(trainer.configs) == 7


def test_the_report_replaces_only_its_own_files_and_is_checked_first(trainer):
    report = Path("report")
    report.mkdir()
    (report / "scores.png").write_text("mine")
    with pytest.raises(PaleotypeError, match="not written by paleotype"):
        sweep(books("report"), configure, SPACE, 2, output=report)
    assert not trainer.configs and not tracked("report", "sweep")

    (report / "scores.png").unlink()
    for trials in (2, 3):
        sweep(books("report"), configure, SPACE, trials, output=report)
    assert not list(find_images([report]))
    with (report / "trials.csv").open("a") as table:
        table.write("my remark")
    with pytest.raises(PaleotypeError, match="has been changed"):
        sweep(books("report"), configure, SPACE, 4, output=report)
    assert len(trainer.configs) == 3


@pytest.mark.parametrize("name", ["a%20b", "what?", "{braces} é#"])
def test_the_database_is_made_in_a_project_of_any_name(tmp_path, monkeypatch, name):
    project = tmp_path / "projects" / name
    project.mkdir(parents=True)
    settings = tmp_path / "tiny.yaml"
    monkeypatch.chdir(project)
    sweep(books("odd"), partial(load_model_config, settings, "quick"), SPACE, 2)
    assert [path for path in project.parent.rglob("*") if path.is_file()] == [project / "optuna.db"]


def test_a_sweep_leaves_optunas_log_as_it_was():
    before = optuna.logging.get_verbosity()
    sweep(books("quiet"), configure, SPACE, 2)
    assert optuna.logging.get_verbosity() == before == optuna.logging.INFO


def test_a_study_of_the_first_release_goes_on_by_accuracy_and_replaces_its_own_report(trainer):
    collection = books("released")
    key = first_release_key(collection.part("train", "val"), configure({}), SPACE)
    study = optuna.create_study(
        storage="sqlite:///optuna.db", study_name=f"data-tiny-{key[:12]}", direction="maximize"
    )
    for strength, state, attributes in [
        (0.5, TrialState.COMPLETE, {"settings": {}, "marks": "01" * 20}),
        (0.0, TrialState.FAIL, {}),
        (0.0, TrialState.COMPLETE, {"settings": {STRENGTH: 0.0}, "marks": "01" * 20, "place": 1}),
    ]:
        parameters = {"params": {STRENGTH: strength}, "distributions": {STRENGTH: FloatDistribution(0, 1)}}
        value = 0.5 if attributes else None
        study.add_trial(optuna.create_trial(state=state, value=value, user_attrs=attributes, **parameters))
    Experiment(collection).shared("sweep tiny", "sweep", key).log_text("As it was.", "verdict.txt")
    Path("verdict.txt").write_text("With my remark.")
    with pytest.raises(PaleotypeError, match="left alone"):
        sweep(collection, configure, SPACE, 3, output=Path())

    Path("verdict.txt").write_text("As it was.")
    trainer.accuracy = lambda config: 1.0
    swept = sweep(collection, configure, SPACE, 3, output=Path())
    assert swept.study == study.study_name
    assert [(trial.number, trial.value) for trial in swept.trials] == [(0, 0.5), (2, 0.5), (3, 1.0)]
    assert "+50.0 points" in Path("verdict.txt").read_text()
    assert sweep(collection, configure, SPACE, 2, objective="log-loss").study != study.study_name


def test_other_starting_weights_make_another_study():
    def study(seed):
        started = {"network.start": str(tiny_model(Path("start.onnx"), seed=seed))}
        return sweep(books("weights"), lambda settings: configure(started | settings), SPACE, 2).study

    assert study(0) != study(1)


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


@pytest.mark.parametrize("objective", ["log-loss", "accuracy"])
def test_the_best_of_many_equal_trials_is_seldom_called_a_winner(objective):
    random, pages = np.random.default_rng(0), books("noise", 30).part("val").items

    def trial(number):
        clean, degraded = (
            outcomes(random.permutation(pages), random.binomial(30, 0.7) / 30) for _ in range(2)
        )
        scores = score_trial(pages, clean, degraded)
        return TrialResult(number, "", "finished", {STRENGTH: number}, {}, scores.value(objective), scores)

    verdicts = [judge([trial(number) for number in range(20)], pages, objective) for _ in range(60)]
    assert sum(verdict.beats_noise for verdict in verdicts) <= 5
