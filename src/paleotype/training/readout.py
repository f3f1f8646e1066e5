"""A last fit of the label head, in closed form: a ridge regression on the mean features of whole pages.

With a hundred books it holds better on the next one than a head that gradient descent has fitted.
"""

from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np
import torch
from torch import nn

from paleotype.collection.items import Item
from paleotype.networks.frozen import cut_frozen
from paleotype.networks.network import Network
from paleotype.progress import progress
from paleotype.training.augmentation import Augmenter
from paleotype.training.feeding import CoreThreads
from paleotype.training.job import Job, centres, representatives
from paleotype.training.machine import mixed_precision

MOST_PAGES = 2500
PLAIN, DISTORTED = 16, 4  # inputs of a page
DISTORTED_WEIGHT = 0.2  # beside the plain page
WITHIN_PAGE = 0.5  # the penalty on scores that differ from one input of a page to the next
NATS = 8.0  # brings targets of 0 and 1 to the scale of the head's scores
PAGES_AT_ONCE = 64

Page = tuple[int, torch.Tensor, torch.Tensor]  # its class, and the features of plain and distorted inputs


@torch.no_grad()
def refit_head(network: Network, job: Job, prior: torch.Tensor | None) -> None:
    """The weights are drawn towards `prior`: those of the model that this one started from, if any."""
    head, schedule = network.heads[0], job.config.schedule
    assert isinstance(head, nn.Linear)
    prior = torch.zeros_like(head.weight) if prior is None else prior.to(head.weight)
    weight, bias = fit_ridge(page_features(network, job), prior, schedule.ridge)
    head.weight.lerp_(weight, schedule.ridge_share)
    head.bias.lerp_(bias, schedule.ridge_share)


def fit_ridge(
    pages: Iterable[Page], prior: torch.Tensor, penalty: float
) -> tuple[torch.Tensor, torch.Tensor]:
    classes, width = prior.shape
    scatter = prior.new_zeros(width, width)
    means, labels = [], []
    remaining = iter(pages)
    while some := list(islice(remaining, PAGES_AT_ONCE)):
        means += [inputs.mean(0) for _, *both in some for inputs in both]
        labels += [label for label, *both in some for _ in both]
        offsets = torch.cat([(plain - plain.mean(0)) / len(plain) ** 0.5 for _, plain, _ in some])
        scatter.addmm_(offsets.T, offsets, alpha=WITHIN_PAGE)

    rows = torch.stack(means)
    weights = prior.new_tensor([1, DISTORTED_WEIGHT]).repeat(len(rows) // 2)
    targets = NATS * torch.eye(classes, device=prior.device)[labels]
    centre, usual = weights @ rows / weights.sum(), weights @ targets / weights.sum()
    rows -= centre
    scatter.addmm_(rows.T * weights, rows)
    unexplained = (rows.T * weights) @ (targets - usual) - scatter @ prior.T
    scatter.diagonal().add_(penalty * rows[::2].square().sum(1).mean() + 1e-6)
    weight = prior + torch.linalg.solve(scatter, unexplained).T
    return weight, usual - weight @ centre


def page_features(network: Network, job: Job) -> Iterator[Page]:
    size, device = job.config.view.size, next(network.parameters()).device
    augment = Augmenter(job.config.augmentation, size)
    front, rest = (nn.Identity(), network) if device.type == "cuda" else cut_frozen(network, size)

    @torch.no_grad()
    def read(number: int, item: Item) -> Page:
        inputs = job.prepared.inputs(item)
        plain = centres(inputs[:PLAIN], size)
        # One distortion for all, as a bad scan would give.
        distorted = np.array([augment(pixels, number) for pixels in inputs[-DISTORTED:]])
        pixels = torch.from_numpy(np.concatenate([plain, distorted])).to(device)
        with mixed_precision():
            features = rest.features(front(pixels)).float()
        return job.classes.index(item.label), features[: len(plain)], features[len(plain) :]

    items = representatives(job.train, MOST_PAGES)
    with CoreThreads() as threads:
        yield from progress(threads.map(read, count(), items), "fitting the head", len(items))
