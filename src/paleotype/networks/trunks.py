"""Trunks turn an image into a map of features."""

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
