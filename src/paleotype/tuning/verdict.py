"""Whether a sweep's best trial beats the default by more than noise."""

import json
from collections.abc import Collection as Keys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paleotype.console import counted
from paleotype.data.collection import Item
from paleotype.evaluation.intervals import Interval, paired_difference
from paleotype.evaluation.metrics import Outcome
from paleotype.inference.prediction import Prediction

RISK = 0.05


@dataclass(frozen=True)
class TrialResult:
    number: int
    role: str  # empty for a trial that the sampler chose
    state: str  # finished, pruned or failed
    settings: dict[str, Any]  # where it differs from the default
    values: dict[str, Any]  # of every key searched
    accuracy: float | None  # when pruned, at its last check
    marks: str  # for each validation page, 1 if it was right


@dataclass(frozen=True)
class Verdict:
    default: TrialResult
    best: TrialResult
    gain: Interval
    level: float
    books: int

    @property
    def beats_noise(self) -> bool:
        return self.gain.verdict == "better"

    @property
    def winner(self) -> dict[str, Any]:
        return self.best.settings if self.beats_noise else {}

    @property
    def sentence(self) -> str:
        basis = f"on {counted(self.books, 'validation book')}"
        if self.best is self.default:
            return f"The default stays: no trial beat its {self.default.accuracy:.1%} {basis}."
        gain = (
            f"Trial {self.best.number} ({as_settings(self.best.settings)}) scored {self.best.accuracy:.1%} "
            f"against the default's {self.default.accuracy:.1%} {basis}: "
            f"{100 * self.gain.value:+.1f} points, "
            f"{self.level:.1%} interval {100 * self.gain.low:+.1f} to {100 * self.gain.high:+.1f}."
        )
        end = (
            "That is more than noise." if self.beats_noise else "That is within noise, so the default stays."
        )
        return f"{gain} {end}"


def judge(
    trials: Sequence[TrialResult], pages: Sequence[Item], open_keys: Keys[str] | None = None
) -> Verdict:
    """`trials` starts with the default. With `open_keys`, a trial that changes any other key cannot win."""
    default, *rivals = trials
    eligible = [
        trial
        for trial in rivals
        if trial.state == "finished"
        and (open_keys is None or all(key in open_keys for key in trial.settings))
    ]
    best = max([default, *eligible], key=lambda trial: trial.marks.count("1"))
    # The best of many trials is lucky as well as good, so the risk is shared out among them all.
    level = 1 - RISK / max(1, sum(trial.state != "failed" for trial in rivals))
    gain = paired_difference(_outcomes(best, pages), _outcomes(default, pages), level=level)
    return Verdict(default, best, gain, level, len({page.group for page in pages}))


def as_settings(settings: dict[str, Any]) -> str:
    return " ".join(f"{key}={json.dumps(value, separators=(',', ':'))}" for key, value in settings.items())


def _outcomes(trial: TrialResult, pages: Sequence[Item]) -> list[Outcome]:
    return [
        Outcome(page, Prediction("ok", page.label if mark == "1" else None))
        for page, mark in zip(pages, trial.marks, strict=True)
    ]
