"""A row of the table, and its verdict."""

from dataclasses import dataclass
from typing import Literal

COLUMNS = ("Work", "paleotype", "Baseline", "Its time", "Ratio", "Must", "Aim")


@dataclass(frozen=True)
class Row:
    work: str
    seconds: float | None  # for each `unit`
    unit: str = ""
    baseline: str = ""
    baseline_seconds: float | None = None
    compared: Literal["time", "speed"] = "time"  # ours over the baseline's
    must: float | None = None
    aim: float | None = None

    @property
    def ratio(self) -> float:
        assert self.seconds and self.baseline_seconds
        slower = self.seconds / self.baseline_seconds
        return slower if self.compared == "time" else 1 / slower

    def meets(self, target: float | None) -> bool:
        return target is None or (self.ratio <= target if self.compared == "time" else self.ratio >= target)

    def line(self) -> str:
        ratio = f"{_figure(self.ratio)}× the {self.compared}" if self.baseline_seconds else ""
        verdicts = [
            f"{_figure(target)}×: {'met' if self.meets(target) else '**missed**'}" if target else ""
            for target in (self.must, self.aim)
        ]
        ours, theirs = map(self._time, (self.seconds, self.baseline_seconds))
        return _line(self.work, ours, self.baseline, theirs, ratio, *verdicts)

    def _time(self, seconds: float | None) -> str:
        if seconds is None:
            return ""
        amount = f"{_figure(seconds)} s" if seconds >= 1 else f"{_figure(1000 * seconds)} ms"
        return f"{amount} a {self.unit}" if self.unit else amount


def heading() -> str:
    return f"{_line(*COLUMNS)}\n|{'---|' * len(COLUMNS)}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
