"""The shape of every network: trunk, pooling, dense layers, and one linear layer for each head."""

from collections.abc import Callable, Mapping

import torch
from torch import nn

from paleotype.config.schema import NetworkConfig
from paleotype.networks.pooling import POOLINGS
from paleotype.networks.trunks import Backbone, convnet

TRUNKS: dict[str, Callable[[NetworkConfig], nn.Module]] = {"convnet": convnet, "backbone": Backbone}
MEAN, SPREAD = 114.5, 57.6  # ImageNet's, in grey levels


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, side: int, heads: Mapping[str, int]) -> None:
        super().__init__()
        self.trunk = TRUNKS[config.name](config)
        self.pooling = POOLINGS[config.pooling]()
        with torch.no_grad():
            width = self.pooling(self.trunk.eval()(torch.zeros(1, 1, side, side))).shape[1]
        layers: list[nn.Module] = []
        for units in config.dense:
            layers += [nn.Dropout(config.dropout)] if layers else []
            layers += [nn.Linear(width, units), nn.ReLU()]
            layers += [nn.BatchNorm1d(units)] if config.dense_batch_norm else []
            width = units
        self.dense = nn.Sequential(*layers)
        self.dropout = nn.Dropout(config.dropout)
        self.heads = nn.ModuleList(nn.Linear(width, classes) for classes in heads.values())
        self.train()

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """From grey levels (inputs, side, side) to each head's raw scores, then the embedding."""
        features, embedding = self.describe(pixels)
        features = self.dropout(features)
        return *(head(features) for head in self.heads), embedding

    def describe(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """What the heads read, and a shorter summary of the trunk's channels: their means and deviations."""
        maps = self.trunk((pixels.unsqueeze(1).float() - MEAN) / SPREAD)
        mean = maps.mean((2, 3), keepdim=True)
        embedding = torch.cat([mean.flatten(1), (maps - mean).square().mean((2, 3)).sqrt()], dim=1)
        return self.dense(self.pooling(maps)), embedding
