"""Weighted ridge regression that can go on from an earlier fit, and gives each left-out book's error."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

GROUPS_AT_ONCE = 128
STORED_NAMES = ("probe.factor", "probe.centre", "probe.weight")  # in a model file

Solution = tuple[torch.Tensor, torch.Tensor]  # weights (outputs, features) and biases


@dataclass(frozen=True)
class Summary:
    """All that a later fit needs of this one's rows, so that it can add to them without having them."""

    scatter: torch.Tensor  # with the penalty
    centre: torch.Tensor
    weight: torch.Tensor  # of all the rows

    def stored(self) -> dict[str, torch.Tensor]:
        """Return it for a model file. A Cholesky factor stays positive definite in half precision."""
        factor = torch.linalg.cholesky(self.scatter.double())[*torch.tril_indices(*self.scatter.shape)]
        return dict(zip(STORED_NAMES, (factor.half(), self.centre, self.weight[None]), strict=True))

    @classmethod
    def of_stored(cls, weights: Mapping[str, torch.Tensor]) -> "Summary":
        """Undo `stored`."""
        triangle, centre, weight = (weights[name] for name in STORED_NAMES)
        factor = torch.zeros(len(centre), len(centre))
        factor[*torch.tril_indices(*factor.shape)] = triangle.float()
        return cls(factor @ factor.T, centre, weight[0])


class Ridge:
    """The least-squares problem of `targets` from `rows`. Its weights are drawn towards `prior`, or zero.

    With `earlier`, the summary of the fit that gave `prior`, the solution is that of both fits' rows.
    A penalty of 1 is the variance of the rows, at the `page_weight` of a typical page.
    """

    def __init__(
        self,
        rows: torch.Tensor,
        targets: torch.Tensor,
        weights: torch.Tensor,
        prior: Solution | None = None,
        earlier: Summary | None = None,
        page_weight: float = 1.0,
    ) -> None:
        self.prior = prior[0] if prior else rows.new_zeros(targets.shape[1], rows.shape[1])
        self.earlier = earlier
        if prior and earlier:  # its rows' mean stands for them, and their scatter for the penalty
            rows = torch.vstack([rows, earlier.centre])
            targets = torch.vstack([targets, prior[0] @ earlier.centre + prior[1]])
            weights = torch.hstack([weights, earlier.weight])
        self.weights = weights
        self.centre, self.usual = (weights @ each / weights.sum() for each in (rows, targets))
        self.rows, self.targets = rows - self.centre, targets - self.usual
        self.scatter = (self.rows.T * weights) @ self.rows
        self._penalty_unit = self.scatter.trace() / weights.sum() * page_weight

    def penalise_variation(self, groups: Iterable[tuple[torch.Tensor, float]]) -> None:
        """Add, for each group of offsets and its weight, a penalty on the outputs that the offsets give."""
        remaining = iter(groups)
        while some := list(islice(remaining, GROUPS_AT_ONCE)):
            offsets = torch.cat([group.float() * weight**0.5 for group, weight in some])
            self.scatter.addmm_(offsets.T, offsets)

    def fit(self, penalty: float) -> Solution:
        """Solve the problem. An earlier fit's own penalty takes the place of this one."""
        unexplained = (self.rows.T * self.weights) @ self.targets - self.scatter @ self.prior.T
        weight = self.prior + torch.linalg.solve(self._penalised(penalty), unexplained).T
        return weight, self.usual - weight @ self.centre

    def summary(self, penalty: float) -> Summary:
        """Summarise the rows, for a later fit to go on from."""
        return Summary(self._penalised(penalty), self.centre, self.weights.sum())

    def error_on_unseen(self, penalty: float, books: Sequence[str]) -> float:
        """Return the squared error on each row with its book left out, which needs no second fit."""
        residuals = self.targets - self.rows @ self.fit(penalty)[0].T
        solved = torch.linalg.solve(self._penalised(penalty), self.rows.T)
        leverage = (self.rows @ solved + 1 / self.weights.sum()) * self.weights
        remainder = torch.eye(len(leverage)) - leverage
        names, total = np.array(books), 0.0
        for book in sorted(set(books)):
            own = np.flatnonzero(names == book)
            errors = torch.linalg.solve(remainder[own][:, own], residuals[own])
            total += float(self.weights[own] @ errors.square().sum(1) / self.weights[own].sum())
        return total

    def _penalised(self, penalty: float) -> torch.Tensor:
        if self.earlier:
            return self.scatter + self.earlier.scatter
        return self.scatter + (penalty * self._penalty_unit + 1e-6) * torch.eye(len(self.scatter))
