from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

from paleotype.config.loading import load_model_config
from paleotype.config.schema import PROFILES
from paleotype.data.cache import prepare
from paleotype.data.reading import read_collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.targets import heads_for, with_targets
from paleotype.files import project_template
from paleotype.inference.predictor import Model
from paleotype.networks.network import Covariance, Network
from paleotype.parallel import Executor
from paleotype.training.export import export, rebuild
from paleotype.training.job import TrainingJob, centres
from paleotype.training.lightning import fit_network

NAMES = sorted(path.stem for path in (project_template() / "configs" / "models").glob("*.yaml"))
CONFIGS = [name for name in NAMES if not load_model_config(name).classifier]  # test_lpq has the others
# An export takes seconds, so a config whose kind of network is tested quickly elsewhere counts as slow.
COVERED = (
    "pagenet",
    "vgg",
    "branched",
    "strokes",
    "strokes-resnet",
    "library",
    "efficientnet-patches",
    "vgg-patches",
)
CASES = [
    pytest.param(name, profile, marks=[pytest.mark.slow] * (profile == "full" or name in COVERED))
    for name in CONFIGS
    for profile in ("quick", "full")
    if profile == "quick" or load_model_config(name).network != load_model_config(name, "full").network
]
ONE_STEP = {"network.pretrained": False, "schedule": {"steps": 1, "batch_size": 4}}


@pytest.mark.parametrize(("name", "profile"), CASES)
def test_every_config_trains_a_step_exports_faithfully_and_is_rebuilt(
    name, profile, rendered_pages, tmp_path, monkeypatch
):
    config = load_model_config(name, profile, ONE_STEP)
    collection = read_collection(rendered_pages)
    collection = collection.having(
        replace(item, columns=dict.fromkeys(config.heads, item.label)) for item in collection.items[::5]
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / "strokes.csv").write_text(f"class,o,x\n{collection.classes[0]},1,0\n")
    prepared = prepare(collection, config.view, Executor(1))
    heads = heads_for(config, collection.classes, collection.items)
    torch.manual_seed(config.seed)
    untrained = Network(config.network, config.view.size, {head.name: len(head.classes) for head in heads})

    job = TrainingJob(config, heads, prepared, with_targets(collection.items, heads), [], tmp_path)
    network = fit_network(job, lambda _: None).network
    assert not torch.equal(next(network.trunk.parameters()), next(untrained.trunk.parameters()))

    content = export(network, config, heads)
    pixels = centres(np.array([prepared.inputs(item)[0] for item in collection.items[:3]]), config.view.size)
    rebuilt = rebuild(content)
    with torch.no_grad():
        expected, again = network(torch.from_numpy(pixels)), rebuilt(torch.from_numpy(pixels))
    for ours, exported, theirs in zip(expected, Model(content, 1).run(pixels).values(), again, strict=True):
        np.testing.assert_allclose(exported, ours, atol=1e-4, rtol=1e-3)
        np.testing.assert_allclose(theirs, ours, atol=1e-6)
    onnx.checker.check_model(content)
    assert b"site-packages" not in content


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("name", [name for name in CONFIGS if load_model_config(name).trainer == "lightning"])
def test_every_config_has_every_profile(name, profile):
    steps = {other: load_model_config(name, other).schedule.steps for other in PROFILES}
    assert steps["full"] > steps["quick"] > steps["sample"]
    assert load_model_config(name, profile).profile == profile


def test_missing_pretrained_weights_stop_with_both_remedies():
    config = load_model_config("pagenet", overrides={"network.backbone": "resnet10t.c3_in1k"})
    with pytest.raises(PaleotypeError, match=r"network.weights=FILE.*network.pretrained=false"):
        Network(config.network, 64, {"label": 2})


def test_weights_come_from_a_local_file_and_frozen_layers_stay_as_they_are(tmp_path):
    import timm
    from safetensors.torch import save_file

    donor = timm.create_model("efficientnet_b0", pretrained=False)
    save_file(donor.state_dict(), tmp_path / "model.safetensors")
    config = load_model_config(
        "efficientnet", overrides={"network.weights": str(tmp_path / "model.safetensors")}
    )
    network = Network(config.network, 64, {"label": 2})
    network(torch.randint(255, (2, 64, 64)))[0].sum().backward()
    body = network.trunk.body
    assert torch.equal(body.conv_head.weight, donor.conv_head.weight)
    assert torch.equal(body.bn1.running_mean, donor.bn1.running_mean) and body.conv_stem.weight.grad is None
    assert body.conv_head.weight.grad is not None


def test_covariance_pooling_is_the_matrix_square_root():
    features = torch.randn(2, 4, 9, 9, generator=torch.Generator().manual_seed(0))
    rows, columns = torch.triu_indices(4, 4)
    root = torch.zeros(2, 4, 4)
    root[:, rows, columns] = root[:, columns, rows] = Covariance()(features) / Covariance.GAIN
    for one, maps in zip(root, features, strict=True):
        covariance = torch.cov(maps.flatten(1))
        torch.testing.assert_close(one @ one, covariance / covariance.trace(), atol=1e-3, rtol=0)
