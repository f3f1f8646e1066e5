"""A last fit of the label head, in closed form: a ridge regression on the mean features of whole pages.

With a hundred books it holds better on the next one than a head that gradient descent has fitted.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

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
from paleotype.training.ridge import Page, Ridge

MOST_PAGES = 2500
PLAIN, DISTORTED = 16, 4  # inputs of a page
TRUST = (1, 10, 100, 1000, 10_000)  # in a starting model's head, as multiples of the penalty


@torch.no_grad()
def refit_head(network: Network, job: Job, prior: torch.Tensor | None) -> None:
    """`prior` has the weights of the model that this one started from, with zeros for new classes."""
    head, schedule = network.heads[0], job.config.schedule
    assert isinstance(head, nn.Linear)
    prior = torch.zeros_like(head.weight) if prior is None else prior.to(head.weight)
    items = representatives(job.train, MOST_PAGES)
    ridge, penalty = Ridge(page_features(network, job, items), prior), schedule.ridge
    books = [item.group for item in items]
    # A head that knows every class may know them better than these few books can teach.
    if prior.any(dim=1).all() and len(set(books)) > 1:
        error = partial(ridge.error_on_unseen, books=books)
        penalty = min((penalty * trust for trust in TRUST), key=error)
    weight, bias = ridge.fit(penalty)
    head.weight.lerp_(weight, schedule.ridge_share)
    head.bias.lerp_(bias, schedule.ridge_share)


def page_features(network: Network, job: Job, items: Sequence[Item]) -> Iterator[Page]:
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

    with CoreThreads() as threads:
        yield from progress(threads.map(read, count(), items), "fitting the head", len(items))
