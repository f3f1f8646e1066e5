"""The pictures of a sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

DPI = 120
MEASURES = {"log_loss": "log loss by book (lower is better)", "accuracy": "accuracy"}
PAGES = {"validation": ("validation pages", "C0", "o"), "degraded": ("degraded copies", "C3", "^")}
ROLE_LINES = {"default": "--", "no augmentation": ":"}


@dataclass(frozen=True)
class Point:
    """A finished trial, or a pruned one, whose figures are None."""

    number: int
    role: str
    values: Mapping[str, Any]  # of the keys searched
    figures: Mapping[str, float | None]  # `objective`, and each of MEASURES on each of PAGES


def score_figure(points: Sequence[Point], logarithmic: Mapping[str, bool]) -> Figure:
    """Plot the scores on validation pages and on their degraded copies against each key searched."""
    measures = [name for name in MEASURES if points[0].figures[f"validation_{name}"] is not None]
    figure = Figure((max(6.4, 4 * len(logarithmic)), 1 + 2.8 * len(measures)), DPI, layout="constrained")
    grid = figure.subplots(len(measures), len(logarithmic), sharex="col", sharey="row", squeeze=False)
    for row, measure in zip(grid, measures, strict=True):
        for axes, (key, log) in zip(row, logarithmic.items(), strict=True):
            values = [point.values[key] for point in points]
            numeric = all(type(value) in (int, float) for value in values)
            positions = values if numeric else [str(value) for value in values]
            for pages, (label, colour, marker) in PAGES.items():
                _scatter(
                    axes, points, positions, f"{pages}_{measure}", label=label, color=colour, marker=marker
                )
            _mark_trials(axes, points, positions)
            axes.set(xlabel=key, ylabel=MEASURES[measure])
            if log and numeric:
                axes.set_xscale("log")
            if measure == "accuracy":
                axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.label_outer()
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def history_figure(points: Sequence[Point]) -> Figure:
    """Plot each trial's objective in the order of the trials, with the best so far."""
    figure = Figure((6.4, 4), DPI, layout="constrained")
    axes = figure.subplots()
    by_loss = points[0].figures["validation_log_loss"] is not None
    finished = sorted((p.number, value) for p in points if (value := p.figures["objective"]) is not None)
    numbers, values = zip(*finished, strict=True)
    axes.step(
        numbers,
        list(accumulate(values, min if by_loss else max)),
        where="post",
        color="0.7",
        label="best so far",
    )
    _scatter(axes, points, [point.number for point in points], "objective", label="finished")
    _mark_trials(axes, points, [point.number for point in points])
    axes.set(xlabel="trial", ylabel="log loss, clean and degraded" if by_loss else "validation accuracy")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def importance_figure(importances: Mapping[str, float]) -> Figure:
    """Plot how much of the differences between trials each key explains."""
    figure = Figure((6.4, 1.4 + 0.4 * len(importances)), DPI, layout="constrained")
    axes = figure.subplots()
    if importances:
        axes.barh(list(importances)[::-1], list(importances.values())[::-1])
        axes.set(xlabel="importance for the objective", xlim=(0, 1))
    else:
        axes.text(0.5, 0.5, "Too few different scores to rank the keys", ha="center", va="center")
        axes.set_axis_off()
    return figure


def _scatter(axes: Axes, points: Sequence[Point], positions: Sequence[Any], name: str, **style: Any) -> None:
    pairs = [
        (x, y) for x, point in zip(positions, points, strict=True) if (y := point.figures[name]) is not None
    ]
    if pairs:
        axes.scatter(*zip(*pairs, strict=True), zorder=3, **style)
    axes.grid(color="0.92")


def _mark_trials(axes: Axes, points: Sequence[Point], positions: Sequence[Any]) -> None:
    """Draw a line at each trial that has a role, and a cross on the axis at each pruned one."""
    placed = list(zip(positions, points, strict=True))
    if pruned := [position for position, point in placed if point.figures["objective"] is None]:
        on_axis: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False, "scaley": False}
        axes.plot(pruned, [0] * len(pruned), "x", color="0.4", label="pruned", **on_axis)
    for position, point in placed:
        if point.role:
            axes.axvline(position, color="0.5", linestyle=ROLE_LINES[point.role], label=point.role)
