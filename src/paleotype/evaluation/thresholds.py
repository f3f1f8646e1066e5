"""The least confidence at which answers on new books can be expected to reach a precision.

A book's pages go wrong together, so the bound on precision comes from reweighting books (the Bayesian
bootstrap). Jeffreys' prior adds half a wrong book: no errors in a few books is no proof that there are none.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PRECISIONS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995, 0.999)
ASSURANCE = 0.9  # that the precision on new books is at least the target
SHARED_ASSURANCE, OWN_ASSURANCE = 0.8, 0.5  # where several branches prove a threshold together
RESAMPLES = 1000
MOST_DOUBT = 10  # times the promised error: sure answers must not pay for one that is more doubtful
LEAST_KEPT = 0.15  # of the answers; a smaller share that looks faultless is too often luck


class ScoredAnswer(NamedTuple):
    """A page's answer at one level. A level of families can give it two names, one below the other."""

    confidence: float  # in its surest name
    wrong_confidence: float  # in its surest wrong name; -1 if it has none
    book: str


Answers = Sequence[ScoredAnswer]


def precision_curve(
    answers: Answers, targets: Sequence[float], shared: Answers | None = None, floor: float = -1
) -> list[list[float]]:
    """Pair each target that the answers prove with its threshold, which lies above `floor`.

    With `shared`, a larger set that includes the answers, a threshold is proved on that set, and the
    answers alone need only be likelier than not to reach the target.
    """
    confidences = np.array([answer.confidence for answer in shared or answers])
    candidates = np.unique(np.quantile(confidences, np.linspace(0, 1 - LEAST_KEPT, 171), method="lower"))
    candidates = np.unique(np.maximum(candidates, np.nextafter(floor, 2)))
    if shared and len(shared) > len(answers):
        bounds = np.minimum(
            _lower_bounds(shared, candidates, SHARED_ASSURANCE),
            _lower_bounds(answers, candidates, OWN_ASSURANCE),
        )
    else:
        bounds = _lower_bounds(answers, candidates, ASSURANCE)
    return [
        [target, max(float(candidates[bounds >= target][0]), 1 - MOST_DOUBT * (1 - target))]
        for target in targets
        if bounds.max() >= target
    ]


def books_needed(target: float) -> int:
    """Return about how many held-out books, all of them right, it takes to prove a precision."""
    from scipy.stats import gamma

    return math.ceil(gamma.ppf(ASSURANCE, 0.5) * target / (1 - target)) + 1


def _lower_bounds(answers: Answers, thresholds: NDArray, assurance: float) -> NDArray:
    confidence, wrong_confidence, books = map(np.array, zip(*answers, strict=True))
    _, book = np.unique(books, return_inverse=True)
    kept, right = confidence >= thresholds[:, None], wrong_confidence < thresholds[:, None]
    pages, hits = (
        np.array([np.bincount(book, row) for row in chosen], np.float32) for chosen in (kept, kept & right)
    )
    random = np.random.default_rng(0)
    weights = random.standard_exponential((book.max() + 1, RESAMPLES), np.float32)
    typical_book = np.maximum(pages.sum(axis=1), 1) / np.maximum(np.count_nonzero(pages, axis=1), 1)
    imagined_right, imagined_wrong = typical_book[:, None] * random.gamma(0.5, size=(2, 1, RESAMPLES))
    precision = (hits @ weights + imagined_right) / (pages @ weights + imagined_right + imagined_wrong)
    return np.quantile(precision, 1 - assurance, axis=1) * kept.any(axis=1)
