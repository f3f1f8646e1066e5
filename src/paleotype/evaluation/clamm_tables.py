"""Score anyone's belonging matrix against a table of true labels."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import numpy as np

from paleotype.console import counted, listed
from paleotype.data.paths import folded
from paleotype.data.tables import COLUMNS, column_key, read_named, read_table
from paleotype.data.weights import ROUNDED_SUM, parse_number, parse_weights
from paleotype.errors import PaleotypeError
from paleotype.evaluation.clamm import ClammScores, score_belonging, script_number
from paleotype.io.signatures import SCAN_SUFFIXES

WEIGHT_COLUMN = re.compile(r"(\D*?)0*([1-9][0-9]?)")  # SCRIPT_TYPE7, D7 or 7

Value = TypeVar("Value", int, float)


def score_matrix(matrix: Path, labels: Path) -> tuple[ClammScores, list[str]]:
    """Score a belonging matrix against a table of true labels, and return the scores with any notes."""
    rows = _read_matrix(matrix)
    true_rows, notes = _read_truth(labels)
    # One table may give folders and the other not. They matter only where two files share a name.
    whole = any(
        len({_key(n, False) for n in side}) < len({_key(n, True) for n in side}) for side in (rows, true_rows)
    )
    weights, truth = _by_key(rows, whole, matrix), _by_key(true_rows, whole, labels)
    if truth.keys().isdisjoint(weights):
        raise PaleotypeError(
            f"{matrix.name} and {labels.name} name none of the same files. Give the labels of the same task."
        )
    if missing := [name for name in true_rows if _key(name, whole) not in weights]:
        notes.append(
            f"The matrix lacks {counted(len(missing), 'page')}, counted as wrong: {listed(missing, 3)}."
        )
    if extra := [name for name in rows if _key(name, whole) not in truth]:
        notes.append(f"Skipped {counted(len(extra), 'row')} with no true label: {listed(extra, 3)}.")
    if uneven := sum(abs(sum(row) - 1) > ROUNDED_SUM for row in weights.values()):
        notes.append(f"The weights of {counted(uneven, 'row')} do not sum to 1; only their order is scored.")
    return score_belonging(truth, {key: np.array(row) for key, row in weights.items()}), notes


def _read_matrix(matrix: Path) -> dict[str, Sequence[float]]:
    """Columns go by the number in their name: one entrant's run 1, 10, 11, 12, 2."""
    (line, header), lines = read_named(
        matrix,
        lambda cells: bool(_name_columns(cells) and _weight_columns(cells)),
        "a file and each script's weight. Give the belonging matrix first, "
        "starting `FILENAME,SCRIPT_TYPE1,SCRIPT_TYPE2`",
    )
    columns = _weight_columns(header)
    if sorted(columns.values()) != list(range(1, len(columns) + 1)):
        raise PaleotypeError(
            f"{matrix.name} line {line} numbers its scripts {listed(sorted(columns.values()), 20)}. "
            "Give each number from 1 one column."
        )
    rows: dict[str, Sequence[float]] = {}
    for number, cells in lines:
        name, row = cells[_name_columns(header)[0]], []
        if not name:
            continue  # a total, or a remark
        for place in sorted(columns, key=columns.__getitem__):
            weight = parse_number(cells[place] or "0")
            if weight is None or weight < 0:
                raise PaleotypeError(
                    f"{matrix.name} line {number} has {cells[place]!r} under {header[place]}. "
                    "Give a weight from 0 to 1."
                )
            row.append(weight)
        if rows.setdefault(name, row) != row:
            raise PaleotypeError(f"{matrix.name} line {number} gives {name} other weights. Keep one row.")
    return rows


def _name_columns(header: list[str]) -> list[int]:
    return [place for place, name in enumerate(header) if column_key(name) in COLUMNS["path"]]


def _weight_columns(header: list[str]) -> dict[int, int]:
    """The number in each column of the longest series, by its place."""
    series: dict[str, dict[int, int]] = {}
    for place, name in enumerate(header):
        if match := WEIGHT_COLUMN.fullmatch(column_key(name)):
            series.setdefault(match[1], {})[place] = int(match[2])
    return max((columns for columns in series.values() if len(columns) > 1), key=len, default={})


def _read_truth(labels: Path) -> tuple[dict[str, Sequence[int]], list[str]]:
    truth: dict[str, Sequence[int]] = {}
    named = {}
    for row in (row for row in read_table(labels) if row.label and row.path):
        where, scripts = f"{labels.name} line {row.line}", []
        for label in parse_weights(row.label, where):
            if (number := script_number(label)) is None:
                raise PaleotypeError(
                    f"{where} has the script {label!r}, which is not a CLaMM class. Give its number."
                )
            if not label[0].isdigit():
                named[label] = f"{label} as {number}"
            scripts.append(number)
        if truth.setdefault(row.path, scripts) != scripts:
            raise PaleotypeError(f"{where} gives {row.path} another script. Keep one row.")
    return truth, [f"Read {listed(list(named.values()), 12)}."] if named else []


def _key(name: str, whole: bool) -> str:
    """Entrants leave the extension out."""
    path = PureWindowsPath(folded(name))
    path = path.with_suffix("") if path.suffix in SCAN_SUFFIXES else path
    return path.as_posix() if whole else path.name


def _by_key(rows: dict[str, Sequence[Value]], whole: bool, table: Path) -> dict[str, Sequence[Value]]:
    names: dict[str, str] = {}
    for name in rows:
        if rows[first := names.setdefault(_key(name, whole), name)] != rows[name]:
            raise PaleotypeError(f"{table.name} has both {first} and {name}, which count as one. Rename one.")
    return {key: rows[name] for key, name in names.items()}
