"""Intervals that resample books, since the pages of one book are right or wrong together.

This is the Bayesian bootstrap: each draw weights the books at random. Two imagined books, one all right
and one all wrong, take part with a small weight, as in Jeffreys' interval for a proportion. Without them,
five books that are all right would give an interval from 100% to 100%.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from paleotype.errors import PaleotypeError
from paleotype.evaluation.metrics import Outcome, books_right

SCORES = {"accuracy": "accuracy by page", "book_accuracy": "accuracy by book", "macro_f1": "macro-F1"}
DRAWS = 4000
IMAGINED_WEIGHT = 0.5  # beside 1 for a real book
BOOKS, BOOKS_RIGHT, BY_CLASS = 0, 1, 2  # columns of a tally; then pages, answers and right ones by class


@dataclass(frozen=True)
class Interval:
    """A score, or a difference of two, with its confidence interval."""

    value: float
    low: float
    high: float

    @property
    def verdict(self) -> Literal["better", "worse", "cannot tell"]:
        """Of a difference: how the first model stands to the second."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "cannot tell"


def score_intervals(outcomes: Sequence[Outcome], level: float = 0.95) -> dict[str, Interval]:
    """Return an interval for each score, by resampling books."""
    tallies = _tallies(outcomes)
    right, wrong = _imagined(tallies)
    values, draws = _scores(tallies.sum(axis=0)), _drawn_scores(_resample(tallies, [right, wrong]), tallies)
    return {name: _interval(values[name], draws[name], level) for name in SCORES}


def paired_differences(
    first: Sequence[Outcome], second: Sequence[Outcome], level: float = 0.95
) -> dict[str, Interval]:
    """The first model's scores less the second's, each draw giving both the same books."""
    pages = [
        Counter((o.item.group, o.item.key, o.item.label) for o in outcomes) for outcomes in (first, second)
    ]
    if pages[0] != pages[1]:
        raise PaleotypeError("Two models were scored on different pages. Score both on the same split.")
    ours, theirs = _tallies(first), _tallies(second)
    right, wrong = _imagined(ours)
    resampled = _resample(np.hstack([ours, theirs]), [np.hstack([right, wrong]), np.hstack([wrong, right])])
    values = [_scores(tallies.sum(axis=0)) for tallies in (ours, theirs)]
    draws = [_drawn_scores(totals, ours) for totals in np.split(resampled, 2, axis=1)]
    return {
        name: _interval(values[0][name] - values[1][name], draws[0][name] - draws[1][name], level)
        for name in SCORES
    }


def paired_difference(first: Sequence[Outcome], second: Sequence[Outcome], level: float = 0.95) -> Interval:
    """Of accuracy by page."""
    return paired_differences(first, second, level)["accuracy"]


def _tallies(outcomes: Sequence[Outcome]) -> NDArray:
    """A row for each group of pages, of counts that add up across groups."""
    if not outcomes:
        raise PaleotypeError("There are no held-out pages to score. Add books, so that some can be held out.")
    rows = {group: row for row, group in enumerate(sorted({outcome.item.group for outcome in outcomes}))}
    classes = {label: place for place, label in enumerate(sorted({o.item.label for o in outcomes}))}
    tallies = np.zeros((len(rows), BY_CLASS + 3 * len(classes)))
    pages, answers, right = _by_class(tallies)
    row_of_book = {}
    for outcome in outcomes:
        item = outcome.item
        row_of_book[item.book or item.key] = row = rows[item.group]
        pages[row, classes[item.label]] += 1
        right[row, classes[item.label]] += outcome.correct
        if outcome.answer in classes:
            answers[row, classes[outcome.answer]] += 1
    for (book, _), is_right in books_right(outcomes).items():
        tallies[row_of_book[book], [BOOKS, BOOKS_RIGHT]] += 1, is_right
    return tallies


def _by_class(tallies: NDArray) -> list[NDArray]:
    return np.split(tallies[..., BY_CLASS:], 3, axis=-1)


def _imagined(tallies: NDArray) -> tuple[NDArray, NDArray]:
    """A group that is all right and one that is all wrong, as large as that of a typical page."""
    pages = _by_class(tallies)[0]
    books = np.average(tallies[:, BOOKS], weights=tallies[:, BOOKS])
    typical = np.average(pages, axis=0, weights=pages.sum(axis=1))
    return (
        np.hstack([books, books, typical, typical, typical]),
        np.hstack([books, 0, typical, typical, 0 * typical]),
    )


def _resample(tallies: NDArray, imagined: list[NDArray]) -> NDArray:
    # Equal rows are drawn as one, so that 100,000 pages without books cost no more than a hundred.
    rows, repeats = np.unique(tallies, axis=0, return_counts=True)
    shapes = np.append(repeats, [IMAGINED_WEIGHT] * len(imagined))
    return np.random.default_rng(0).standard_gamma(shapes, (DRAWS, len(shapes))) @ np.vstack(
        [rows, *imagined]
    )


def _scores(totals: NDArray) -> dict[str, NDArray]:
    pages, answers, right = _by_class(totals)
    return {
        "accuracy": right.sum(axis=-1) / pages.sum(axis=-1),
        "book_accuracy": totals[..., BOOKS_RIGHT] / totals[..., BOOKS],
        "macro_f1": np.mean(2 * right / (pages + answers), axis=-1),
    }


def _drawn_scores(totals: NDArray, tallies: NDArray) -> dict[str, NDArray]:
    """Macro-F1 rests on the few books of each class, so its draws lie too low and too close together.

    Left so, a 95% interval holds the truth 80% of the time for eight classes of three books.
    """
    draws = _scores(totals)
    centre = _scores(totals.mean(axis=0))["macro_f1"]
    books = np.count_nonzero(_by_class(tallies)[0], axis=0)
    widening = np.sqrt(1 + 2 * np.mean(1 / books))
    return draws | {
        "macro_f1": np.clip(centre + widening * (draws["macro_f1"] - draws["macro_f1"].mean()), 0, 1)
    }


def _interval(value: NDArray, draws: NDArray, level: float) -> Interval:
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return Interval(float(value), float(min(low, value)), float(max(high, value)))
