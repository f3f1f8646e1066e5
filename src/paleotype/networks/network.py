"""The shape of every network: trunk, pooling, dense layers, and the layers of each head."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import nn

from paleotype.config.schema import NetworkConfig
from paleotype.errors import PaleotypeError
from paleotype.networks.trunks import Backbone, Branched, convnet, residual, unpadded

TRUNKS: dict[str, Callable[[NetworkConfig], nn.Module]] = {
    "convnet": convnet,
    "backbone": Backbone,
    "unpadded": unpadded,
    "residual": residual,
    "branched": Branched,
}
MEAN, SPREAD = 114.5, 57.6  # ImageNet's, in grey levels


class Intake(nn.Module):
    """Normalises 8-bit grey pixels, so that they stay small until they reach the network."""

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.unsqueeze(1).float() - MEAN) / SPREAD


class Network(nn.Module):
    """A trunk, its pooling, dense layers and a linear layer for each head."""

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
        """From grey levels (inputs, side, side) to each head's logits, then the embedding."""
        features, embedding = self.features_and_embedding(pixels)
        return *self.logits(features), embedding

    def features_and_embedding(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return what the heads read, and the mean and deviation of each of the trunk's channels."""
        maps = self.trunk(self.intake(pixels))
        mean = maps.mean((2, 3), keepdim=True, dtype=torch.float32)
        embedding = torch.cat([mean.flatten(1), (maps - mean).square().mean((2, 3)).sqrt()], dim=1)
        return self.dense(self.pooling(maps)), embedding

    def features(self, pixels: torch.Tensor) -> torch.Tensor:
        """What the heads read. Training needs no embedding."""
        return self.dense(self.pooling(self.trunk(self.intake(pixels))))

    def logits(self, features: torch.Tensor) -> list[torch.Tensor]:
        features = self.dropout(features)
        return [head(features) for head in self.heads]


def _head(width: int, tower: Sequence[int], classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for units in tower:
        layers += [nn.Linear(width, units, bias=False), nn.BatchNorm1d(units), nn.ReLU()]
        width = units
    return nn.Sequential(*layers, nn.Linear(width, classes)) if layers else nn.Linear(width, classes)


class Mean(nn.Module):
    """Global average pooling."""

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features.mean((2, 3))


class Covariance(nn.Module):
    """The square root of the channels' covariance: which strokes occur together, wherever they are.

    The root keeps the commonest strokes from drowning the rest. It comes from Newton-Schulz steps, as in
    Li, Xie, Wang and Gao (2018), which need only matrix products and so export to ONNX.
    """

    STEPS = 5
    GAIN = 45.0  # the root has unit length; this brings it to where a linear layer learns at the usual rate

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        places = features.flatten(2)
        places = places - places.mean(2, keepdim=True)
        # Scaled before the product, which would overflow in half precision.
        places = places / (places.float().square().sum((1, 2), keepdim=True) + 1e-6).sqrt().to(places.dtype)
        root = places @ places.mT
        half_more = 1.5 * torch.eye(root.shape[1], dtype=root.dtype, device=root.device)
        inverse = half_more - 0.5 * root
        root = root @ inverse
        for step in range(1, self.STEPS):
            correction = half_more - 0.5 * (inverse @ root)
            root = root @ correction
            if step < self.STEPS - 1:
                inverse = correction @ inverse
        rows, columns = np.triu_indices(features.shape[1])  # the other half repeats it
        half = torch.as_tensor(rows * features.shape[1] + columns).to(root.device, non_blocking=True)
        return root.flatten(1).index_select(1, half) * self.GAIN


POOLINGS: dict[str, Callable[[], nn.Module]] = {"mean": Mean, "covariance": Covariance, "flatten": nn.Flatten}
