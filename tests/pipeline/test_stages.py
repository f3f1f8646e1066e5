"""Real `dvc repro` and `dvc exp run`, with a real MLflow database."""

import json
import re
import shutil
from contextlib import chdir

import pytest
import yaml

import paleotype
from support.projects import ACTIVATED, TINY_MODEL, commit, contents, editing, run, runs, stages_run

EVERY_TIME = {"ingest"}


def make_project(folder, scans, models, trials=0):
    run(folder, "paleotype", "init", "made", "--data", scans)
    made = folder / "made"
    for model in models:
        (made / f"configs/models/{model}.yaml").write_text(yaml.safe_dump(TINY_MODEL))
    with editing(made / "params.yaml") as params:
        params["models"] = models
        params["sweep"] |= {"models": models[:1], "trials": trials}
        params["overrides"] = {models[0]: {"schedule": {"steps": "auto"}}}
    commit(made)
    return made


def repro(project):
    return stages_run(run(project, "dvc", "repro")) - EVERY_TIME


def pages_in(project, split):
    records = map(json.loads, (project / "outputs/split.jsonl").read_text().splitlines()[1:])
    return [project / "data" / record["name"] for record in records if record["split"] == split]


@pytest.fixture(scope="module")
def project(rendered_pages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    run(folder, "git", "clone", "--quiet", make_project(folder, rendered_pages, ["one", "two"]), "clone")
    # The clone has neither the collection nor the environment: both come through `paleotype init`.
    run(folder, "paleotype", "init", "clone", "--data", rendered_pages)
    printed = run(folder / "clone", "dvc", "repro")
    assert {"audit", "train@one", "evaluate@two", "compare"} < stages_run(printed)
    champion = f"models:/{rendered_pages.name}@champion"
    assert f"classify SCANS -m {champion}" in printed
    best = re.search(r"^Recommended: (\w+)\. ", printed, re.MULTILINE)[1]
    assert next(iter(json.loads((folder / "clone/outputs/comparison/comparison.json").read_text()))) == best
    with chdir(folder / "clone"), pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI")
        assert paleotype.load(champion).identity == paleotype.load(f"outputs/models/{best}.onnx").identity
    commit(folder / "clone")
    return folder / "clone"


def test_scores_reach_dvc_and_mlflow_and_no_scan_reaches_git(project):
    shown = json.loads(run(project, "dvc", "metrics", "show", "--json"))[""]["data"]
    tracked = runs(project, "train")[:2]
    assert {found.data.params["model"] for found in tracked} == {"one", "two"}
    for found in tracked:
        metrics = shown[f"outputs/metrics/{found.data.params['model']}.json"]["data"]
        assert metrics["accuracy"] == found.data.metrics["test_accuracy"]
        compared = runs(project, "comparison")[0].data.metrics[f"{found.info.run_name}/accuracy"]
        assert compared == pytest.approx(metrics["accuracy"], abs=1e-4)
    plots = json.loads(run(project, "dvc", "plots", "show", "--json"))
    assert {"outputs/curves/one.json", "outputs/answers/two.json"} < plots["data"].keys()
    assert (project / "outputs/audit/index.html").exists()
    assert (project / "outputs/comparison/index.html").exists()
    in_git = run(project, "git", "ls-files").split()
    assert [name for name in in_git if name.startswith(("data/", "outputs/", "mlruns/", "mlflow"))] == [
        "mlruns/.gitkeep"
    ]


def test_no_real_change_runs_nothing(project):
    assert repro(project) == set()
    pages_in(project, "train")[0].touch()
    with (project / "configs/models/one.yaml").open("a") as config:
        config.write("# a comment\n")
    assert repro(project) == {"configure"}


def test_a_test_page_is_scored_again_without_training(project):
    version = (project / "data.dvc").read_text()
    page = pages_in(project, "test")[0]
    page.write_bytes(page.read_bytes() + b"edited")
    assert repro(project) == {"audit", "split", "evaluate@one", "evaluate@two", "compare"}
    assert (project / "data.dvc").read_text() != version


def test_one_models_parameter_retrains_that_model(project):
    with editing(project / "params.yaml") as params:
        params["overrides"]["one"]["schedule"]["steps"] = 2
    assert repro(project) == {"configure", "train@one", "evaluate@one", "compare"}
    assert runs(project, "train")[-1].data.params["schedule.steps"] == "2"


@pytest.mark.slow
def test_sweep_experiments_and_a_second_clone(rendered_pages, tmp_path):
    project = make_project(tmp_path, rendered_pages, ["one"], trials=2)
    assert "sweep@one" in repro(project)
    assert [found.data.tags["trial_state"] for found in runs(project, "trial")] == ["finished"] * 2
    with editing(project / "params.yaml") as params:
        params["sweep"]["trials"] = 0
    assert repro(project) == {"configure", "sweep@one"}
    commit(project)
    champion = (project / "outputs/models/one.onnx").read_bytes()

    project = project.rename(tmp_path / "renamed")
    run(project, "dvc", "exp", "run", "--name", "same")
    run(project, "dvc", "exp", "run", "--queue", "--name", "longer", "-S", "overrides.one.schedule.steps=60")
    run(project, "dvc", "exp", "run", "--run-all", PATH=ACTIVATED)  # DVC's queue finds `dvc` on PATH
    assert [found.info.run_name for found in runs(project, "comparison")[1:]] == [
        "same comparison",
        "longer comparison",
    ]
    _, queued = runs(project, "train")
    assert (queued.info.run_name, queued.data.params["schedule.steps"]) == ("longer one", "60")
    assert "never takes the alias" in queued.data.tags["champion"]
    assert (project / queued.info.artifact_uri / "model/data/model.onnx").exists()
    assert not (tmp_path / "made").exists()
    for reference in run(project, "git", "for-each-ref", "--format=%(refname)", "refs/exps").split():
        assert "outputs/" not in run(project, "git", "ls-tree", "-r", "--name-only", reference)

    assert "no remote" in run(project, "dvc", "push", fails=True).lower()
    run(project, "dvc", "remote", "add", "--default", "store", tmp_path / "store")
    commit(project)
    run(project, "dvc", "push")
    run(tmp_path, "git", "clone", "--quiet", project, "second")
    shutil.rmtree(project)
    run(tmp_path / "second", "dvc", "pull")
    assert contents(tmp_path / "second/data") == contents(rendered_pages)
    assert (tmp_path / "second/outputs/models/one.onnx").read_bytes() == champion
