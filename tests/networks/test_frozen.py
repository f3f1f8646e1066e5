import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from paleotype.config.schema import NetworkConfig
from paleotype.networks.frozen import cut_frozen
from paleotype.networks.network import Network
from paleotype.training.loaders import Feeder
from paleotype.training.samples import RECENT_BATCHES, batch_at

SIDE = 64
PIXELS = torch.randint(256, (6, SIDE, SIDE), dtype=torch.uint8, generator=torch.Generator().manual_seed(1))


def partly_frozen(backbone, frozen):
    torch.manual_seed(0)
    # With `start`, nothing is downloaded.
    config = NetworkConfig("backbone", backbone=backbone, start="elsewhere", frozen=frozen)
    network = Network(config, SIDE, {"label": 3})
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.weight.data, layer.bias.data, layer.running_mean, layer.running_var):
                values.uniform_(0.7, 1.3)
    return network


def gradients(network, features):
    network.zero_grad()
    network.scores(features)[0].square().sum().backward()
    return torch.cat([weight.grad.flatten() for weight in network.parameters() if weight.grad is not None])


@pytest.mark.parametrize("frozen", [0.13, 0.5, 0.8, 1])  # some end inside a block with a shortcut
@pytest.mark.parametrize("backbone", ["resnet10t", "test_efficientnet", "test_convnext", "test_nfnet"])
def test_the_two_parts_learn_as_the_whole_does(backbone, frozen):
    network = partly_frozen(backbone, frozen)
    front, rest = cut_frozen(network, SIDE)
    assert network.training and rest.training
    assert not any(weight.requires_grad for weight in front.parameters())
    assert frozen < 0.5 or any(isinstance(layer, nn.Conv2d) for layer in front.modules())
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in front.modules())
    whole = gradients(network, network.features(PIXELS))
    parts = gradients(network, rest.features(front(PIXELS)))
    assert (whole - parts).norm() < 0.02 * whole.norm()


class Counted:
    def __init__(self):
        self.made = []

    def __getitem__(self, number):
        self.made.append(number)
        return PIXELS[number].numpy(), np.float32(number)


@pytest.mark.parametrize("frozen", [0.8, 1])
def test_batches_come_in_order_and_a_kept_one_is_made_once(frozen):
    network, samples = partly_frozen("resnet10t", frozen).eval(), Counted()
    wanted = [[0, 1, 2], [3, 4, 5], [0, 1, 2]]
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with Feeder(network, SIDE) as feeder:
            batches = list(feeder.loader(samples, wanted, kept=2))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
    assert [numbers.tolist() for _, numbers in batches] == wanted
    assert sorted(samples.made) == list(range(6))
    for (maps, _), numbers in zip(batches, wanted, strict=True):
        expected = network.features(PIXELS[numbers])
        assert (feeder.learner.features(maps) - expected).norm() < 0.03 * expected.norm()


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_a_step_takes_the_next_batch_or_a_recent_one(step, passes):
    newest = step // passes
    assert batch_at(newest * passes, passes) == newest
    assert max(0, newest - RECENT_BATCHES + 1) <= batch_at(step, passes) <= newest
