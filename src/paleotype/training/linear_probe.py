"""A ridge regression from the mean features of whole pages to their classes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count, islice

import numpy as np
import torch
from torch import nn

from paleotype.console import progress
from paleotype.data.collection import Item
from paleotype.networks.frozen import cut_frozen
from paleotype.networks.network import Network
from paleotype.training.augmentation import Augmenter
from paleotype.training.job import TrainingJob, centres, representatives
from paleotype.training.loaders import CoreThreads
from paleotype.training.machine import mixed_precision

DISTORTED_WEIGHT = 0.2  # beside the plain page
WITHIN_PAGE = 0.5  # the penalty on scores that differ from one input of a page to the next
NATS = 8.0  # brings targets of 0 and 1 to the scale of the head's scores
PAGES_AT_ONCE = 64

Page = tuple[int, torch.Tensor, torch.Tensor]  # its class, and the features of plain and distorted inputs
MOST_PAGES = 2500
PLAIN, DISTORTED = 16, 4  # inputs of a page
TRUST = (1, 10, 100, 1000, 10_000)  # in a starting model's head, as multiples of the penalty


class Ridge:
    """The weights are drawn towards `prior`: (classes, features)."""

    def __init__(self, pages: Iterable[Page], prior: torch.Tensor) -> None:
        classes, width = prior.shape
        self.prior, self.scatter = prior, prior.new_zeros(width, width)
        means, labels = [], []
        remaining = iter(pages)
        while some := list(islice(remaining, PAGES_AT_ONCE)):
            means += [inputs.mean(0) for _, *both in some for inputs in both]
            labels += [label for label, *both in some for _ in both]
            offsets = torch.cat([(plain - plain.mean(0)) / len(plain) ** 0.5 for _, plain, _ in some])
            self.scatter.addmm_(offsets.T, offsets, alpha=WITHIN_PAGE)

        # Two rows a page: plain, then distorted.
        rows, targets = torch.stack(means), NATS * torch.eye(classes, device=prior.device)[labels]
        self.weights = prior.new_tensor([1, DISTORTED_WEIGHT]).repeat(len(rows) // 2)
        self.centre, self.usual = (self.weights @ each / self.weights.sum() for each in (rows, targets))
        self.rows, self.targets = rows - self.centre, targets - self.usual
        self.scatter.addmm_(self.rows.T * self.weights, self.rows)

    def fit(self, penalty: float) -> tuple[torch.Tensor, torch.Tensor]:
        """The weights and the biases."""
        unexplained = (self.rows.T * self.weights) @ self.targets - self.scatter @ self.prior.T
        weight = self.prior + self._solve(penalty, unexplained).T
        return weight, self.usual - weight @ self.centre

    def error_on_unseen(self, penalty: float, books: Sequence[str]) -> float:
        """The squared error on each page's book with that book left out, which needs no second fit."""
        residuals = self.targets - self.rows @ self.fit(penalty)[0].T
        leverage = (self.rows @ self._solve(penalty, self.rows.T) + 1 / self.weights.sum()) * self.weights
        remainder = torch.eye(len(leverage), device=leverage.device) - leverage
        names, total = np.repeat(books, 2), 0.0
        for book in sorted(set(books)):
            own = np.flatnonzero(names == book)
            errors = torch.linalg.solve(remainder[own][:, own], residuals[own])
            total += float(self.weights[own] @ errors.square().sum(1)) / len(own)
        return total

    def _solve(self, penalty: float, wanted: torch.Tensor) -> torch.Tensor:
        penalised = self.scatter.clone()
        penalised.diagonal().add_(penalty * self.rows[::2].square().sum(1).mean() + 1e-6)
        return torch.linalg.solve(penalised, wanted)


@torch.no_grad()
def refit_head(network: Network, job: TrainingJob, prior: torch.Tensor | None) -> None:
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


def page_features(network: Network, job: TrainingJob, items: Sequence[Item]) -> Iterator[Page]:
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
