"""The pictures of a sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

DPI = 120


@dataclass(frozen=True)
class Point:
    number: int
    role: str
    pruned: bool
    values: Mapping[str, Any]
    accuracy: float


def score_figure(points: Sequence[Point], logarithmic: Mapping[str, bool]) -> Figure:
    """Score against each key searched."""
    figure = Figure((max(6.4, 4 * len(logarithmic)), 4), DPI, layout="constrained")
    row = figure.subplots(1, len(logarithmic), sharey=True, squeeze=False)[0]
    for axes, (key, log) in zip(row, logarithmic.items(), strict=True):
        values = [point.values[key] for point in points]
        numeric = all(type(value) in (int, float) for value in values)
        _scatter(axes, points, values if numeric else [str(value) for value in values])
        axes.set_xlabel(key)
        if log and numeric:
            axes.set_xscale("log")
        axes.label_outer()
    row[0].legend()
    return figure


def history_figure(points: Sequence[Point]) -> Figure:
    figure = Figure((6.4, 4), DPI, layout="constrained")
    axes = figure.subplots()
    finished = sorted((point for point in points if not point.pruned), key=lambda point: point.number)
    best = list(accumulate((point.accuracy for point in finished), max))
    axes.step([point.number for point in finished], best, where="post", color="0.7", label="best so far")
    _scatter(axes, points, [point.number for point in points])
    axes.set_xlabel("trial")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def importance_figure(importances: Mapping[str, float]) -> Figure:
    figure = Figure((6.4, 1.4 + 0.4 * len(importances)), DPI, layout="constrained")
    axes = figure.subplots()
    if importances:
        axes.barh(list(importances)[::-1], list(importances.values())[::-1])
        axes.set(xlabel="importance for validation accuracy", xlim=(0, 1))
    else:
        axes.text(0.5, 0.5, "Too few different scores to rank the keys", ha="center", va="center")
        axes.set_axis_off()
    return figure


def _scatter(axes: Axes, points: Sequence[Point], positions: Sequence[Any]) -> None:
    styles: dict[str, dict[str, Any]] = {
        "finished": {"color": "C0"},
        "pruned, at its last check": {"color": "0.5", "marker": "x"},
        "no augmentation": {"color": "C2", "marker": "s"},
        "default": {"color": "C1", "marker": "D"},
    }
    kinds = [point.role or ("pruned, at its last check" if point.pruned else "finished") for point in points]
    for kind, style in styles.items():
        if chosen := [index for index in range(len(points)) if kinds[index] == kind]:
            across, up = [positions[i] for i in chosen], [points[i].accuracy for i in chosen]
            axes.scatter(across, up, label=kind, zorder=3, **style)
    axes.set_ylabel("validation accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color="0.92")
