"""The classes and scores of the competitions on the Classification of Latin Medieval Manuscripts."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Numbered from 1, as in the tables of 2017. Each is followed by its other names.
SCRIPTS = (
    ("Caroline", "carolina", "carolingian"),
    ("Cursiva",),
    ("Half-Uncial", "semiuncial", "semiuncialis"),
    ("Humanistic", "humanistica"),
    ("Humanistic Cursive", "humanistica cursiva"),
    ("Hybrida",),
    ("Praegothica", "pregothica"),
    ("Semihybrida",),
    ("Semitextualis",),
    ("Southern Textualis", "textualis meridionalis", "rotunda"),
    ("Textualis",),
    ("Uncial", "uncialis"),
)
# By whether the first and the second answer are among the page's scripts.
POINTS = {(True, True): 4, (True, False): 2, (False, True): 1, (False, False): -2}


@dataclass(frozen=True)
class ScriptScore:
    """How an entry does on the pages of one script."""

    pages: int
    accuracy: float


@dataclass(frozen=True)
class ClammScores:
    """The competition's scores for one entry."""

    pages: int
    accuracy: float
    mean_script_accuracy: float
    fuzzy_score: float
    by_script: dict[int, ScriptScore]


def script_number(label: str) -> int | None:
    """Of `11`, `Textualis` or `11_Textualis`."""
    if numbered := re.fullmatch(r"0*([1-9][0-9]?)(\.0+|[_ -]\D.*)?", label):
        return int(numbered[1])
    named = (number for number, names in enumerate(SCRIPTS, 1) if _letters(label) in map(_letters, names))
    return next(named, None)


def script_name(number: int) -> str:
    """Return the name of a SCRIPT_TYPE, or nothing if the competition has none for it."""
    return SCRIPTS[number - 1][0] if number <= len(SCRIPTS) else ""


def column_numbers(classes: Sequence[str]) -> list[int | None]:
    """Each class's SCRIPT_TYPE: the competition's, or else its place, for a model of other scripts."""
    numbers = [script_number(name) for name in classes]
    return numbers if len(set(numbers) - {None}) >= 2 else list(range(1, len(classes) + 1))


def belonging_row(probabilities: Sequence[float], numbers: Sequence[int | None]) -> NDArray:
    """Sums to 1. With no probabilities, as for a blank page, every known script is as likely."""
    row = np.zeros(max(len(SCRIPTS), *(number or 0 for number in numbers)))
    for number, probability in zip(numbers, probabilities or [0] * len(numbers), strict=True):
        if number:
            row[number - 1] += max(probability, 1e-300)
    return row / row.sum()


def score_belonging(truth: Mapping[str, Sequence[int]], matrix: Mapping[str, NDArray]) -> ClammScores:
    """`truth` has each page's scripts, the main one first. A page that the matrix lacks is wrong."""
    pages, right, points = Counter[int](), Counter[int](), 0
    for name, scripts in truth.items():
        # A tie goes to the lower number. A script with no weight at all is no answer.
        row = matrix.get(name, np.zeros(2))
        first, second = (int(place) + 1 if row[place] else 0 for place in np.argsort(-row, kind="stable")[:2])
        pages[scripts[0]] += 1
        right[scripts[0]] += first in scripts
        points += POINTS[first in scripts, second in scripts or [first] == list(scripts)]
    by_script = {
        script: ScriptScore(pages[script], right[script] / pages[script]) for script in sorted(pages)
    }
    return ClammScores(
        pages=len(truth),
        accuracy=right.total() / len(truth),
        mean_script_accuracy=float(np.mean([script.accuracy for script in by_script.values()])),
        fuzzy_score=points / len(truth),
        by_script=by_script,
    )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
