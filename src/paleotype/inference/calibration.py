"""The temperatures and thresholds that a model file stores. `evaluation.calibration` fits them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paleotype.inference.evidence import Evidence
from paleotype.taxonomy import Level


@dataclass(frozen=True)
class PrecisionCurve:
    """For the answers at one level of one branch, the least confidence that gives each precision."""

    is_line: bool
    level: Level
    branch: str
    points: list[list[float]]  # precision and threshold, in rising order

    def threshold(self, precision: float | None) -> float | None:
        """Return the threshold for at least this precision; None if the held-out books proved none."""
        return next((least for proven, least in self.points if precision and proven >= precision), None)


@dataclass(frozen=True)
class TreeCalibration:
    """The temperature of each option of the hierarchical softmax, for pages or for lines."""

    usual: list[float] = field(default_factory=lambda: [0, 0, 0])  # of `Evidence.measures`
    # By option: its log-temperature's coefficients for `Evidence.quality`.
    coefficients: dict[str, list[float]] = field(default_factory=dict)
    farthest: float | None = None  # as in `Calibration`
    least_logits: dict[str, float] = field(default_factory=dict)  # that each family must reach to be safe

    def temperatures(self, evidence: Evidence, options: Sequence[str]) -> NDArray:
        """Return the temperature of each option for this page."""
        if not self.coefficients:
            return np.ones(len(options))
        return np.exp(
            np.array([self.coefficients[option] for option in options]) @ evidence.quality(self.usual)
        )


@dataclass(frozen=True)
class Calibration:
    """What was fitted on held-out books."""

    # Of a model without a taxonomy
    temperatures: dict[str, float] = field(default_factory=dict)  # by the answer given; 1 if absent
    usual_spread: float | None = None  # of the logits within a held-out page
    threshold: float | None = None  # the least confidence that is `ok`; with None, no page is
    farthest: float | None = None  # the greatest distance from the training pages that is familiar
    # Of a model with one
    pages: TreeCalibration = field(default_factory=TreeCalibration)
    lines: TreeCalibration = field(default_factory=TreeCalibration)
    unproven: list[str] = field(default_factory=list)  # names with too few books ever to be safe
    route_precision: float | None = None
    # Of both
    target_precision: float | None = None
    curves: list[PrecisionCurve] = field(default_factory=list)
    head_temperatures: dict[str, float] = field(default_factory=dict)  # of other heads and shares

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Calibration":
        """Undo `dataclasses.asdict`."""
        nested: dict[str, Any] = {
            kind: TreeCalibration(**stored.get(kind, {})) for kind in ("pages", "lines")
        }
        nested["curves"] = [PrecisionCurve(**curve) for curve in stored.get("curves", ())]
        return cls(**stored | nested)

    def tree(self, is_line: bool) -> TreeCalibration:
        """Return the part for lines, or that for pages."""
        return self.lines if is_line else self.pages

    def farthest_for(self, is_line: bool) -> float | None:
        """Return the greatest distance from the training pages that is familiar."""
        return self.tree(is_line).farthest or self.farthest

    def target(self, level: Level) -> float | None:
        """Return the precision that the model promises at this level."""
        return (level == "route" and self.route_precision) or self.target_precision
