"""A second fit of the label head, in closed form, on whole pages.

Gradient descent fits the head to single inputs, but a page is judged by their mean. A ridge regression on
those means is better at that, while the first fit is better at single inputs; the head becomes their mean.
"""

from collections.abc import Sequence

import numpy as np
import torch

from paleotype.collection.items import Item
from paleotype.collection.prepared import Prepared
from paleotype.config.schema import ModelConfig
from paleotype.networks.network import Network
from paleotype.progress import progress
from paleotype.training.augmentation import Augmenter
from paleotype.training.job import centres, representatives

MOST_PAGES = 2500  # the regression's cost grows with their cube
INPUTS = 4  # to a mean
NATS = 8.0  # brings targets of 0 and 1 to the scale of the head's scores


@torch.no_grad()
def refit_head(
    network: Network, items: Sequence[Item], prepared: Prepared, classes: list[str], config: ModelConfig
) -> None:
    head = network.heads[0]
    assert isinstance(head, torch.nn.Linear)
    augment = Augmenter(config.augmentation, config.view.size)
    means, labels = [], []
    for number, item in enumerate(progress(representatives(items, MOST_PAGES), "fitting the head")):
        inputs = prepared.inputs(item)
        plain = centres(inputs[:INPUTS], config.view.size)
        # One distortion for all, as a bad scan would give.
        distorted = np.array([augment(pixels, number) for pixels in inputs[-INPUTS:]])
        features, _ = network.describe(
            torch.from_numpy(np.concatenate([plain, distorted])).to(head.weight.device)
        )
        means += [half.float().mean(0) for half in features.chunk(2)]
        labels += [classes.index(item.label)] * 2

    with torch.autocast(head.weight.device.type, enabled=False):
        pages = torch.stack(means)
        targets = NATS * torch.eye(len(classes), device=pages.device)[labels]
        centre = pages.mean(0)
        pages -= centre
        gram = pages @ pages.T
        gram.diagonal().add_(config.schedule.ridge * gram.diagonal().mean() + 1e-6)
        weight = torch.linalg.solve(gram, targets - targets.mean(0)).T @ pages
        head.weight.lerp_(weight, 0.5)
        head.bias.lerp_(targets.mean(0) - weight @ centre, 0.5)
