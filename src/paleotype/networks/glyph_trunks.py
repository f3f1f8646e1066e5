"""Small trunks for single glyphs."""

from collections.abc import Sequence

import torch
from torch import nn

from paleotype.config.schema import NetworkConfig


def unpadded(config: NetworkConfig) -> nn.Module:
    """Blocks of unpadded convolutions, the first with batch norm; max pooling and dropout between them."""
    layers: list[nn.Module] = []
    channels = 1
    for block in config.blocks:
        layers += [nn.MaxPool2d(2), nn.Dropout(config.block_dropout)] if layers else []
        for place, filters in enumerate(block):
            layers += [nn.Conv2d(channels, filters, 3), nn.ReLU(inplace=True)]
            layers += [nn.BatchNorm2d(filters)] if place == 0 else []
            channels = filters
    return nn.Sequential(*layers)


def residual(config: NetworkConfig) -> nn.Module:
    return _blocks(1, config.blocks)


class Branched(nn.Module):
    """Branches side by side, whose channels are joined and go through the common blocks."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.branches = nn.ModuleList(_blocks(1, blocks) for blocks in config.branches)
        self.common = _blocks(
            sum(blocks[-1][-1] if blocks else 1 for blocks in config.branches), config.blocks
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.common(torch.cat([branch(images) for branch in self.branches], dim=1))


class Block(nn.Module):
    """Halves the map with its first convolution, and adds what the others make of that."""

    def __init__(self, channels: int, filters: Sequence[int]) -> None:
        super().__init__()
        self.first = _convolution(channels, filters[0], 5 if channels == 1 else 3, stride=2)
        self.rest = nn.Sequential(*map(_convolution, filters, filters[1:]))
        self.adds = len(filters) > 1 and filters[0] == filters[-1]

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        maps = self.first(maps)
        return maps + self.rest(maps) if self.adds else self.rest(maps)


def _blocks(channels: int, blocks: Sequence[Sequence[int]]) -> nn.Module:
    return nn.Sequential(*map(Block, [channels, *(block[-1] for block in blocks)], blocks))


def _convolution(channels: int, filters: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(channels, filters, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(filters), nn.ReLU(inplace=True))
