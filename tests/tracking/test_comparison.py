import csv
import json
from dataclasses import replace

import lxml.html
import pytest
from click.testing import CliRunner

from paleotype.cli import main
from paleotype.config.loading import flatten
from paleotype.config.schema import SplitConfig
from paleotype.data.reading import read_collection
from paleotype.evaluation.evaluate import Evaluation
from paleotype.parallel import Executor
from paleotype.reports.comparison import print_comparison
from paleotype.tracking.comparison import compare_evaluations
from paleotype.training.train import cross_validate
from support.models import TINY, tiny_config, tiny_model
from support.outcomes import answered


def test_the_report_ranks_models_and_pictures_a_wrong_label(rendered_pages, tmp_path, capsys):
    truth = read_collection(rendered_pages).items
    wrong_book = truth[0].book
    labelled = [replace(item, label="[b]<i>x") if item.book == wrong_book else item for item in truth]
    good = [answered(item, true.label) for item, true in zip(labelled, truth, strict=True)]
    poor = [answered(item, "cursiva", 0.95) for item in labelled]
    evaluations = {
        "poor": Evaluation(poor, 50, 10**6, 3, ("Only mine.",)),
        "good": Evaluation(good, 20, 10**7, 60),
    }
    comparison = compare_evaluations(evaluations, tmp_path)

    metrics = json.loads((tmp_path / "comparison.json").read_text())
    assert list(metrics) == ["good", "poor"]
    assert metrics["good"]["accuracy_low"] < metrics["good"]["accuracy"] == round(28 / 30, 4)
    assert metrics["good"]["accuracy_over_poor_low"] > 0 and metrics["poor"]["model_bytes"] == 10**6
    suspects = list(csv.DictReader((tmp_path / "suspects.csv").read_text().splitlines()))
    assert [(row["book"], row["suggestion"]) for row in suspects] == [(wrong_book, truth[0].label)] * 2

    page = lxml.html.parse(tmp_path / "index.html").getroot()
    [figure] = page.xpath("//figure")
    assert len(figure.xpath(".//img")) == 2 and "2 of the book's 2 pages" in figure.text_content()
    print_comparison(comparison)
    for text in (page.text_content(), capsys.readouterr().out):
        assert all(words in text for words in ("better", "[b]<i>x", "poor: Only mine.", "10.0 MB"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "basis"), [([], "6 test pages of 3 books"), (["--folds=2"], "30 pages of 15 books")]
)
def test_the_command_trains_compares_and_records(rendered_pages, tmp_path, monkeypatch, options, basis):
    from mlflow import MlflowClient

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    settings = [f"--set={key}={value}" for key, value in flatten(TINY).items()]
    models = ["--model=patchnet", "--model=baseline", "--profile=sample", "--workers=1"]
    result = CliRunner().invoke(main, ["compare", str(rendered_pages), *models, *settings, *options])
    assert result.exit_code == 0, result.output
    assert basis in result.output and "Differences" in result.output

    client = MlflowClient()
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    [run] = client.search_runs(experiments, "run_name = 'comparison'")
    metrics = json.loads((tmp_path / "comparison/comparison.json").read_text())
    assert run.data.metrics["baseline/macro_f1_low"] == metrics["baseline"]["macro_f1_low"]


def test_a_model_gains_nothing_from_books_that_its_start_has_seen(rendered_pages, tmp_path):
    collection = read_collection(rendered_pages)
    known = collection.having(item for item in collection.items if item.book.endswith(("1", "2")))
    assert 0 < len(known) < len(collection)
    start = tiny_model(tmp_path / "start.onnx", seen=known.items)
    config = tiny_config(**{"network.pretrained": True, "network.start": str(start)})
    started = cross_validate(collection, config, 2, SplitConfig(), Executor(1))
    new = {item.key for item in collection.items} - {item.key for item in known.items}
    assert {outcome.item.key for outcome in started.outcomes} == new
    assert f"Left out {len(known)} test pages" in started.notes[-1]

    right_on_new = [answered(item, item.label if item.key in new else "x") for item in collection.items]
    comparison = compare_evaluations(
        {"started": started, "other": Evaluation(right_on_new, 1, 1, 1)}, tmp_path
    )
    assert comparison.metrics()["other"]["accuracy"] == 1


def test_a_model_file_is_not_taken_for_a_config(rendered_pages):
    result = CliRunner().invoke(main, ["compare", str(rendered_pages), "--model=mine.onnx"])
    assert result.exit_code == 1 and "paleotype evaluate" in result.output
