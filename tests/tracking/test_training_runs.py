"""`paleotype train`, its run and the champion, against a real MLflow database."""

import shutil
import socket
import subprocess
import sys
from contextlib import chdir
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, packages_distributions
from pathlib import Path

import grimp
import onnxruntime
import psutil
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.utils.validation import _validate_metric_name, _validate_model_name

import paleotype
from paleotype.api import score_test_books
from paleotype.cli import main
from paleotype.config.schema import SplitConfig
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.evaluate import evaluate
from paleotype.evaluation.log_loss import log_loss_by_book
from paleotype.inference.model_file import BUNDLED
from paleotype.parallel import Executor
from paleotype.tracking import Experiment, Registry, log_model, safe_name
from paleotype.tracking.champion import Contender, challenge, register
from paleotype.tracking.leaderboard import update_leaderboard
from paleotype.tracking.registry import SERVING_NEEDS, serving_requirements
from paleotype.tracking.store import Store
from paleotype.workspace import sqlite_url
from support.outcomes import answered
from support.projects import TINY_MODEL, commit, free_port, run, runs

AWKWARD = "textualis (formata) @ $x_{"


def train(*arguments):
    command = ["train", "scans", "--model", "tiny.yaml", "--workers", "1", *arguments]
    return CliRunner().invoke(main, command, catch_exceptions=False)


@pytest.fixture(scope="module")
def trained(rendered_pages, tmp_path_factory):
    """A folder in which one model was trained, and which was then renamed; and what was printed."""
    first = tmp_path_factory.mktemp("tracking") / "first%20one?"
    shutil.copytree(rendered_pages, first / "scans")
    (first / "scans/cmtt10").rename(first / "scans" / AWKWARD)
    (first / "tiny.yaml").write_text(yaml.safe_dump(TINY_MODEL))
    run(first, "git", "init", "--quiet")
    commit(first)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI")
        with chdir(first):
            result = train("-o", "model.onnx")
        assert result.exit_code == 0, result.output
        moved = first.rename(first.with_name("moved on%20to #2?"))
        patch.chdir(moved)
        yield moved, result.stdout
    assert not first.exists()


@pytest.fixture
def collection(trained):
    return split_collection(read_collection(Path("scans")), SplitConfig(), 0)


def test_the_run_holds_everything_and_survives_a_move(trained, collection):
    folder, printed = trained
    found = runs(folder, "train")[0]
    model = paleotype.load("model.onnx")
    scores = evaluate(model, collection.part("test"), Executor(1)).scores
    assert f"test: accuracy {scores.accuracy:.1%}" in printed
    assert "validation: accuracy" in printed
    assert (found.info.status, found.info.run_id) == ("FINISHED", model.info.provenance["mlflow_run_id"])

    params, metrics = found.data.params, found.data.metrics
    assert (params["model"], params["profile"], params["schedule.steps"]) == ("tiny", "quick", "4")
    assert collection.digest.startswith(params["collection_hash"])
    assert collection.split_digest.startswith(params["split_hash"])
    assert found.data.tags["mlflow.source.git.commit"] == run(folder, "git", "rev-parse", "HEAD").strip()
    assert (metrics["test_accuracy"], metrics["test_macro_f1"]) == (scores.accuracy, scores.macro_f1)
    assert metrics[f"test_per_class/recall/{safe_name(AWKWARD)}"] == scores.by_class[AWKWARD].recall
    assert min(metrics["training_seconds"], metrics["pages_per_second"]) > 0

    client = MlflowClient(sqlite_url(folder / "mlflow.db"))
    assert [
        point.step for point in client.get_metric_history(found.info.run_id, "training_curve/val_loss")
    ] == [2, 4]
    files = {file.path for file in client.list_artifacts(found.info.run_id)}
    assert files >= {"model", "curves.png", "augmented_inputs.png", "test_confusion.png"}
    assert paleotype.load("models:/scans@champion").identity == model.identity
    assert paleotype.load("models:/scans/1").identity == model.identity


def test_scoring_other_pages_overwrites_no_score(trained, collection):
    fewer = collection.having(item for item in collection.items if item != collection.part("test").items[0])
    score_test_books(fewer, paleotype.load("model.onnx"), Executor(1))
    first, *_, again = runs(trained[0], "train")
    assert (first.data.params["test_pages"], again.data.params["test_pages"]) == ("6", "5")
    assert again.data.tags["trained_in"] == first.info.run_id


def test_folds_train_on_every_book(trained):
    result = train("-o", "folded.onnx", "--folds", "2")
    assert "out of fold: accuracy" in result.stdout
    assert "on 30 pages of 15 books" in result.stdout
    assert "test:" not in result.stdout
    assert paleotype.load("folded.onnx").info.provenance["training_pages"] == 30


