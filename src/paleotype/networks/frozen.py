"""Cutting a network in two where learning begins, so that the frozen front can run by faster means."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import pairwise, takewhile
from typing import NamedTuple, TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from paleotype.networks.network import Network

ModuleT = TypeVar("ModuleT", bound=nn.Module)


class Call(NamedTuple):
    layer: nn.Module
    given: torch.Tensor
    result: torch.Tensor


@torch.no_grad()
def cut_frozen(network: Network, side: int) -> tuple[nn.Module, Network]:
    """The front, and the rest, which takes the front's output for pixels and shares `network`'s weights.

    A backbone's `forward` may do anything between its layers, so each cut is tried on a probe.
    """
    training = network.training
    network.eval()
    probe = torch.randint(256, (1, side, side), generator=torch.Generator().manual_seed(0))
    expected = network.features(probe)
    parts = (network.intake, network.trunk, network.pooling)
    calls = _calls(network, probe, (layer for part in parts for layer in _frozen_layers(part)))
    joined = takewhile(lambda pair: pair[0].result is pair[1].given, pairwise(calls))
    chain = [network.intake, *(later.layer for _, later in joined)]
    for length in range(len(chain), 0, -1):  # the intake alone always passes
        front = nn.Sequential(*chain[:length])
        rest = _replacing(network, dict.fromkeys(front, nn.Identity()))
        if _gives(expected, front, rest, probe):
            break
    fastest = _folded(front, probe)
    if not _gives(expected, fastest, rest, probe):
        fastest = _replacing(front, {})
    network.train(training)
    return fastest, rest.train(training)


def _frozen_layers(module: nn.Module) -> Iterator[nn.Module]:
    """The largest that have nothing to learn."""
    learns = any(weight.requires_grad for weight in module.parameters())
    if learns or isinstance(module, nn.ModuleList):
        for child in module.children():
            yield from _frozen_layers(child)
    else:
        yield module


def _calls(module: nn.Module, probe: torch.Tensor, layers: Iterable[nn.Module]) -> list[Call]:
    calls: list[Call] = []
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(
                layer.register_forward_hook(
                    lambda own, given, result: calls.append(Call(own, given[0], result))
                )
            )
        module(probe)
    return calls


def _folded(front: nn.Module, probe: torch.Tensor) -> nn.Module:
    """With each batch norm worked into the convolution before it."""
    layers = (layer for layer in front.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d))
    changes: dict[nn.Module, nn.Module] = {}
    for (before, _, result), (after, given, _) in pairwise(_calls(front, probe, layers)):
        if isinstance(before, nn.Conv2d) and isinstance(after, nn.BatchNorm2d) and result is given:
            changes[before] = fuse_conv_bn_eval(before, after)
            changes[after] = getattr(after, "act", nn.Identity())  # timm keeps the activation in the norm
    return _replacing(front, changes)


def _replacing(module: ModuleT, changes: dict[nn.Module, nn.Module]) -> ModuleT:
    """A copy with some layers exchanged. The others keep the very same weights."""
    shared = {id(tensor): tensor for tensor in (*module.parameters(), *module.buffers())}
    return copy.deepcopy(module, shared | {id(old): new for old, new in changes.items()})


def _gives(expected: torch.Tensor, front: nn.Module, rest: Network, probe: torch.Tensor) -> bool:
    try:
        found = rest.features(front(probe))
    except Exception:  # whatever a backbone raises when a layer is gone or a shape is wrong
        return False
    return found.shape == expected.shape and bool((found - expected).norm() <= 1e-3 * expected.norm())
