"""Log loss by book: a score that uses a model's probabilities, and so is steadier than accuracy."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from paleotype.evaluation.intervals import Interval
from paleotype.evaluation.metrics import Outcome

LEAST_PROBABILITY = 0.01  # so that one mislabelled book cannot outweigh all the others
STANDARD_ERRORS_TO_SHOW = 2.8  # a true difference this large passes a 95% test four times in five


@dataclass(frozen=True)
class LossDifference:
    """How much lower one model's log loss is than another's, on the books that both were scored on."""

    books: int
    interval: Interval  # positive where the first model is the better
    deviation: float  # from book to book

    @property
    def books_to_settle(self) -> float:
        """Estimate how many more held-out books would show a difference of this size."""
        if not self.interval.value or self.books < 2:
            return math.inf
        return max((STANDARD_ERRORS_TO_SHOW * self.deviation / self.interval.value) ** 2 - self.books, 1)


def page_loss(outcome: Outcome) -> float:
    """Return minus the logarithm of the probability that the model gave the page's true class."""
    # A page found blank has no probabilities, and is right only if that is its class.
    probabilities = outcome.prediction.probabilities or {outcome.item.label: float(outcome.correct)}
    return sum(
        -share * math.log(max(probabilities.get(label, 0), LEAST_PROBABILITY))
        for label, share in outcome.item.weights.items()
    )


def book_losses(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Return the mean loss of each book's pages. Books that share near-duplicates count as one."""
    losses = defaultdict(list)
    for outcome in outcomes:
        losses[outcome.item.group].append(page_loss(outcome))
    return {book: fmean(pages) for book, pages in losses.items()}


def log_loss_by_book(outcomes: Sequence[Outcome]) -> float:
    """Return the mean of the books' losses. 0 is perfect, and guessing among K classes gives ln K."""
    return fmean(book_losses(outcomes).values())


def loss_difference(
    first: Sequence[Outcome], second: Sequence[Outcome], level: float = 0.95
) -> LossDifference | None:
    """Compare two models on the pages that they share, by a paired t interval. None if they share none."""
    from scipy.special import stdtrit

    shared = {outcome.item.key for outcome in first} & {outcome.item.key for outcome in second}
    ours, theirs = (book_losses([o for o in each if o.item.key in shared]) for each in (first, second))
    gains = [theirs[book] - ours[book] for book in ours if book in theirs]
    if not gains:
        return None
    mean, books = fmean(gains), len(gains)
    widest = -math.log(LEAST_PROBABILITY)
    deviation = stdev(gains) if books > 1 else widest
    margin = float(stdtrit(max(books - 1, 1), (1 + level) / 2)) * deviation / math.sqrt(books)
    interval = Interval(mean, max(mean - margin, -widest), min(mean + margin, widest))
    return LossDifference(books, interval, deviation)