def test_folds_leave_out_a_test_share_that_is_asked_for(trained):
    result = train("-o", "folded.onnx", "--folds", "2", "--test", "0.2")
    assert "test: accuracy" in result.stdout
    assert paleotype.load("folded.onnx").info.provenance["training_pages"] == 24


class Contest:
    """Registers one real model file again and again, each time with other validation answers."""

    def __init__(self, name, collection):
        self.experiment, self.collection = Experiment(replace(collection, name=name)), collection
        self.model = paleotype.load("model.onnx")

    def enter(self, right, pages=None, collection=None, recommended=False):
        """The first `right` pages are answered correctly. Returns the champion's version."""
        outcomes = [
            answered(page, page.label if number < right else "wrong", 0.99)
            for number, page in enumerate(pages or self.collection.part("val").items)
        ]
        entry = self.experiment.start("entry", "test")
        log_model(entry, self.model)
        contender = Contender(self.model, outcomes, collection or self.collection)
        version = register(self.experiment, entry, contender)
        self.said = challenge(self.experiment, version, contender, Executor(1), recommended=recommended)
        return Registry(self.experiment).champion()


def test_the_alias_moves_only_to_a_better_model_outside_dvc_experiments(collection, monkeypatch):
    contest = Contest("better", collection)
    assert [contest.enter(right) for right in (3, 2, 3, 4)] == ["1", "1", "1", "4"]
    monkeypatch.setenv("DVC_EXP_NAME", "bold-idea")
    assert contest.enter(6) == "4"


@pytest.mark.parametrize("change", ["label", "class", "page"])
def test_a_tie_unseats_only_a_holder_that_learned_outdated_labels(collection, change):
    contest = Contest(f"tie-{change}", collection)
    page = collection.part("train").items[0]
    others = [item for item in collection.items if item != page]
    other_label = next(label for label in collection.classes if label != page.label)
    earlier = {
        "label": [*others, replace(page, label=other_label)],
        "class": [item for item in others if item.label != page.label],
        "page": others,
    }
    contest.enter(3, collection=collection.having(earlier[change]))
    after_tie = "1" if change == "page" else "3"
    assert [contest.enter(right) for right in (2, 3, 3)] == ["1", after_tie, after_tie]


def test_a_high_score_on_other_books_does_not_win(collection):
    contest = Contest("other-books", collection)
    by_page = split_collection(read_collection(Path("scans")), SplitConfig("page", 0.1, 0), 0)
    assert contest.enter(99, by_page.part("val").items, by_page) is None
    assert contest.enter(1) == "2"
    swapped = collection.having(replace(item, split="val") for item in collection.part("train").items)
    assert contest.enter(99, swapped.items, swapped) == "2"
    assert "too few validation books in common" in contest.said


def test_the_holder_is_asked_about_validation_books_that_it_has_not_seen(collection):
    contest = Contest("new-books", collection)
    contest.enter(6)
    new = collection.having(replace(item, split="val") for item in collection.part("test").items)
    holder = log_loss_by_book(evaluate(contest.model, new, Executor(1)).outcomes)
    assert contest.enter(0, new.items, new) == "1"
    assert f"the earlier tiny a log loss of {holder:.2f}" in contest.said
    assert contest.enter(6, new.items, new) == "3"


def test_a_recommended_model_takes_the_alias_unless_the_holder_is_clearly_better(collection):
    contest = Contest("recommended", collection)
    contest.enter(6)
    assert contest.enter(0, recommended=True) == "1"
    assert contest.enter(5, recommended=True) == "3"


def test_the_runs_table_gets_the_dataset_the_model_and_a_name_of_its_own(trained, collection):
    found = runs(trained[0], "train")[0]
    used = {each.tags[0].value: each.dataset for each in found.inputs.dataset_inputs}
    assert collection.part("test").digest.startswith(used["testing"].digest)
    assert used["training"].name == "scans"
    experiment = Experiment(collection)
    client = experiment.store.client
    logged = client.get_logged_model(client.get_run(found.info.run_id).outputs.model_outputs[0].model_id)
    assert {metric.key: metric.value for metric in logged.metrics}["test_accuracy"] == found.data.metrics[
        "test_accuracy"
    ]
    assert (trained[0] / logged.artifact_location / "data/model.onnx").is_file()
    names = [experiment.start("it's 50%", "test").data().tags["mlflow.runName"] for _ in range(3)]
    assert names == ["it's 50%", "it's 50% #2", "it's 50% #3"]


def test_the_leaderboard_names_the_champion_below_the_users_own_words(collection):
    experiment = Experiment(collection)
    client = experiment.store.client
    client.set_experiment_tag(experiment.id, "mlflow.note.content", "Our scans.")
    update_leaderboard(experiment)
    update_leaderboard(experiment)
    description = client.get_experiment(experiment.id).tags["mlflow.note.content"]
    assert description.startswith("Our scans.") and description.count("Leaderboard") == 1
    assert "(champion)" in description.splitlines()[5]


