"""Calibrating a whole model: its label, its other heads, and the shares of mixed pages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from paleotype.evaluation.calibration import Examined, calibrate, safe_threshold
from paleotype.evaluation.metrics import Outcome
from paleotype.inference.evidence import head_probabilities
from paleotype.inference.model_file import LABEL, Calibration, Head

TEMPERATURES = np.geomspace(0.2, 5, 15)
MOST_PAGES = 1000  # are plenty for one number


def calibrate_heads(pages: Sequence[Examined], heads: Sequence[Head], target: float) -> Calibration:
    main = heads[0]
    written = [(page.item, page.evidence) for page in pages if page.evidence]
    temperatures = {
        head.name: _temperature(head, known)
        for head in heads[1:]
        if (known := [(i.targets[head.name], e.others[head]) for i, e in written if head.name in i.targets])
    }
    calibration = replace(calibrate(pages, main.classes, target), head_temperatures=temperatures)
    if main.kind != "weighted" or not written:
        return calibration
    temperatures = temperatures | {LABEL: _temperature(main, [(i.weights, e.scores) for i, e in written])}
    calibration = replace(calibration, temperatures={}, head_temperatures=temperatures, threshold=None)
    judged = [page.outcome(main.classes, calibration) for page in pages]
    kept = [outcome for outcome in judged if outcome.prediction.status == "uncertain"]
    confidence = np.array([outcome.prediction.confidence for outcome in kept])
    right, books = np.array([o.correct for o in kept]), np.array([o.item.group for o in kept])
    return replace(calibration, threshold=safe_threshold(confidence, right, books, target))


def judged_by_other_folds(
    folds: Sequence[Sequence[Examined]], heads: Sequence[Head], target: float
) -> list[Outcome]:
    """Each fold judged with a calibration from the others, so no threshold is scored on its own books."""
    outcomes = []
    for fold in folds:
        others = [page for other in folds if other is not fold for page in other]
        calibration = calibrate_heads(others, heads, target)
        outcomes += [page.outcome(heads[0].classes, calibration) for page in fold]
    return outcomes


def _temperature(head: Head, pages: Sequence[tuple[Mapping[str, float], NDArray]]) -> float:
    """The one with the least squared error."""
    pages = pages[:: len(pages) // MOST_PAGES + 1]
    wanted = np.array([[truth.get(name, 0) for name in head.classes] for truth, _ in pages])
    errors = [
        np.square([head_probabilities(head.kind, scores, temperature) for _, scores in pages] - wanted).sum()
        for temperature in TEMPERATURES
    ]
    return float(TEMPERATURES[np.argmin(errors)])
