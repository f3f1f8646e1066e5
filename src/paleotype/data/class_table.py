"""A table by class: which of several targets, such as stroke primitives, each class has."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from paleotype.data.collection import PREFIX_END
from paleotype.data.paths import folded
from paleotype.data.sheets import Line, readings
from paleotype.data.weights import parse_number
from paleotype.errors import PaleotypeError

MARKS = {"yes": 1, "true": 1, "x": 1, "no": 0, "false": 0, "": 0}
CLASS_COLUMNS = ("class", "label", "character", "glyph", "letter")  # or else the first
SCRIPT_COLUMNS = ("script", "alphabet", "collection", "prefix")

Rows = dict[str, dict[str, list[str]]]  # by script, which may be "", and then by class: its targets


@dataclass(frozen=True)
class ClassTable:
    """The names of the targets, and those that each class has."""

    targets: list[str]
    rows: Rows


def read_class_table(path: Path) -> ClassTable:
    """Read a column of classes, perhaps one of scripts, and a column of 0 and 1 for each target."""
    lines = _widest_reading(path)
    width = max((len(cells) for _, cells in lines), default=0)
    padded = [(number, cells + [""] * (width - len(cells))) for number, cells in lines]
    # A title may stand above the header.
    start = next((row for row, (_, cells) in enumerate(padded) if sum(map(bool, cells)) > 1), len(padded))
    if len(padded) < start + 2:
        raise PaleotypeError(f"{path.name} is not a table by class. Start it with `class,TARGET,TARGET`.")
    (_, header), *body = padded[start:]
    body = [(number, cells) for number, cells in body if cells != header]
    folded_header = [folded(name) for name in header]
    script_at = next((place for place, name in enumerate(folded_header) if name in SCRIPT_COLUMNS), None)
    if not any(name in CLASS_COLUMNS for name in folded_header) and script_at == 0:
        # Alone, `script` names the classes.
        script_at = 0 if any(_mark(cells[1]) is None for _, cells in body) else None
    filled = [
        place for place in range(width) if place != script_at and any(cells[place] for _, cells in body)
    ]
    class_at = next(
        (place for place in filled if folded_header[place] in CLASS_COLUMNS), min(filled, default=0)
    )
    columns = [
        place
        for place in range(width)
        if header[place]
        and place not in (script_at, class_at)
        # Any other is a column of remarks.
        and (place not in filled or any(_mark(cells[place]) is not None for _, cells in body if cells[place]))
    ]
    targets = [header[place] for place in columns]
    if not targets or len(set(targets)) < len(targets):
        raise PaleotypeError(f"{path.name} needs a column of 0 and 1 for each target, under its own name.")
    rows: Rows = defaultdict(dict)
    for number, cells in body:
        if wrong := [place for place in columns if _mark(cells[place]) is None]:
            raise PaleotypeError(
                f"{path.name} line {number} has {cells[wrong[0]]!r} under {header[wrong[0]]!r}. Write 0 or 1."
            )
        script, name = "" if script_at is None else folded(cells[script_at]), cells[class_at]
        present = [header[place] for place in columns if _mark(cells[place])]
        if rows[script].setdefault(name, present) != present:
            raise PaleotypeError(f"{path.name} line {number} gives {name!r} other targets. Keep one row.")
    return ClassTable(targets, dict(rows))


def targets_by_class(rows: Rows, labels: Iterable[str]) -> dict[str, list[str]]:
    """Look up each label's targets.

    Scripts share names such as `dha`, so the classes of one prefix use the script that has most of them.
    """
    names: dict[str, dict[str, str]] = defaultdict(dict)
    for label in labels:
        prefix, _, rest = label.partition(PREFIX_END)
        whole = not rest or any(label in of_script for of_script in rows.values())
        names["" if whole else prefix][label] = label if whole else rest
    found: dict[str, list[str]] = {}
    for prefix, own in names.items():
        best = max(rows, key=lambda s: (s == folded(prefix) != "", len(rows[s].keys() & set(own.values()))))
        found |= {label: rows[best][name] for label, name in own.items() if rows[best].get(name)}
    return found


def _mark(cell: str) -> bool | None:
    number = MARKS.get(cell.lower(), parse_number(cell))
    return bool(number) if number in (0, 1) else None


def _widest_reading(path: Path) -> list[Line]:
    """Under the right delimiter every line falls apart, not only a header that names `|` as a target."""
    found, failure = [], None
    for lines in readings(path):
        try:
            found.append(list(lines))
        except PaleotypeError as error:
            failure = error
    if failure and not any(len(cells) > 1 for lines in found for _, cells in lines[-1:]):
        raise failure
    return max(found, key=lambda lines: sum(len(cells) - 1 for _, cells in lines[1:]), default=[])
