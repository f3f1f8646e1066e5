"""The record of a training run, and what follows from it.

The learning rate and the time to stop are functions of the record, so a resumed run needs nothing else.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from paleotype.config.schema import ScheduleConfig

WARM_UP = 0.1  # of a one-cycle schedule
PLATEAU = 3  # checks without a better loss that halve the rate


@dataclass(frozen=True)
class Check:
    step: int
    train_loss: float
    val_loss: float  # by page; NaN with no validation books, as is the accuracy
    val_accuracy: float
    learning_rate: float


def stalls(history: Sequence[Check]) -> list[int]:
    """For each check, how many have passed since the best validation loss until then."""
    best, counts = math.inf, [0]
    for check in history:
        counts.append(counts[-1] + 1 if check.val_loss >= best else 0)
        best = min(best, check.val_loss)
    return counts[1:]


def is_finished(schedule: ScheduleConfig, history: Sequence[Check]) -> bool:
    return history[-1].step >= schedule.steps or stalls(history)[-1] >= (schedule.patience or math.inf)


def learning_rate(schedule: ScheduleConfig, step: int, history: Sequence[Check]) -> float:
    if schedule.decay == "one-cycle":
        done = (step + 0.5) / schedule.steps
        return schedule.learning_rate * min(done / WARM_UP, 0.5 + 0.5 * math.cos(math.pi * done))
    if schedule.decay == "halving":
        return schedule.learning_rate / 2 ** (len(history) // schedule.halve_every)
    return schedule.learning_rate / 2 ** sum(stall > 0 and stall % PLATEAU == 0 for stall in stalls(history))
