"""Poolings turn a map of features into one vector."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn


class Mean(nn.Module):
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
