"""Every kind of model can be explained from its file, and a champion's run holds an explanation."""

from dataclasses import replace

import pytest
import torch
from click.testing import CliRunner
from mlflow import MlflowClient
from PIL import Image

from paleotype.api import train_on_split
from paleotype.cli import main
from paleotype.config.loading import load_model_config
from paleotype.config.schema import SplitConfig
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.heads import MultiLabelHead, WeightedHead
from paleotype.networks.network import Network
from paleotype.parallel import Executor
from paleotype.synthesis.drawing import draw
from paleotype.synthesis.fonts import default_faces
from paleotype.tracking.training_runs import RUN_ID
from paleotype.training.export import export
from support.models import tiny_config

pytestmark = pytest.mark.slow

HEADS = [WeightedHead("label", ["a", "b", "c"]), MultiLabelHead("strokes", ["loop", "bar"])]
SMALL_BACKBONE = {"network.pretrained": False, "network.stages": 2, "view.size": 64}


def explain(*arguments):
    return CliRunner().invoke(
        main, ["explain", *map(str, arguments), "--workers", "1"], catch_exceptions=False
    )


def made(folder):
    return {path.stem for path in folder.glob("*.png")}


@pytest.mark.parametrize(
    ("name", "settings", "own"),
    [
        ("efficientnet", SMALL_BACKBONE, {"map"}),
        ("vgg", {"view.size": 64}, {"map", "inputs"}),
        ("branched", {"network.towers": {}, "heads": {}}, set()),
        ("glyph", {}, set()),
    ],
)
def test_each_network_and_view(name, settings, own, rendered_pages, tmp_path):
    config = load_model_config(name, "sample", settings)
    torch.manual_seed(0)
    network = Network(config.network, config.view.size, {head.name: len(head.classes) for head in HEADS})
    (tmp_path / "model.onnx").write_bytes(export(network, config, HEADS))
    image = min(rendered_pages.rglob("*.jpg"))
    if config.view.name == "glyph":
        Image.fromarray(draw(default_faces()[0], "g")).save(image := tmp_path / "g.png")
    options = [
        "--show",
        "all",
        "--count",
        "1",
        "--head",
        "strokes",
        "--layer",
        "2",
        "--collection",
        rendered_pages,
    ]
    result = explain(image, "-m", tmp_path / "model.onnx", "-o", tmp_path / "out", *options)
    common = {"occlusion", "features-2", "classes", "filters", "typical", "similar", "augmented"}
    assert made(tmp_path / "out") == common | own, result.output
    assert ("Cannot show map" in result.output) == (not own)


def crowned(name, config, rendered_pages, output):
    """The names in the run's `explanation`, after one training."""
    collection = replace(split_collection(read_collection(rendered_pages), SplitConfig(), 0), name=name)
    run = train_on_split(collection, config, output, executor=Executor(1)).info.provenance[RUN_ID]
    return {
        file.path.removeprefix("explanation/") for file in MlflowClient().list_artifacts(run, "explanation")
    }


def test_a_champions_run_holds_an_explanation(rendered_pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert crowned("explained", tiny_config(), rendered_pages, tmp_path / "model.onnx") == {
        "index.html",
        *(f"{name}.png" for name in ("map", "inputs", "occlusion", "features", "typical")),
    }


def test_a_classical_model_gets_what_applies_and_only_once(rendered_pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config, model = load_model_config("lpq-svm", "sample", {}), tmp_path / "model.onnx"
    assert crowned("classical", config, rendered_pages, model) == {"index.html", "map.png", "typical.png"}
    assert not crowned("classical", config, rendered_pages, model)  # a tie leaves the champion as it is

    image = min(rendered_pages.rglob("*.jpg"))
    result = explain(image, "-m", model, "-o", "out", "--show", "all", "--collection", rendered_pages)
    assert made(tmp_path / "out") == {"map", "typical", "similar"}
    assert "Cannot show occlusion, features, classes, filters, augmented: a classical model" in result.stdout
    refused = explain(image, "-m", model, "--show", "features")
    assert (refused.exit_code, "Give a network" in refused.stderr) == (1, True)
