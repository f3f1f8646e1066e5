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
from paleotype.config.schema import SplitConfig
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.evaluate import evaluate
from paleotype.io.pages import file_page
from paleotype.parallel import Executor
from paleotype.training.export import rebuild
from paleotype.training.history import RankFailedError
from paleotype.training.train import train
from support.models import probe_config, tiny_config

HERE = Executor(1)


@pytest.fixture(scope="module")
def collection(rendered_pages):
    return split_collection(read_collection(rendered_pages), SplitConfig(), seed=0)


@pytest.fixture(scope="module")
def model_path(collection, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "model.onnx"
    # Training may not need the test pages: here they do not exist.
    items = [replace(i, ref=file_page("absent")) if i.split == "test" else i for i in collection.items]
    train(collection.having(items), probe_config(), path, executor=HERE)
    return path


def same_weights(first, second):
    ours, theirs = (rebuild(model.content).state_dict() for model in (first, second))
    return all(torch.equal(ours[name], theirs[name]) for name in ours)


def test_a_model_learns_faces_and_knows_them_in_new_books(collection, model_path):
    evaluation = evaluate(paleotype.load(model_path), collection.part("test"), HERE)
    assert evaluation.scores.accuracy >= 5 / 6
    assert not any("trained or calibrated" in note for note in evaluation.notes)


def test_finished_folds_and_checkpoints_outlive_any_failure(collection, tmp_path, monkeypatch):
    from paleotype.training.module import Classifier

    def fail(check):
        if check.step == 4:
            raise RankFailedError("a rank died")

    with pytest.raises(RankFailedError):
        train(collection, tiny_config(), tmp_path / "m.onnx", folds=2, on_check=fail, executor=HERE)
    assert not (tmp_path / "m.onnx").exists()

    steps, checks = [], []
    monkeypatch.setattr(Classifier, "on_train_batch_end", lambda self, *_: steps.append(self.global_step))
    trained = train(
        collection, tiny_config(), tmp_path / "m.onnx", folds=2, on_check=checks.append, executor=HERE
    )
    assert (steps, [check.step for check in checks]) == ([5, 6], [2, 4, 6])
    known = sorted(item.name for item in collection.part("train", "val").items)
    assert sorted(outcome.item.name for outcome in trained.validation) == known
    assert trained.model.info.provenance["training_pages"] == len(known)


def test_one_seed_gives_one_result(collection, model_path, tmp_path):
    again = train(collection, probe_config(), tmp_path / "m.onnx", executor=HERE)
    assert same_weights(again.model, paleotype.load(model_path))
    assert again.model.info.calibration.threshold is None
    assert "3 held-out books cannot prove 95%" in again.notes[-1] and "--folds" in again.notes[-1]
    assert all(outcome.prediction.status != "ok" for outcome in again.validation)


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


def test_prediction_imports_no_training_library(rendered_pages, model_path):
    program = (
        "import sys, paleotype; [*paleotype.load(sys.argv[1]).classify(sys.argv[2])];"
        "print(sorted({'torch', 'onnx', 'sklearn', 'pandas', 'mlflow'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, model_path, rendered_pages], text=True)
    assert output.strip() == "[]"


def test_one_class_is_refused(collection, tmp_path):
    alone = collection.having(item for item in collection.items if item.label == collection.classes[0])
    with pytest.raises(PaleotypeError, match="two classes"):
        train(alone, tiny_config(), tmp_path / "m.onnx", executor=HERE)
