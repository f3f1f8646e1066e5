"""From `params.yaml` to each model's plan."""

import shutil
from pathlib import Path

import pytest

from paleotype.config.loading import read_yaml
from paleotype.errors import PaleotypeError
from paleotype.files import project_template
from paleotype.pipeline import stages
from paleotype.pipeline.params import configure, planned_config, starting_weights
from paleotype.pipeline.paths import PARAMS, VERSION, files_of
from support.projects import editing


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(project_template() / "configs", tmp_path / "configs")
    shutil.copy(project_template() / PARAMS, tmp_path)
    monkeypatch.chdir(tmp_path)
    with editing(PARAMS) as params:
        params |= {"models": ["patchnet", "vgg"], "strength": "auto", "overrides": {}}
        params["sweep"] = {"models": ["patchnet"], "trials": 3, "space": "configs/sweeps/strength.yaml"}


def test_a_models_own_value_wins_over_the_common_one_unless_it_is_auto():
    with editing(PARAMS) as params:
        params |= {"strength": 0.2, "seed": 7, "profile": "full"}
        params["overrides"] = {
            "patchnet": {"augmentation": {"strength": "auto"}},
            "vgg": {"augmentation.strength": 0.9},
        }
    assert "leaves out augmentation.strength" in "".join(configure())
    patchnet, vgg = (planned_config(model, {}) for model in ("patchnet", "vgg"))
    assert (patchnet.augmentation.strength, vgg.augmentation.strength) == (0.2, 0.9)
    assert (vgg.name, vgg.seed, vgg.profile) == ("vgg", 7, "full")
    assert read_yaml(files_of("patchnet").sweep) == {}


def test_only_the_auto_keys_of_the_named_models_are_searched():
    with editing(PARAMS) as params:
        params["sweep"]["space"] = "configs/sweeps/probe.yaml"
        params["overrides"] = {model: {"probe": {"penalty": "auto"}} for model in params["models"]}
    list(configure())
    assert list(read_yaml(files_of("patchnet").sweep)["space"]) == ["probe.penalty"]
    assert "Skipped" in "".join(stages.sweep("vgg"))
    assert read_yaml(files_of("vgg").winner) == {}


@pytest.mark.parametrize("key", ["start", "weights"])
def test_other_starting_weights_change_what_dvc_watches_for_that_model_alone(key):
    with editing(PARAMS) as params:
        params["models"], params["sweep"]["models"] = ["efficientnet", "vgg"], ["efficientnet"]
        params["overrides"] = {"efficientnet": {"network": {key: "mine"}}}
    own, other = files_of("efficientnet"), files_of("vgg")
    seen = []
    for content in (b"first", b"second"):
        Path("mine").write_bytes(content)
        list(configure())
        seen.append(
            [starting_weights(), *(path.read_text() for path in (own.config, own.sweep, other.config))]
        )
    assert [before != after for before, after in zip(*seen, strict=True)] == [True, True, True, False]


def test_every_stage_depends_on_paleotypes_version():
    pipeline = read_yaml(project_template() / "dvc.yaml")["stages"]
    assert {str(VERSION.as_posix()): {"persist": True}} in pipeline.pop("ingest")["outs"]
    assert all(VERSION.as_posix() in stage.get("do", stage)["deps"] for stage in pipeline.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strenght": 0.1}, "Did you mean `strength`"),
        ({"models": ["patchnt"]}, "Did you mean `patchnet`"),
        ({"overrides": {"vg": {}}}, "Did you mean `vgg`"),
        ({"overrides": {"vgg": {"schedule": {"step": 1}}}}, "Did you mean `schedule.steps`"),
        ({"folds": 5, "split": {"by": "page"}}, "holds out whole books"),
        (
            {"overrides": {"patchnet": {"network": {"start": None, "weights": "lost.pt"}}}},
            "lost.pt, which does not exist",
        ),
        ({"overrides": {"patchnet": {"schedule": {"steps": 9}}}}, "no effect on patchnet"),
        ({"strength": 2}, "cannot be 2"),
        ({"models": ["configs/models/vgg.yaml"]}, "name it without its suffix"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(change, message):
    with editing(PARAMS) as params:
        params |= change
    with pytest.raises(PaleotypeError, match=message):
        list(configure())
