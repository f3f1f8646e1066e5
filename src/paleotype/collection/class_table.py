"""A table by class: which of several targets, such as stroke primitives, each class has."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from paleotype.collection.items import PREFIX_END
from paleotype.collection.paths import folded
from paleotype.collection.sheets import Line, readings
from paleotype.errors import PaleotypeError

MARKS = {"1": True, "yes": True, "true": True, "x": True, "0": False, "no": False, "false": False, "": False}

Rows = dict[str, dict[str, list[str]]]  # by script, which may be "", and then by class: its targets


@dataclass(frozen=True)
class ClassTable:
    targets: list[str]
    rows: Rows


def read_class_table(path: Path) -> ClassTable:
    """A column of classes, perhaps after one of scripts, and then a column of 0 and 1 for each target."""
    lines = _widest_reading(path)
    width = max((len(cells) for _, cells in lines), default=0)
    padded = [(number, cells + [""] * (width - len(cells))) for number, cells in lines]
    # A title may stand above the header.
    start = next((row for row, (_, cells) in enumerate(padded) if sum(map(bool, cells)) > 1), len(padded))
    if len(padded) < start + 2:
        raise PaleotypeError(f"{path.name} is not a table by class. Start it with `class,TARGET,TARGET`.")
    (_, header), *body = padded[start:]
    body = [(number, cells) for number, cells in body if cells != header]
    named = [place for place, name in enumerate(header) if name or any(cells[place] for _, cells in body)]
    marked = [2 * sum(cells[place].lower() in MARKS for _, cells in body) > len(body) for place in named]
    keys, columns = (named[:1], named[1:]) if any(marked[1:2]) else (named[:2], named[2:])
    columns = [place for place in columns if header[place]]
    targets = [header[place] for place in columns]
    if not targets or len(set(targets)) < len(targets):
        raise PaleotypeError(f"{path.name} needs a column of 0 and 1 for each target, under its own name.")
    rows: Rows = defaultdict(dict)
    for number, cells in body:
        if wrong := [place for place in columns if cells[place].lower() not in MARKS]:
            raise PaleotypeError(
                f"{path.name} line {number} has {cells[wrong[0]]!r} under {header[wrong[0]]!r}. Write 0 or 1."
            )
        script, name = folded(cells[keys[0]]) if len(keys) > 1 else "", cells[keys[-1]]
        present = [header[place] for place in columns if MARKS[cells[place].lower()]]
        if rows[script].setdefault(name, present) != present:
            raise PaleotypeError(f"{path.name} line {number} gives {name!r} other targets. Keep one row.")
    return ClassTable(targets, dict(rows))


def targets_by_class(rows: Rows, labels: Iterable[str]) -> dict[str, list[str]]:
    """Scripts share names such as `dha`, so the classes of one prefix go by the script that has most."""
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
