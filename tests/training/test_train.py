import copy
import csv
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import paleotype
from paleotype.cli import main
from paleotype.config.loading import load_model_config
from paleotype.config.schema import ScheduleConfig, SplitConfig
from paleotype.data.cache import prepare
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.evaluate import evaluate, load_evaluation, save_evaluation
from paleotype.evaluation.targets import heads_for
from paleotype.networks.network import Network
from paleotype.parallel import Executor
from paleotype.training.export import rebuild
from paleotype.training.history import Check, is_finished, learning_rate
from paleotype.training.job import Job, representatives
from paleotype.training.lightning import fit
from paleotype.training.linear_probe import Ridge, page_features, refit_head
from paleotype.training.train import train
from support.models import tiny_config

LEARNS = {
    "network.blocks": [[8], [16], [16]],
    "schedule": {"steps": 90, "checks": 3, "batch_size": 16, "learning_rate": 0.005, "turned": 0},
    "schedule.ridge": 0.01,
}
HERE = Executor(1)


@pytest.fixture(scope="module")
def collection(rendered_pages):
    return split_collection(read_collection(rendered_pages), SplitConfig(), seed=0)


@pytest.fixture(scope="module")
def model_path(collection, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "model.onnx"
    # Training may not need the test pages: here they do not exist.
    items = [replace(i, path=i.path / "absent") if i.split == "test" else i for i in collection.items]
    train(collection.having(items), tiny_config(**LEARNS), path, executor=HERE)
    return path


def same_weights(first, second):
    ours, theirs = (rebuild(model.content).state_dict() for model in (first, second))
    return all(torch.equal(ours[name], theirs[name]) for name in ours)


def test_a_model_learns_faces_and_knows_them_in_new_books(collection, model_path):
    evaluation = evaluate(paleotype.load(model_path), collection.part("test"), HERE)
    assert evaluation.scores.accuracy >= 5 / 6
    assert not any("trained or calibrated" in note for note in evaluation.notes)


def test_one_seed_gives_one_result_even_through_an_interruption(
    collection, model_path, tmp_path, monkeypatch
):
    from paleotype.training.module import Classifier

    def interrupt(check):
        if check.step == 60:
            raise OSError("the disk is full")

    with pytest.raises(OSError, match="disk"):
        train(collection, tiny_config(**LEARNS), tmp_path / "m.onnx", on_check=interrupt, executor=HERE)
    assert not (tmp_path / "m.onnx").exists()

    steps, checks = [], []
    monkeypatch.setattr(Classifier, "on_train_batch_end", lambda self, *_: steps.append(self.global_step))
    resumed = train(
        collection, tiny_config(**LEARNS), tmp_path / "m.onnx", on_check=checks.append, executor=HERE
    )
    assert steps == list(range(61, 91))
    assert [check.step for check in checks] == [30, 60, 90]
    assert same_weights(resumed.model, paleotype.load(model_path))

    other = train(collection, tiny_config(**LEARNS, seed=1), tmp_path / "other.onnx", executor=HERE)
    assert not same_weights(other.model, resumed.model)


@pytest.mark.parametrize("frozen", [0.5, 1])
def test_frozen_layers_resume_and_end_with_the_best_weights(collection, tmp_path, frozen):
    schedule = {"steps": 12, "checks": 4, "batch_size": 6, "patience": 3, "ridge": 0, "learning_rate": 0.01}
    view = {"size": 48, "training_inputs": 2}
    config = load_model_config(
        "patchnet", overrides={"view": view, "network.frozen": frozen, "schedule": schedule}
    )
    prepared = prepare(collection, config.view, HERE)
    # With the validation labels changed round, learning makes their loss worse.
    others = dict(zip(collection.classes, np.roll(collection.classes, 1).tolist(), strict=True))
    parts = (
        collection.part("train").items,
        [replace(i, label=others[i.label]) for i in collection.part("val").items],
    )
    job = Job(config, heads_for(config, collection.classes), prepared, *parts, tmp_path / "whole")

    whole, broken = fit(job, lambda _: None), replace(job, folder=tmp_path / "broken")
    best = min(whole.history, key=lambda check: check.val_loss)
    assert best != whole.history[-1]  # or the last weights would pass too

    def interrupt(check):
        if check == best:
            raise OSError("the disk is full")

    with pytest.raises(OSError, match="disk"):
        fit(broken, interrupt)
    then = torch.load(broken.checkpoint, weights_only=True)["state_dict"]
    assert torch.equal(whole.network.heads[0].weight, then["network.heads.0.weight"])
    resumed = fit(broken, lambda _: None)
    assert resumed.history == whole.history
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)


def test_one_book_of_two_scripts_can_start_from_a_model_that_knows_both(collection, tmp_path):
    config = tiny_config(**{"schedule.ridge": 0.03})
    items = [replace(item, book="one", duplicate_group=None) for item in collection.part("train").items[::3]]
    job = Job(
        config,
        heads_for(config, collection.classes),
        prepare(collection, config.view, HERE),
        items,
        [],
        tmp_path,
    )
    network = Network(config.network, config.view.size, {"label": len(collection.classes)}).eval()
    twin = copy.deepcopy(network)
    prior = network.heads[0].weight.detach().clone()
    refit_head(network, job, prior)
    pages = page_features(twin, job, representatives(items, len(items)))
    torch.testing.assert_close(network.heads[0].weight, Ridge(pages, prior).fit(0.03)[0])


