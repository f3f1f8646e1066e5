import csv
import json
from dataclasses import replace
from pathlib import Path

import lxml.html
import numpy as np
import pytest
from click.testing import CliRunner

from paleotype.cli import main
from paleotype.config.schema import SplitConfig
from paleotype.data.reading import read_collection
from paleotype.evaluation.comparison import compare_models
from paleotype.evaluation.evaluate import Evaluation
from paleotype.parallel import Executor
from paleotype.reports.comparison import print_comparison, write_comparison
from paleotype.training.train import cross_validate
from support.models import tiny_config, tiny_model
from support.outcomes import answered, simulated
from support.projects import runs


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
    comparison = compare_models(evaluations)
    write_comparison(comparison, tmp_path)

    metrics = json.loads((tmp_path / "comparison.json").read_text())
    assert list(metrics) == ["good", "poor"]
    assert metrics["good"]["accuracy_low"] < metrics["good"]["accuracy"] == round(28 / 30, 4)
    assert metrics["good"]["accuracy_over_poor_low"] > 0 and metrics["poor"]["model_bytes"] == 10**6
    suspects = list(csv.DictReader((tmp_path / "suspects.csv").read_text().splitlines()))
    assert [(row["book"], row["suggestion"]) for row in suspects] == [(wrong_book, truth[0].label)] * 2

    page = lxml.html.parse(tmp_path / "index.html").getroot()
    [figure] = page.xpath("//figure")
    assert len(figure.xpath(".//img")) == 2 and "2 of the book's 2 pages" in figure.text_content()
    assert "Recommended: good." in page.text_content()
    print_comparison(comparison)
    for text in (page.text_content(), capsys.readouterr().out):
        assert all(words in text for words in ("better", "[b]<i>x", "poor: Only mine.", "10.0 MB"))


def test_the_test_books_play_no_part_in_the_choice():
    tests, held_out = (
        simulated(np.random.default_rng(0), 30, 0.99, 0.3),
        simulated(np.random.default_rng(1), 30, 0.3, 0.99),
    )
    comparison = compare_models(
        {name: Evaluation(each, 1, 1, 1) for name, each in zip("ab", tests, strict=True)},
        dict(zip("ab", held_out, strict=True)),
    )
    assert [model.name for model in comparison.standings] == list(comparison.metrics()) == ["b", "a"]
    assert comparison.recommendation.model == "b"


def test_folds_score_every_book_and_are_recorded(rendered_pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    arguments = [
        "compare",
        str(rendered_pages),
        "--model=lpq-svm",
        "--model=lpq-knn",
        "--folds=2",
        "--workers=1",
    ]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert "30 pages of 15 books, in 2 folds" in result.output

    metrics = json.loads((tmp_path / "comparison/comparison.json").read_text())
    assert result.output.splitlines()[-1].startswith(f"Recommended: {next(iter(metrics))}. ")
    [run] = runs(tmp_path, "comparison")
    assert run.data.metrics["lpq-knn/macro_f1_low"] == metrics["lpq-knn"]["macro_f1_low"]
    folded = {each.data.params["model"]: each.data.metrics for each in runs(tmp_path, "cross-validation")}
    assert folded["lpq-svm"]["validation_log_loss"] == pytest.approx(metrics["lpq-svm"]["log_loss"], abs=1e-4)

    (tmp_path / "comparison/suspects.csv").write_text("my own remarks")
    again = CliRunner().invoke(main, arguments)
    assert again.exit_code == 1 and "has been changed" in again.output and "Training" not in again.output


def test_folds_can_hold_out_whole_sources_and_scores_go_by_level(rendered_pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = read_collection(rendered_pages)
    rows = [
        f"{item.ref.identity},{item.label},{item.book},library {item.book[-1] in '12'}"
        for item in pages.items
    ]
    Path("labels.csv").write_text("\n".join(["path,label,book,source", *rows]))
    Path("taxonomy.csv").write_text(
        "\n".join(["name,parent", "print,", *(f"{name},print" for name in pages.classes)])
    )
    arguments = ["compare", "labels.csv", "--model=lpq-knn", "--folds-by=source", "--workers=1"]
    assert "too few for 3 folds" in CliRunner().invoke(main, [*arguments, "--folds=3"]).output
    printed = CliRunner().invoke(main, [*arguments, "--folds=2"], catch_exceptions=False).output
    assert "By level" in printed and "By level of the taxonomy" in Path("comparison/index.html").read_text()
    assert json.loads(Path("comparison/comparison.json").read_text())["lpq-knn"]["route_accuracy"] == 1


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
    comparison = compare_models({"started": started, "other": Evaluation(right_on_new, 1, 1, 1)})
    assert comparison.metrics()["other"]["accuracy"] == 1


def test_a_model_file_is_not_taken_for_a_config(rendered_pages):
    result = CliRunner().invoke(main, ["compare", str(rendered_pages), "--model=mine.onnx"])
    assert result.exit_code == 1 and "paleotype evaluate" in result.output
