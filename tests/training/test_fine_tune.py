"""Starting from another model, and pretraining on letters."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import paleotype
from paleotype.cli import main
from paleotype.config.loading import load_model_config
from paleotype.config.schema import SplitConfig
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.errors import PaleotypeError
from paleotype.inference.model_file import BUNDLED
from paleotype.inference.predictor import Model
from paleotype.networks.network import Network
from paleotype.parallel import Executor
from paleotype.synthesis.fonts import default_faces
from paleotype.synthesis.lettering import LETTERS, cut_patch, draw_letters, render_sheet
from paleotype.taxonomy import Node
from paleotype.training.export import start_from, stored_weights
from paleotype.training.fine_tune import config_from
from paleotype.training.train import train
from support.models import probe_config, tiny_config


def test_classes_of_the_same_name_keep_their_weights():
    config = config_from(paleotype.load("latin"), None, "sample", {})
    assert (config.trainer, config.view.version) == ("probe", 1)
    network = Network(config.network, config.view.size, {"label": 2})
    prior, _ = start_from(config.starts_from, network, ["beneventan", "textualis"])
    info, stored = stored_weights(BUNDLED["latin"].read_bytes())
    assert not prior[0].any()
    assert torch.equal(prior[1], stored["heads.0.weight"][info.heads[0].classes.index("textualis")])
    assert torch.equal(network.trunk.body.conv1.weight, stored["trunk.body.conv1.weight"])


def test_the_bundled_latin_model_has_the_trunk_of_letters():
    latin, letters = (stored_weights(BUNDLED[name].read_bytes())[1] for name in ("latin", "letters"))
    trunk = [name for name in latin if name.startswith("trunk.")]
    assert trunk and all(torch.equal(latin[name], letters[name]) for name in trunk)


def test_another_shape_is_refused():
    config = tiny_config()
    with pytest.raises(PaleotypeError, match=r"network\.start=null"):
        start_from("letters", Network(config.network, config.view.size, {"label": 2}), [])


def test_books_that_the_first_model_saw_are_not_calibrated_on(rendered_pages, tmp_path):
    collection = read_collection(rendered_pages)
    first, second = (split_collection(collection, SplitConfig(validation=0.4), seed) for seed in (0, 1))
    path = tmp_path / "model.onnx"
    parent = train(first.part("train"), probe_config(), path, executor=Executor(1)).model
    config = config_from(paleotype.load(path), None, "sample", {})
    child = train(second, config, path, executor=Executor(1))

    seen = {item.book for item in first.part("train").items}
    held_out = {item.book for item in second.part("val").items}
    assert held_out & seen
    assert {outcome.item.book for outcome in child.validation} == held_out - seen
    assert set(child.model.info.seen) >= set(parent.info.seen)
    assert any("starting model has seen" in note for note in child.notes)
    assert str(tmp_path) not in child.model.info.to_json()


def test_a_patch_says_which_letter_is_where():
    only_o = [sort for sort in draw_letters(default_faces()[0]) if LETTERS[sort.letter] == "o"]
    random = np.random.default_rng(0)
    pixels, letters = cut_patch(render_sheet(only_o, random), 80, random)
    assert set(np.unique(letters)) == {0, 1 + LETTERS.index("o")}
    assert (letters[pixels < 130] > 0).mean() > 0.95


@pytest.mark.slow
def test_pretraining_gives_a_model_to_start_from(tmp_path):
    path, fonts = tmp_path / "letters.onnx", [str(face.path) for face in default_faces()[:2]]
    options = ["--set", "schedule.steps=3", "--set", "network.pretrained=false", "-o", str(path)]
    result = CliRunner().invoke(main, ["pretrain", *fonts, *options])
    assert result.exit_code == 0, result.output
    assert len(Model(path).classes) == 2
    config = load_model_config("patchnet", overrides={"network.start": str(path)})
    network = Network(config.network, config.view.size, {"label": 2})
    start_from(config.starts_from, network, [])
    stored = stored_weights(path.read_bytes())[1]
    assert torch.equal(network.trunk.body.conv1.weight, stored["trunk.body.conv1.weight"])


@pytest.fixture(scope="module")
def two_faces(rendered_pages, tmp_path_factory):
    """A calibrated model of two of the three faces, and the whole collection."""
    pages = split_collection(read_collection(rendered_pages), SplitConfig(validation=0), seed=0)
    first, second, _ = pages.classes
    tree = (Node("print", None, "Latn", "printed"), Node(first, "print"), Node(second, "print"))
    own = replace(pages.having(item for item in pages.items if item.label in (first, second)), taxonomy=tree)
    path = tmp_path_factory.mktemp("two") / "m.onnx"
    return train(own, probe_config(target_precision=0.6), path, folds=4, executor=Executor(1)).model, pages


def test_one_new_class_is_added_and_the_others_keep_their_answers_and_thresholds(two_faces, tmp_path):
    parent, pages = two_faces
    new = pages.classes[2]
    own = pages.having(item for item in pages.items if item.label == new)
    own = replace(own, taxonomy=(Node("print"), Node(new, "print")))
    child = train(
        own, config_from(parent, None, "sample", {}), tmp_path / "m.onnx", executor=Executor(1)
    ).model
    tests = pages.part("test").items
    answers = list(child.classify(item.ref for item in tests))
    assert [answer.label for answer in answers] == [item.label for item in tests]
    assert child.info.calibration.curves == parent.info.calibration.curves and child.rule.can_be_sure
    assert child.info.calibration.unproven == [new]  # nothing was held out to prove it on
    assert child.taxonomy[new] == Node(new, "print", "Latn", "printed")


def test_classes_that_are_dropped_are_named(two_faces, tmp_path):
    parent, pages = two_faces
    own = pages.having(item for item in pages.items if item.label != pages.classes[0])
    config = config_from(parent, None, "sample", {"probe.keep_classes": False})
    trained = train(own, config, tmp_path / "m.onnx", executor=Executor(1))
    assert trained.model.classes == pages.classes[1:]
    assert any(
        f"lacks these classes of the starting model: {pages.classes[0]}" in note for note in trained.notes
    )
