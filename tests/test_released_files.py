"""What version 0.1 wrote is opened, fine-tuned, resumed and extended by the present code."""

import csv
import io
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import mlflow.pyfunc
import optuna
import pandas
import pytest

import paleotype
from paleotype.config.loading import load_model_config, read_yaml
from paleotype.files import project_template
from paleotype.workspace import sqlite_url
from support.projects import contents, environment, run, runs, stages_run

pytestmark = pytest.mark.slow

RELEASE = "861da02"
# One process does it all, as importing the training libraries takes longer than any of these steps.
AS_A_USER_OF_THE_RELEASE = """
import os, pathlib, paleotype.workflows
from paleotype.cli import main

def paleotype(*arguments):
    assert not main(list(arguments), standalone_mode=False)

def edit(name, old, new):
    path = pathlib.Path(name)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))

paleotype("init", "project", "--data", "scans")
os.chdir("project")
edit("params.yaml", "[patchnet, lpq-svm, baseline, efficientnet, vgg]", "[patchnet]  # ours")
edit("params.yaml", "steps: auto", "steps: 4, checks: 2, ridge: 0.1")
edit("configs/models/patchnet.yaml", "training_inputs: 32", "training_inputs: 4  # our own")
edit("dvc.yaml", "stages:", "stages:\\n  mine:\\n    cmd: echo mine\\n")
for stage in ("ingest", "configure", "audit", "split"):
    paleotype("stage", stage)
for stage in ("prepare", "sweep", "train", "evaluate"):
    paleotype("stage", stage, "patchnet")
paleotype("stage", "compare")
paleotype("sweep", "data", "--model", "lpq-knn", "--trials", "2", "--workers", "1")

os.chdir("..")
pathlib.Path("network.onnx").write_bytes(pathlib.Path("project/outputs/models/patchnet.onnx").read_bytes())
paleotype("train", "scans", "--model", "lpq-svm", "-o", "classical.onnx", "--workers", "1")
paleotype("render", "--kind", "glyphs", "--characters", "abc", "--count", "60", "-o", "glyphs")
paleotype("train", "glyphs", "--model", "glyphnet", "-o", "glyph.onnx", "--workers", "1",
          "--set", "schedule.steps=2", "--set", "schedule.checks=1")
"""


@pytest.fixture(scope="module")
def folder(rendered_pages, tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=project_template(), capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the release's commit")
    release, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("stored")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(release, filter="data")
    shutil.copytree(rendered_pages, folder / "scans")
    variables = environment(PYTHONPATH=str(release / "src"))
    done = subprocess.run(
        [sys.executable, "-c", AS_A_USER_OF_THE_RELEASE],
        cwd=folder,
        env=variables,
        capture_output=True,
        text=True,
    )
    assert not done.returncode, done.stderr
    for name, scans in {"network": "scans/cmtt10", "classical": "scans/cmtt10", "glyph": "glyphs"}.items():
        options = ("-m", f"{name}.onnx", "-o", f"{name}.csv", "--workers", "1")
        run(folder, "paleotype", "classify", scans, *options, PYTHONPATH=release / "src")
    run(folder / "project", "dvc", "commit", "--force")
    return folder


@pytest.fixture(autouse=True)
def in_the_folder(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])  # MLflow puts a loaded model's own code first on it
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MLFLOW_TRACKING_URI")


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize("name", ["network", "classical", "glyph"])
def test_a_model_file_gives_the_answers_that_it_gave(name):
    rows = rows_of(f"{name}.csv")[:10]
    answers = list(paleotype.load(f"{name}.onnx").classify([row["path"] for row in rows]))
    assert [(answer.status, answer.label) for answer in answers] == [
        (row["status"], row["label"]) for row in rows
    ]
    assert [answer.confidence for answer in answers] == pytest.approx(
        [float(row["confidence"]) for row in rows], abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "collection", "settings"),
    [("network", "scans", {}), ("glyph", "glyphs", {"schedule.steps": 2, "schedule.checks": 1})],
)
def test_a_network_is_fine_tuned(name, collection, settings, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_url(tmp_path.parent / "fine-tuned.db"))
    parent = paleotype.load(f"{name}.onnx")
    child = paleotype.train(collection, start=f"{name}.onnx", settings=settings, test=0, workers=1)
    assert (child.classes, child.info.view) == (parent.classes, parent.info.view)
    assert set(parent.info.seen) <= set(child.info.seen)


