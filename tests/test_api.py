"""The Python API, as docs/python.md shows it."""

import json
import logging
import os
import random
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import cv2
import lxml.html
import numpy as np
import pytest
import yaml
from click.testing import CliRunner

import paleotype
from paleotype import PaleotypeError
from paleotype.cli import main
from paleotype.files import project_template
from paleotype.inference.model_file import BUNDLED
from support.projects import TINY_MODEL, runs

AWKWARD = "<b>sans & co"


@pytest.fixture(scope="module")
def guide(rendered_pages, tmp_path_factory):
    """The names that the guide's code leaves, in the folder where it ran."""
    folder = tmp_path_factory.mktemp("guide")
    shutil.copytree(rendered_pages, folder / "scans")
    (folder / "scans/dejavu-sans").rename(folder / "scans" / AWKWARD)
    shutil.copytree(rendered_pages / "cmtt10/cmtt10-01", folder / "new-scans")
    code = re.findall(r"```python\n(.*?)```", (project_template() / "docs/python.md").read_text(), re.DOTALL)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI")
        names = {}
        exec("\n".join(code), names)
        yield SimpleNamespace(**names)


def test_the_guide_leads_from_a_folder_to_a_table_of_answers(guide):
    assert (guide.found.counts["pages"], guide.found.report.is_file()) == (30, True)
    assert guide.model.identity == paleotype.load("mine.onnx").identity
    assert (guide.model.test.scores.books, guide.model.validation.scores.books) == (3, 3)
    assert list(guide.answers.label) == ["cmtt10", "cmtt10"]
    assert guide.scored.accuracy == 1 - len(guide.mistakes) / 30
    assert "trained or calibrated on 24 of these 30" in " ".join(guide.scored.notes)


def test_the_recommendation_the_table_and_the_alias_agree(guide):
    assert (
        guide.compared.to_dataframe().model[0] == guide.compared.recommended == guide.best.info.config["name"]
    )
    assert paleotype.load("models:/scans@champion").identity == guide.best.identity
    assert guide.best.info.provenance["folds"] == 5


def test_degraded_copies_of_the_test_pages_reach_mlflow_and_the_comparison(guide):
    mean = np.mean(list(guide.model.test.degraded.values()))
    assert runs(Path.cwd(), "train")[0].data.metrics["test_degraded_accuracy"] == pytest.approx(mean)
    assert guide.compared.to_dataframe().degraded_microfilm_accuracy.between(0, 1).all()
    assert "microfilm" in guide.compared.report.read_text()


def test_each_result_has_a_table_and_keeps_names_as_text_in_a_notebook(guide):
    results = {"found": 30, "model": 2, "scored": 30, "compared": 2, "swept": 2}
    assert {name: len(getattr(guide, name).to_dataframe()) for name in results} == results
    shown = {name: lxml.html.fromstring(getattr(guide, name)._repr_html_()) for name in results}
    assert all(page.xpath("//table") and not page.xpath("//b") for page in shown.values())
    assert AWKWARD in shown["scored"].text_content()
    assert "label" in paleotype.to_dataframe([])


def process_state():
    import torch

    loggers = ("", "mlflow", "optuna", "pytorch_lightning", "lightning_fabric")
    return {
        "folder": Path.cwd(),
        "environment": dict(os.environ),
        "random": (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
        "threads": (torch.get_num_threads(), cv2.getNumThreads()),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "warnings": list(warnings.filters),
        "logging": {name: logging.getLogger(name).level for name in loggers},
    }


def test_training_a_network_leaves_the_process_as_it_was(guide, monkeypatch):
    import pytorch_lightning  # noqa: F401 - it sets up its own logging when imported

    Path("tiny.yaml").write_text(yaml.safe_dump(TINY_MODEL))
    monkeypatch.setattr(os, "chdir", lambda folder: pytest.fail("other threads would see this"))
    before = process_state()
    model = paleotype.train(guide.table, "tiny.yaml", settings={"schedule": {"steps": 2}}, workers=1)
    assert process_state() == before
    assert model.history[-1].step == 2


@pytest.mark.parametrize("content", [b"another tool's file", "edited"])
def test_train_replaces_only_an_unchanged_model_file_and_checks_before_it_starts(guide, content):
    content = guide.model.content + b" " if content == "edited" else content
    Path("taken.onnx").write_bytes(content)
    before = len(runs(Path.cwd(), "train"))
    with pytest.raises(PaleotypeError, match="left alone"):
        paleotype.train("scans", "lpq-knn", "taken.onnx")
    assert (Path("taken.onnx").read_bytes(), len(runs(Path.cwd(), "train"))) == (content, before)


def test_a_model_file_replaces_an_earlier_one(guide):
    shutil.copy(BUNDLED["glyphs"], "earlier.onnx")
    guide.model.save("earlier.onnx")
    assert paleotype.load("earlier.onnx").identity == guide.model.identity


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"collection": 7}, "not a collection"),
        ({"collection": "nowhere"}, "does not exist"),
        ({"model": "mine.onnx"}, "trained already"),
        ({"folds": 1}, "from 2 up"),
        ({"folds_by": "source"}, "Add --folds"),
        ({"split_by": "shelf"}, "`by` cannot be"),
        ({"validation": 2}, "cannot be 2"),
        ({"settings": {"schedule": {"steps": 5}}}, "no effect"),
    ],
)
def test_a_mistake_is_named(guide, arguments, message):
    with pytest.raises(PaleotypeError, match=message):
        paleotype.train(**{"collection": "scans", "model": "lpq-svm"} | arguments)


def test_several_collections_are_merged_with_prefixes_or_without(guide):
    options = ["evaluate", "scans", "scans", "-m", "mine.onnx", "--json", "--no-degraded", "--workers=1"]
    assert "needs a prefix of its own" in CliRunner().invoke(main, options).output
    merged = json.loads(CliRunner().invoke(main, [*options, "--no-prefixes"]).stdout)
    assert (merged["pages"], merged["accuracy"], merged["degraded"]) == (60, guide.scored.accuracy, {})


def test_importing_and_loading_need_no_training_library():
    code = (
        "import os, sys, paleotype; assert 'numpy' not in sys.modules; before = dict(os.environ); "
        "paleotype.load('latin'); assert os.environ == before; "
        "print(paleotype.__version__, *{'torch', 'mlflow', 'pandas', 'pydantic'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [paleotype.__version__]
