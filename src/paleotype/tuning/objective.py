"""What a sweep optimises, and the scores of one trial."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from paleotype.data.collection import Item
from paleotype.evaluation.intervals import Interval, paired_difference
from paleotype.evaluation.log_loss import log_loss_by_book, loss_difference, page_loss
from paleotype.evaluation.metrics import Outcome
from paleotype.inference.prediction import Prediction

# `log-loss` is the mean of the log loss by book on the validation pages and on their degraded copies.
# `accuracy` is that of the validation pages alone.
Objective = Literal["log-loss", "accuracy"]
DEFAULT_OBJECTIVE: Objective = "log-loss"
DIRECTIONS: dict[Objective, Literal["minimize", "maximize"]] = {
    "log-loss": "minimize",
    "accuracy": "maximize",
}


@dataclass(frozen=True)
class TrialScores:
    """How a finished trial did. The objective `accuracy` records only the marks."""

    marks: str  # for each validation page, 1 if it was right
    page_losses: list[float] = field(default_factory=list)  # the mean of each page's and its copies'
    log_loss: float | None = None
    degraded_log_loss: float | None = None
    degraded_accuracy: float | None = None

    @property
    def accuracy(self) -> float:
        return self.marks.count("1") / len(self.marks)

    def value(self, objective: Objective) -> float:
        """Return the figure that Optuna is given."""
        if objective == "accuracy":
            return self.accuracy
        assert self.log_loss is not None and self.degraded_log_loss is not None
        return (self.log_loss + self.degraded_log_loss) / 2

    def in_words(self) -> str:
        """Describe the scores for the line that is printed after a trial."""
        if self.log_loss is None:
            return f"{self.accuracy:.1%} of validation pages"
        return (
            f"log loss {self.value('log-loss'):.3f}; {self.accuracy:.1%} of validation pages, "
            f"{self.degraded_accuracy:.1%} of degraded copies"
        )


def score_trial(pages: Sequence[Item], clean: Sequence[Outcome], degraded: Sequence[Outcome]) -> TrialScores:
    """Sum up a trial's outcomes on the validation pages and, if there are any, on their degraded copies."""
    outcome_of = {outcome.item: outcome for outcome in clean}
    marks = "".join("01"[outcome_of[page].correct] for page in pages)
    if not degraded:
        return TrialScores(marks)
    copies = defaultdict(list)
    for outcome in degraded:
        copies[outcome.item].append(page_loss(outcome))
    return TrialScores(
        marks,
        page_losses=[round((page_loss(outcome_of[page]) + fmean(copies[page])) / 2, 5) for page in pages],
        log_loss=log_loss_by_book([outcome_of[page] for page in pages]),
        degraded_log_loss=log_loss_by_book(degraded),
        degraded_accuracy=fmean(outcome.correct for outcome in degraded),
    )


def gain(
    trial: TrialScores, default: TrialScores, pages: Sequence[Item], objective: Objective, level: float
) -> Interval:
    """Return how much better the trial is than the default, with an interval that compares them by book."""
    if objective == "accuracy":
        return paired_difference(_marked(trial, pages), _marked(default, pages), level=level)
    difference = loss_difference(_with_losses(trial, pages), _with_losses(default, pages), level)
    assert difference is not None
    return difference.interval


def _marked(scores: TrialScores, pages: Sequence[Item]) -> list[Outcome]:
    return [
        Outcome(page, Prediction("ok", page.label if mark == "1" else None))
        for page, mark in zip(pages, scores.marks, strict=True)
    ]


def _with_losses(scores: TrialScores, pages: Sequence[Item]) -> list[Outcome]:
    return [
        Outcome(page, Prediction("ok", probabilities=dict.fromkeys(page.weights, math.exp(-loss))))
        for page, loss in zip(pages, scores.page_losses, strict=True)
    ]
