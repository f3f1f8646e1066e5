"""A routing table: which OCR model reads each part of the taxonomy."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from paleotype.console import listed
from paleotype.errors import PaleotypeError
from paleotype.taxonomy import Taxonomy

COLUMN = "ocr_model"  # in the table, and in the rows
OTHERWISE = "*"
BLANK = "blank"


@dataclass(frozen=True)
class Routes:
    """OCR models by name in a taxonomy."""

    models: Mapping[str, str]
    taxonomy: Taxonomy

    def pick(self, safe_label: str | None) -> str | None:
        """Return the model of the nearest listed name at or above this one, or else that of `*`."""
        names = self.taxonomy.lineage(safe_label)[::-1] if safe_label else []
        if safe_label != BLANK:
            names.append(OTHERWISE)
        return next((self.models[name] or None for name in names if name in self.models), None)


def read_routes(path: Path, taxonomy: Taxonomy, classes: Iterable[str]) -> Routes:
    """Read a CSV table with the columns `name` and `ocr_model`, for a model with these classes."""
    known = {_folded(name): name for name in (*taxonomy.nodes, *classes, BLANK, OTHERWISE)}
    models: dict[str, str] = {}
    for written, model in _entries(path):
        if (name := known.get(_folded(written))) is None:
            raise PaleotypeError(
                f"{path} names {written!r}, which the model does not know."
                f" Remove that row, or use one of: {listed(sorted(known.values()), most=100)}."
            )
        if models.setdefault(name, model) != model:
            raise PaleotypeError(f"{path} gives two models for {name}. Keep one of those rows.")
    if not models:
        raise PaleotypeError(f"{path} has no rows. Add one for each OCR model.")
    return Routes(models, taxonomy)


def _entries(path: Path) -> Iterator[tuple[str, str]]:
    try:
        text = path.read_text("utf-8-sig").lstrip()
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        header, *rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)) or [[]]
    except (UnicodeDecodeError, csv.Error) as error:
        raise PaleotypeError(f"{path} is not a CSV table in UTF-8. Save it as CSV UTF-8.") from error
    header = [_folded(cell) for cell in header]
    if header.count("name") != 1 or header.count(COLUMN) != 1:
        raise PaleotypeError(f"{path} needs the columns name and {COLUMN}, once each, in its first line.")
    for row in rows:
        cells = dict(zip(header, map(str.strip, row), strict=False))
        if any(row[len(header) :]):
            raise PaleotypeError(f"{path} has more cells than columns for {row[0]}. Put the cell in quotes.")
        if any(cells.values()):
            yield cells.get("name", ""), cells.get(COLUMN, "")


def _folded(name: str) -> str:
    return normalize("NFC", name).strip().casefold()
