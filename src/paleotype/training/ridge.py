"""A ridge regression from the mean features of whole pages to their classes."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import torch

DISTORTED_WEIGHT = 0.2  # beside the plain page
WITHIN_PAGE = 0.5  # the penalty on scores that differ from one input of a page to the next
NATS = 8.0  # brings targets of 0 and 1 to the scale of the head's scores
PAGES_AT_ONCE = 64

Page = tuple[int, torch.Tensor, torch.Tensor]  # its class, and the features of plain and distorted inputs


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
