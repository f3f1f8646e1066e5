"""What the network made of a page's inputs, before any calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paleotype.heads import Head

PLAIN_MARGIN = 3.0  # an input is plainly in one script when its logit leads all others by this
PLAIN_ROUTE_MARGIN = 1.5  # likewise in one route, which a model mistakes far less often
SETTLED_MARGIN = 1.0  # by which each of the first inputs must favour one class
FEWEST_INPUTS = 2  # plainly in each script of a mixed page
FEWEST_FOR_SPREAD = 6
SPREAD_FACTORS = (0.7, 2.0)  # inputs that overlap agree without proving more


@dataclass(frozen=True)
class Evidence:
    """All that calibration is fitted on, so that a page can be judged again without the network."""

    logits: NDArray  # of the label: (inputs, classes)
    distance: float  # of the embedding from the nearest training page's
    orientation: str = "upright"  # of the inputs that were scored
    turned: int = 0  # degrees anticlockwise that the page was turned before reading
    uprightness: float = 1.0  # the probability that they are upright
    embedding: NDArray | None = None  # the mean over the inputs
    others: dict[Head, NDArray] = field(default_factory=dict)  # the logits of the heads beside the label
    is_line: bool = False  # one cut-out line, and not a page
    second_script: NDArray[np.bool_] | None = None  # on a mixed page, the inputs in its lesser script

    @cached_property
    def main_logits(self) -> NDArray:
        """Those of the inputs in the main script. A second script is no reason to doubt the first."""
        return self.logits if self.second_script is None else self.logits[~self.second_script]

    @cached_property
    def pooled(self) -> NDArray:
        """The page's logits."""
        return self.main_logits.mean(axis=0)

    @cached_property
    def spread(self) -> float | None:
        """How far the inputs disagree, where there are enough to tell."""
        enough = len(self.main_logits) >= FEWEST_FOR_SPREAD
        return float(self.main_logits.std(axis=0, ddof=1).mean()) if enough else None

    def tempered(self, usual_spread: float | None) -> NDArray:
        """Return the page's logits, flattened where its inputs disagree more than is usual."""
        if self.spread is None or not usual_spread:
            return self.pooled
        return self.pooled / np.clip(self.spread / usual_spread, *SPREAD_FACTORS)

    def quality(self, usual: Sequence[float]) -> NDArray:
        """Return the terms that an option's log-temperature is linear in.

        They are 1, and the logarithms of the distance, the spread and the number of inputs, each over
        its `usual` value.
        """
        ratios = [
            value / typical if value and typical else 1
            for value, typical in zip(self.measures, usual, strict=True)
        ]
        return np.array([1, *np.log(np.clip(ratios, 0.25, 4))])

    @property
    def measures(self) -> tuple[float, float | None, int]:
        """The distance, the spread and the number of inputs."""
        return self.distance, self.spread, len(self.main_logits)


def find_second_script(logits: NDArray, margin: float = PLAIN_MARGIN) -> NDArray[np.bool_] | None:
    """Mark the inputs that are plainly in a second script, if a few are plainly in each of two."""
    if len(logits) < 2 * FEWEST_INPUTS or logits.shape[1] < 2:
        return None
    winners = np.where(_margins(logits) >= margin, logits.argmax(axis=1), -1)
    votes = np.bincount(winners[winners >= 0], minlength=logits.shape[1])
    first, *others = np.argsort(-logits.mean(axis=0)).tolist()
    second = max(others, key=lambda other: votes[other])
    return winners == second if min(votes[first], votes[second]) >= FEWEST_INPUTS else None


def is_settled(logits: NDArray) -> bool:
    """Tell whether further inputs would only repeat what these say."""
    return len(set(logits.argmax(axis=1))) == 1 and _margins(logits).min() >= SETTLED_MARGIN


def _margins(logits: NDArray) -> NDArray:
    """Of each input's best class over its second."""
    ordered = np.sort(logits, axis=1)
    return ordered[:, -1] - ordered[:, -2]
