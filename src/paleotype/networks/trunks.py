"""Trunks turn an image into a map of features."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from paleotype.config.schema import NetworkConfig
from paleotype.errors import PaleotypeError


def convnet(config: NetworkConfig) -> nn.Module:
    """Blocks of 3×3 convolutions with batch norm, each block ending in max pooling."""
    layers: list[nn.Module] = []
    channels = 1
    for block in config.blocks:
        for filters in block:
            convolution = nn.Conv2d(channels, filters, 3, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(filters), nn.ReLU(inplace=True)]
            channels = filters
        layers.append(nn.MaxPool2d(2, ceil_mode=True))
    return nn.Sequential(*layers)


class Backbone(nn.Module):
    """A convolutional network from timm, whole or cut after some of its stages."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.body = _create(config)
        self.last_stage = None if config.stages is None else config.stages - 1
        if self.last_stage is not None:
            try:
                self.body.prune_intermediate_layers([self.last_stage], prune_norm=True)
            except (AssertionError, AttributeError):
                raise PaleotypeError(
                    f"{config.backbone} cannot be cut after {config.stages} stages. Change network.stages."
                ) from None
        layers = [layer for layer in self.body.modules() if list(layer.parameters(recurse=False))]
        # Random weights are not worth keeping, so nothing is frozen without pretraining.
        frozen = layers[: round(config.frozen * len(layers))] if config.pretrained else []
        for layer in frozen:
            layer.requires_grad_(False)
        for layer in layers[len(frozen) :]:
            if type(layer) is nn.Conv2d and layer.groups > 1:
                layer.__class__ = _Depthwise

    def train(self, mode: bool = True) -> "Backbone":
        super().train(mode)
        for block in self.body.modules():
            if {weight.requires_grad for weight in block.parameters()} == {False}:
                block.eval()  # or batch norm's statistics would go on changing, and paths be dropped
        return self

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        if self.last_stage is None:
            return self.body.forward_features(images)
        return self.body.forward_intermediates(
            images, indices=[self.last_stage], stop_early=True, intermediates_only=True
        )[0]


class _Depthwise(nn.Conv2d):
    """Learns in full precision on a processor, whose bfloat16 gradient for it is several times slower."""

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(maps)
        with torch.autocast("cpu", enabled=False):
            return super().forward(maps.float()).to(maps.dtype)


def _create(config: NetworkConfig) -> Any:
    import timm  # takes seconds, and convnets do not need it

    if not timm.is_model(config.backbone):
        raise PaleotypeError(f"timm has no model `{config.backbone}`. Change network.backbone.")
    if config.weights and not Path(config.weights).is_file():
        raise PaleotypeError(f"network.weights names {config.weights}, which does not exist.")
    try:
        return timm.create_model(
            config.backbone,
            pretrained=config.pretrained and not config.start,
            pretrained_cfg_overlay={"file": config.weights} if config.weights else None,
            in_chans=1,
            num_classes=0,
        )
    except Exception as error:  # the hub, its HTTP client and the file loaders share no base class
        failure = f"read from {config.weights}" if config.weights else "downloaded"
        raise PaleotypeError(
            f"The weights of {config.backbone} could not be {failure} ({type(error).__name__}). Set "
            f"network.weights=FILE to model.safetensors from huggingface.co/timm/{config.backbone}, "
            "or network.pretrained=false to train without."
        ) from error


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
    """Build a trunk of residual blocks."""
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
