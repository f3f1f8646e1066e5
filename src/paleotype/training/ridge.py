"""Weighted ridge regression, drawn towards a prior, with each book's error when it is left out."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import torch

GROUPS_AT_ONCE = 128


class Ridge:
    """The least-squares problem of `targets` from `rows`. Its weights are drawn towards `prior`, or zero."""

    def __init__(
        self,
        rows: torch.Tensor,
        targets: torch.Tensor,
        weights: torch.Tensor,
        prior: torch.Tensor | None = None,
    ) -> None:
        self.weights = weights
        self.prior = rows.new_zeros(targets.shape[1], rows.shape[1]) if prior is None else prior
        self.centre, self.usual = (weights @ each / weights.sum() for each in (rows, targets))
        self.rows, self.targets = rows - self.centre, targets - self.usual
        self.scatter = (self.rows.T * weights) @ self.rows
        self.variance = self.scatter.trace() / weights.sum()  # the unit of the penalty

    def penalise_variation(self, groups: Iterable[tuple[torch.Tensor, float]]) -> None:
        """Add, for each group of offsets and its weight, a penalty on the outputs that the offsets give."""
        remaining = iter(groups)
        while some := list(islice(remaining, GROUPS_AT_ONCE)):
            offsets = torch.cat([group.float() * weight**0.5 for group, weight in some])
            self.scatter.addmm_(offsets.T, offsets)

    def fit(self, penalty: float) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the weights and the biases."""
        unexplained = (self.rows.T * self.weights) @ self.targets - self.scatter @ self.prior.T
        weight = self.prior + self._solve(penalty, unexplained).T
        return weight, self.usual - weight @ self.centre

    def error_on_unseen(self, penalty: float, books: Sequence[str]) -> float:
        """Return the squared error on each row with its book left out, which needs no second fit."""
        residuals = self.targets - self.rows @ self.fit(penalty)[0].T
        leverage = (self.rows @ self._solve(penalty, self.rows.T) + 1 / self.weights.sum()) * self.weights
        remainder = torch.eye(len(leverage)) - leverage
        names, total = np.array(books), 0.0
        for book in sorted(set(books)):
            own = np.flatnonzero(names == book)
            errors = torch.linalg.solve(remainder[own][:, own], residuals[own])
            total += float(self.weights[own] @ errors.square().sum(1) / self.weights[own].sum())
        return total

    def _solve(self, penalty: float, wanted: torch.Tensor) -> torch.Tensor:
        penalised = self.scatter.clone()
        penalised.diagonal().add_(penalty * self.variance + 1e-6)
        return torch.linalg.solve(penalised, wanted)
