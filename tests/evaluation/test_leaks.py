"""What must not get into a collection, or into a test score."""

import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner

from paleotype.cli import main
from paleotype.config.schema import SplitConfig
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.evaluation.leaks import marks_of
from paleotype.inference.predictor import Model
from paleotype.training.metadata import described
from support.models import tiny_model


def test_explaining_a_page_in_its_collection_adds_no_class(rendered_pages, tmp_path, monkeypatch):
    root = shutil.copytree(rendered_pages, tmp_path / "scans")
    before = read_collection(root)
    monkeypatch.chdir(root)
    result = CliRunner().invoke(main, ["explain", before.items[0].name, "--show", "map", "--workers", "1"])
    assert result.exit_code == 0, result.output
    assert list(root.glob("*/*/map.png"))
    assert read_collection(root) == before


@pytest.mark.slow
def test_books_that_the_starting_model_saw_are_not_tested_on(rendered_pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tests = split_collection(read_collection(rendered_pages), SplitConfig(), seed=0).part("test")
    parent = tiny_model(tmp_path / "parent.onnx")
    opened = Model(parent, 1)
    seen = sorted(marks_of(tests.items[0]))
    parent.write_bytes(described(opened.content, replace(opened.info, seen=seen)))
    short = ["--set", "schedule.steps=2", "--set", "schedule.checks=1"]
    options = ["--from", str(parent), "-o", "child.onnx", "--validation", "0", "--workers", "1", *short]
    result = CliRunner().invoke(main, ["train", str(rendered_pages), *options])
    assert result.exit_code == 0, result.output
    [score] = [line for line in result.output.splitlines() if line.startswith("test:")]
    assert len(tests) == 6 and score.endswith("on 4 pages of 2 books")
    assert "Left out 2 test pages" in result.output
