"""Whether a sweep's best trial beats the default by more than noise."""

import json
from collections.abc import Collection as Keys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paleotype.console import counted
from paleotype.data.collection import Item
from paleotype.evaluation.intervals import Interval
from paleotype.tuning.objective import DIRECTIONS, Objective, TrialScores, gain

RISK = 0.05


@dataclass(frozen=True)
class TrialResult:
    """One trial of a sweep, by its last attempt."""

    number: int
    role: str  # empty for a trial that the sampler chose
    state: str  # finished, pruned or failed
    settings: dict[str, Any]  # where it differs from the default
    values: dict[str, Any]  # of every key searched
    value: float | None  # of the objective; None unless the trial finished, as are its scores
    scores: TrialScores | None

    @property
    def accuracy(self) -> float | None:
        """The share of the validation pages that were right."""
        return self.scores.accuracy if self.scores else None

    @property
    def figures(self) -> dict[str, float | None]:
        """The scores by the names of their columns in `trials.csv`."""
        scores = self.scores or TrialScores("")
        return {
            "validation_accuracy": self.accuracy,
            "degraded_accuracy": scores.degraded_accuracy,
            "validation_log_loss": scores.log_loss,
            "degraded_log_loss": scores.degraded_log_loss,
            "objective": self.value,
        }


@dataclass(frozen=True)
class Verdict:
    """The best trial beside the default."""

    objective: Objective
    default: TrialResult
    best: TrialResult
    gain: Interval  # positive where the best trial is better
    level: float  # of that interval
    books: int

    @property
    def beats_noise(self) -> bool:
        return self.gain.verdict == "better"

    @property
    def winner(self) -> dict[str, Any]:
        """The settings to adopt. There are none unless the best trial beats the noise."""
        return self.best.settings if self.beats_noise else {}

    @property
    def sentence(self) -> str:
        """The verdict and its grounds, in words."""
        best, default, by_loss = self.best, self.default, self.objective == "log-loss"
        books = counted(self.books, "validation book") + (" and their degraded copies" if by_loss else "")
        if best is default:
            score = f"log loss of {default.value:.3f}" if by_loss else f"{default.value:.1%}"
            return f"The default stays: no trial beat its {score} on {books}."
        by, low, high = self.gain.value, self.gain.low, self.gain.high
        if by_loss:
            scored = f"had a log loss of {best.value:.3f} against the default's {default.value:.3f}"
            gained = f"a gain of {by:.3f}, {self.level:.1%} interval {low:+.3f} to {high:+.3f}"
        else:
            scored = f"scored {best.value:.1%} against the default's {default.value:.1%}"
            gained = (
                f"{100 * by:+.1f} points, {self.level:.1%} interval {100 * low:+.1f} to {100 * high:+.1f}"
            )
        end = "more than noise" if self.beats_noise else "within noise, so the default stays"
        trial = f"Trial {best.number} ({as_settings(best.settings)})"
        return f"{trial} {scored} on {books}: {gained}. That is {end}."


def judge(
    trials: Sequence[TrialResult],
    pages: Sequence[Item],
    objective: Objective,
    open_keys: Keys[str] | None = None,
) -> Verdict:
    """Compare the best trial with the default, which comes first in `trials`.

    With `open_keys`, a trial that changes any other key cannot win.
    """
    default, *rivals = trials
    eligible = [
        trial
        for trial in rivals
        if trial.state == "finished"
        and (open_keys is None or all(key in open_keys for key in trial.settings))
    ]
    choose = min if DIRECTIONS[objective] == "minimize" else max
    best = choose([default, *eligible], key=lambda trial: trial.value or 0)
    assert best.scores and default.scores
    # The best of many trials is lucky as well as good, so the risk is shared out among them all.
    level = 1 - RISK / max(1, sum(trial.state != "failed" for trial in rivals))
    gained = gain(best.scores, default.scores, pages, objective, level)
    return Verdict(objective, default, best, gained, level, len({page.group for page in pages}))


def as_settings(settings: dict[str, Any]) -> str:
    """Write settings as they would follow `--set`."""
    return " ".join(f"{key}={json.dumps(value, separators=(',', ':'))}" for key, value in settings.items())
