"""Labels of pages in more than one script: `a|b` for equal shares, or `a:0.7|b:0.3`."""

import math
import re
from collections.abc import Iterable, Sequence

from paleotype.data.sheets import Line
from paleotype.errors import PaleotypeError

ROUNDED_SUM = 0.06  # how far from 1 a row of a belonging matrix may add up
SHARE = r":\s*(?:[01]?[.,]\d+|1|[\d.,]+\s*%)"
ONE_SHARE = re.compile(rf".+{SHARE}")
OTHER_SEPARATOR = re.compile(rf"{SHARE}\s*[,;\s]\s*[^\d\s|:][^|:]*{SHARE}")  # as in PAGE XML: `a:0.7, b:0.3`


def parse_weights(cell: str, where: str) -> dict[str, float]:
    """Read a label cell as shares by class. They add up to 1, and the greatest comes first.

    `a`, `a|` and `a:1.0` are all the class `a`. A cell such as `|` or `Type 4:120` is a class's own name.
    """
    if OTHER_SEPARATOR.search(cell):
        raise PaleotypeError(f"{where} has the label {cell!r}. Put a bar between classes, as in a:0.7|b:0.3.")
    parts = [part.strip() for part in cell.split("|") if part.strip()]
    if not parts or ("|" not in cell and not ONE_SHARE.fullmatch(cell)):
        return {cell: 1.0}
    split = [part.rpartition(":") for part in parts]
    numbers = [parse_number(weight) if name else None for name, _, weight in split]
    if all(number is None for number in numbers):
        return _shares((part, 1.0) for part in parts)
    weights = [number for number in numbers if number is not None and number >= 0]
    if len(weights) < len(parts) or not any(weights):
        raise PaleotypeError(
            f"{where} has the label {cell!r}. Give each class a weight, as in a:0.7|b:0.3, or none of them."
        )
    return _shares(zip((name.strip() for name, _, _ in split), weights, strict=True))


def joined_labels(numbers: Sequence[str], rows: Sequence[Line], source: str) -> list[str]:
    """Make one label cell of each row's numbered columns, which hold either weights or a script each."""
    weights = [[parse_number(cell or "0") for cell in cells] for _, cells in rows]
    numeric = [[weight for weight in row if weight is not None] for row in weights]
    # CLaMM's scripts are numbers too, but whole ones, whose rows do not all add up to 1.
    fractions = any(weight % 1 for row in numeric for weight in row)
    ones = all(None not in row for row in weights) and all(sum(row) in (0, 1) for row in numeric)
    if not (fractions or ones):
        return ["|".join(dict.fromkeys(cell for cell in cells if cell not in ("", "0"))) for _, cells in rows]
    labels = []
    for (line, cells), row in zip(rows, weights, strict=True):
        if None in row:
            raise PaleotypeError(
                f"{source} line {line} has {cells[row.index(None)]!r} among weights. Give a number."
            )
        kept = {name: weight for name, weight in zip(numbers, row, strict=True) if weight}
        labels.append(min(kept) if len(kept) == 1 else "|".join(f"{name}:{kept[name]}" for name in kept))
    return labels


def parse_number(text: str) -> float | None:
    """Read a finite number, with a decimal point or comma and perhaps a per cent sign. None otherwise."""
    try:
        number = float(text.strip().removesuffix("%").replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _shares(weights: Iterable[tuple[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for name, weight in weights:
        totals[name] = totals.get(name, 0) + weight
    whole = sum(totals.values())
    return {name: totals[name] / whole for name in sorted(totals, key=lambda n: -totals[n]) if totals[name]}
