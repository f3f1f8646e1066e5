"""The shape of every network: trunk, pooling, dense layers, and the layers of each head."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import nn

from paleotype.config.schema import NetworkConfig
from paleotype.errors import PaleotypeError
from paleotype.networks.glyph_trunks import Branched, residual, unpadded
from paleotype.networks.pooling import POOLINGS
from paleotype.networks.trunks import Backbone, convnet

TRUNKS: dict[str, Callable[[NetworkConfig], nn.Module]] = {
    "convnet": convnet,
    "backbone": Backbone,
    "unpadded": unpadded,
    "residual": residual,
    "branched": Branched,
}
MEAN, SPREAD = 114.5, 57.6  # ImageNet's, in grey levels


class Intake(nn.Module):
    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.unsqueeze(1).float() - MEAN) / SPREAD


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, side: int, heads: Mapping[str, int]) -> None:
        super().__init__()
        self.intake = Intake()
        self.trunk = TRUNKS[config.name](config)
        self.pooling = POOLINGS[config.pooling]()
        try:
            with torch.no_grad():
                width = self.pooling(self.trunk.eval()(torch.zeros(1, 1, side, side))).shape[1]
        except RuntimeError as error:
            raise PaleotypeError(
                f"The network does not fit inputs of {side} pixels. Raise view.size."
            ) from error
        layers: list[nn.Module] = []
        for units in config.dense:
            layers += [nn.Dropout(config.dropout)] if layers else []
            layers += [nn.Linear(width, units), nn.ReLU()]
            layers += [nn.BatchNorm1d(units)] if config.dense_batch_norm else []
            width = units
        self.dense = nn.Sequential(*layers)
        self.dropout = nn.Dropout(config.dropout)
        self.heads = nn.ModuleList(_head(width, config.towers.get(name, ()), heads[name]) for name in heads)
        self.train()

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """From grey levels (inputs, side, side) to each head's raw scores, then the embedding."""
        maps = self.trunk(self.intake(pixels))
        mean = maps.mean((2, 3), keepdim=True)
        embedding = torch.cat([mean.flatten(1), (maps - mean).square().mean((2, 3)).sqrt()], dim=1)
        return *self.scores(self.dense(self.pooling(maps))), embedding

    def features(self, pixels: torch.Tensor) -> torch.Tensor:
        """What the heads read. Training needs no embedding."""
        return self.dense(self.pooling(self.trunk(self.intake(pixels))))

    def scores(self, features: torch.Tensor) -> list[torch.Tensor]:
        features = self.dropout(features)
        return [head(features) for head in self.heads]


def _head(width: int, tower: Sequence[int], classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for units in tower:
        layers += [nn.Linear(width, units, bias=False), nn.BatchNorm1d(units), nn.ReLU()]
        width = units
    return nn.Sequential(*layers, nn.Linear(width, classes)) if layers else nn.Linear(width, classes)