def test_a_new_model_contests_the_old_champion_and_replaces_its_file():
    shutil.copy("classical.onnx", "again.onnx")
    model = paleotype.train("scans", "lpq-knn", "again.onnx", workers=1)
    assert "pages right and the earlier lpq-svm" in model.standing


def test_the_output_of_classify_is_extended(folder):
    before = rows_of("classical.csv")
    run(folder, "paleotype", "classify", "scans", "-m", "classical.onnx", "-o", "classical.csv")
    after = rows_of("classical.csv")
    assert len(after) == 30
    assert all(any(old.items() <= row.items() for row in after) for old in before)


def test_the_project_runs_again_after_one_upgrade(folder, monkeypatch):
    project, champion = folder / "project", "models:/scans@champion"
    monkeypatch.chdir(project)
    old_model = paleotype.load("../network.onnx")
    assert paleotype.load(champion).identity == old_model.identity
    assert "Run `paleotype upgrade`" in run(project, "dvc", "repro", fails=True)

    assert "took out schedule.steps, schedule.checks" in run(project, "paleotype", "upgrade")
    upgraded = contents(project / "configs"), Path("dvc.yaml").read_text(), Path("params.yaml").read_text()
    assert "nothing to upgrade" in run(project, "paleotype", "upgrade")
    assert upgraded == (
        contents(project / "configs"),
        Path("dvc.yaml").read_text(),
        Path("params.yaml").read_text(),
    )
    assert "# ours" in upgraded[2] and b"# our own" in upgraded[0]["models/patchnet.yaml"]
    assert "schedule" not in read_yaml(Path("configs/models/patchnet.yaml"))
    assert load_model_config("patchnet").view.training_inputs == 4
    assert "steps: 4" in Path("before-upgrade/params.yaml").read_text()

    printed = run(project, "dvc", "repro")
    assert {"mine", "train@patchnet", "compare"} < stages_run(printed) and "Recommended: patchnet" in printed
    first, second = runs(project, "train")
    assert first.info.experiment_id == second.info.experiment_id
    assert (second.info.run_name, second.data.params["probe.penalty"]) == ("patchnet #2", "0.1")
    assert json.loads(Path("outputs/metrics/patchnet.json").read_text())["accuracy"] > 0.5

    page = min((folder / "scans").rglob("*.jpg"))
    served = mlflow.pyfunc.load_model(f"{first.info.artifact_uri}/model")
    [answer], [expected] = (
        served.predict(pandas.DataFrame({"image": [page.read_bytes()]})),
        old_model.classify(page),
    )
    assert answer["probabilities"] == pytest.approx(expected.probabilities)
    alone = (
        "import sys, mlflow; mlflow.pyfunc.load_model(sys.argv[1]); print(sys.modules['paleotype'].__file__)"
    )
    assert "artifacts/model/code" in run(
        project, sys.executable, "-c", alone, f"{first.info.artifact_uri}/model"
    )


def test_the_study_is_extended(folder, monkeypatch):
    monkeypatch.chdir(folder / "project")
    storage = sqlite_url(folder / "project/optuna.db")
    [name] = optuna.get_all_study_names(storage)
    earlier = [trial.value for trial in optuna.load_study(study_name=name, storage=storage).trials]
    swept = paleotype.sweep("data", "lpq-knn", trials=3, workers=1)
    values = [trial.value for trial in optuna.load_study(study_name=name, storage=storage).trials]
    assert (swept.swept.study, len(values), values[:2]) == (name, 3, earlier)
    assert (
        runs(folder / "project", "trial")[-1].info.experiment_id
        == runs(folder / "project", "train")[0].info.experiment_id
    )