def test_evaluate_and_classify_agree(rendered_pages, model_path, tmp_path):
    runner, model = CliRunner(), ["-m", str(model_path), "--workers", "1"]
    scores = json.loads(runner.invoke(main, ["evaluate", str(rendered_pages), "--json", *model]).stdout)
    assert (
        runner.invoke(
            main, ["classify", str(rendered_pages), "-o", str(tmp_path / "o.csv"), *model]
        ).exit_code
        == 0
    )
    with (tmp_path / "o.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    confusion = np.zeros((3, 3), int)
    for row in rows:
        confusion[
            scores["labels"].index(row["path"].split("/")[-3]), scores["labels"].index(row["label"])
        ] += 1
    assert confusion.tolist() == scores["confusion"]
    assert scores["accuracy"] == pytest.approx(confusion.trace() / 30)
    assert [row["label"] for row in rows] == [
        p.label for p in paleotype.load(model_path).classify(rendered_pages)
    ]


def test_evaluate_names_seen_pages_and_missing_classes(collection, model_path, tmp_path):
    items = [replace(item, label="uncial") if item.split == "test" else item for item in collection.items]
    evaluation = evaluate(paleotype.load(model_path), collection.having(items), HERE)
    assert "trained or calibrated on 24 of these 30 pages" in " ".join(evaluation.notes)
    assert "no class uncial" in " ".join(evaluation.notes)
    save_evaluation(evaluation, tmp_path / "evaluation.json")
    assert load_evaluation(tmp_path / "evaluation.json") == evaluation


def test_prediction_imports_no_training_library(rendered_pages, model_path):
    program = (
        "import sys, paleotype; [*paleotype.load(sys.argv[1]).classify(sys.argv[2])];"
        "print(sorted({'torch', 'onnx', 'sklearn', 'pandas', 'mlflow'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, model_path, rendered_pages], text=True)
    assert output.strip() == "[]"


def test_too_few_validation_books_mark_nothing_ok_and_say_so(collection, tmp_path):
    trained = train(collection, tiny_config(), tmp_path / "m.onnx", executor=HERE)
    assert trained.model.info.calibration.threshold is None
    assert "--folds" in trained.notes[-1]
    assert all(outcome.prediction.status != "ok" for outcome in trained.validation)


def test_folds_judge_every_known_page_once_and_refit_on_all(collection, tmp_path):
    trained = train(collection, tiny_config(), tmp_path / "m.onnx", folds=2, executor=HERE)
    known = sorted(item.name for item in collection.part("train", "val").items)
    assert sorted(outcome.item.name for outcome in trained.validation) == known
    assert trained.model.info.provenance["training_pages"] == len(known)


def test_training_stops_early_and_keeps_its_best_weights(collection, tmp_path):
    # The validation labels are shuffled, so learning makes their loss worse.
    swap = dict(zip(collection.classes, np.roll(collection.classes, 1).tolist(), strict=True))
    items = [replace(i, label=swap[i.label]) if i.split == "val" else i for i in collection.items]
    schedule = {"batch_size": 16, "learning_rate": 0.005, "turned": 0, "decay": "halving", "halve_every": 99}
    config = tiny_config(schedule=schedule | {"steps": 300, "checks": 30, "patience": 2})
    stopped = train(collection.having(items), config, tmp_path / "stopped.onnx", executor=HERE)
    best = min(stopped.history, key=lambda check: check.val_loss)
    assert stopped.history[-1].step == best.step + 20 < 300

    config = tiny_config(schedule=schedule | {"steps": best.step, "checks": best.step // 10})
    assert same_weights(
        stopped.model, train(collection, config, tmp_path / "short.onnx", executor=HERE).model
    )


def test_a_short_last_stretch_is_validated_too(collection, tmp_path):
    config = tiny_config(**{"schedule.steps": 7})
    history = train(collection, config, tmp_path / "m.onnx", executor=HERE).history
    assert [check.step for check in history] == [3, 6, 7]
    assert history[-1].val_loss != history[-2].val_loss


def test_the_rate_halves_on_a_plateau():
    schedule = ScheduleConfig(steps=100, learning_rate=1, decay="plateau", patience=5)
    history = [Check(step, 1, loss, 0, 1) for step, loss in enumerate([3, 2, 2.5, 2.1, 2.2, 2.3, 2.4])]
    assert [learning_rate(schedule, 0, history[:n]) for n in range(8)] == [1, 1, 1, 1, 1, 0.5, 0.5, 0.5]
    assert [is_finished(schedule, history[:n]) for n in (6, 7)] == [False, True]


def test_one_class_is_refused(collection, tmp_path):
    alone = collection.having(item for item in collection.items if item.label == collection.classes[0])
    with pytest.raises(PaleotypeError, match="two classes"):
        train(alone, tiny_config(), tmp_path / "m.onnx", executor=HERE)