def test_a_killed_run_does_not_stay_running(collection):
    experiment = Experiment(replace(collection, name="killed"))
    live, dead = experiment.start("live", "test"), experiment.start("dead", "test")
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        dead.log_tags({"process": f"{socket.gethostname()} {ended.pid}"})
    client = Experiment(replace(collection, name="killed")).store.client
    assert [client.get_run(each.id).info.status for each in (live, dead)] == ["RUNNING", "KILLED"]


def test_the_new_database_is_closed_before_it_is_renamed(tmp_path, monkeypatch):
    rename = Path.replace

    def as_on_windows(path, target):
        if str(path) in {file.path for file in psutil.Process().open_files()}:
            raise PermissionError("the file is being used by another process")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'new.db'}")
    assert Store().client.search_experiments()


def test_serving_asks_for_onnxruntime_where_only_the_gpu_build_is_installed(monkeypatch):
    def version(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr("paleotype.tracking.registry.version", version)
    assert {f"onnxruntime=={onnxruntime.__version__}", "numpy"} <= set(serving_requirements())


def test_a_deleted_experiment_is_brought_back(collection):
    first = Experiment(replace(collection, name="deleted"))
    first.store.client.delete_experiment(first.id)
    assert Experiment(replace(collection, name="deleted")).start("run", "test")


def test_another_collection_in_a_folder_of_the_same_name_gets_a_name_of_its_own(collection):
    other = collection.having(replace(item, label=f"other {item.label}") for item in collection.items)
    grown = collection.having([*collection.items, replace(collection.items[0], label="new class")])
    names = [Experiment(each).name for each in (other, grown, other, collection)]
    assert names == ["scans-2", "scans", "scans-2", "scans"]


def test_mistakes_end_in_one_line_before_any_training(trained, monkeypatch):
    with pytest.raises(PaleotypeError, match=r"It has .*models:/scans@champion"):
        paleotype.load("models:/scnas@champion")
    with pytest.raises(PaleotypeError, match="not a model's address"):
        paleotype.load("models:/scans")
    assert "End it in .onnx" in train("-o", "tiny.yaml").stderr
    assert "cannot be written" in train("-o", "tiny.yaml/model.onnx").stderr
    assert "Leave out --validation" in train("-o", "m.onnx", "--folds", "2", "--validation", "0.3").stderr
    assert "Leave out --split" in CliRunner().invoke(main, ["evaluate", "scans", "--split", "val"]).stderr
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://user:secret@127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    (line,) = train("-o", "never.onnx").stderr.splitlines()
    assert "Check MLFLOW_TRACKING_URI" in line
    assert "secret" not in line
    assert not Path("never.onnx").exists()


def test_only_a_missing_database_driver_is_blamed_on_mlflow(collection, monkeypatch):
    with pytest.raises(ImportError), Experiment(collection).start("run", "test").running():
        raise ImportError("of a library that training needs")
    monkeypatch.setitem(sys.modules, "pymysql", None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"mysql+pymysql://127.0.0.1:{free_port()}/runs")
    with pytest.raises(PaleotypeError, match=r"pymysql.*Check MLFLOW_TRACKING_URI"):
        Experiment(collection)


def test_a_served_model_asks_for_every_package_that_it_imports(rendered_pages):
    serve = (
        "import sys, pathlib; from paleotype.service.mlflow_model import _load_pyfunc; "
        "_load_pyfunc(sys.argv[1]).predict({'image': [pathlib.Path(sys.argv[2]).read_bytes()]}); "
        "print(*sys.modules)"
    )
    loaded = run(
        None, sys.executable, "-c", serve, BUNDLED["latin"], min(rendered_pages.rglob("*.jpg"))
    ).split()
    graph = grimp.build_graph("paleotype", include_external_packages=True, cache_dir=None)
    reached = graph.find_upstream_modules("paleotype.service.mlflow_model").intersection(loaded)
    # The readers of other image formats are imported when a file needs one.
    reached |= graph.find_upstream_modules("paleotype.io.formats", as_package=True)
    providers = packages_distributions()
    imported = {providers[name][0].lower().replace("_", "-") for name in reached & providers.keys()}
    asked = {name.partition("[")[0] for name in SERVING_NEEDS}
    assert {"onnxruntime", "tifffile"} <= imported - {"paleotype"} <= asked


@given(st.text(), st.text())
def test_any_text_gives_a_name_of_its_own_that_mlflow_accepts(text, other):
    _validate_metric_name(f"test_per_class/f1/{safe_name(text)}")
    _validate_model_name(safe_name(text))
    assert (safe_name(text) == safe_name(other)) == (text == other)
