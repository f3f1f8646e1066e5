"""Label tables as people save them: the header is found by its names, wherever it stands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from paleotype.collection.sheets import Line, readings
from paleotype.errors import PaleotypeError
from paleotype.wording import listed

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
HEADER_WITHIN = 50  # rows from the top
# The names that a column may have, in lower case and without spaces. The first overrides the rest.
COLUMNS = {
    "path": ("path", "image", "file", "filename", "filepath", "imagepath", "imagefile", "imagename", "scan"),
    "label": ("label", "class", "script", "type", "scripttype", "typeface", "font", "style", "category"),
    "book": ("book", "bookid", "manuscript", "shelfmark"),
    "split": ("split",),
    "page": ("page",),
}


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    path: str
    label: str
    book: str
    split: str
    page: str
    others: dict[str, str]


def read_table(table: Path) -> list[Row]:
    found = _headers(table)
    if not found:
        raise PaleotypeError(
            f"{table.name} has no header naming a path and a label column. Start it with `path,label,book`."
        )
    if len(found) > 1:
        raise PaleotypeError(f"{table.name} has labels on {len(found)} sheets. Put them on one.")
    (header_line, header), lines = found[0]
    places = _places(header, f"{table.name} line {header_line}")
    others = {name: place for place, name in enumerate(header) if name and place not in places.values()}
    rows = []
    for number, cells in lines:
        if any(cells[len(header) :]):
            raise PaleotypeError(
                f"{table.name} line {number} has more cells than the header on line {header_line}. "
                "Put quotation marks around a value that holds the separator."
            )
        cells += [""] * (len(header) - len(cells))
        if cells[: len(header)] != header:  # tables joined end to end repeat it
            known = {column: cells[places[column]] if column in places else "" for column in COLUMNS}
            rows.append(Row(number, **known, others={name: cells[place] for name, place in others.items()}))
    return rows


def holds_labels(table: Path) -> bool:
    """False for other files that lie among scans, such as the output of `classify`."""
    try:
        return any(not {"status", "confidence"} <= set(header) for (_, header), _ in _headers(table))
    except PaleotypeError:
        return False


def _headers(table: Path) -> list[tuple[Line, Iterator[Line]]]:
    """Each reading of the file that has a header: that line, and the lines after it."""
    found, failure = [], None
    for lines in readings(table):
        try:
            if header := next((line for line in islice(lines, HEADER_WITHIN) if _is_header(line[1])), None):
                found.append((header, lines))
        except PaleotypeError as error:  # under the wrong delimiter, quotation marks need not pair up
            failure = error
    if failure and not found:
        raise failure
    return found


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _is_header(cells: list[str]) -> bool:
    keys = {_key(cell) for cell in cells}
    return bool(keys.intersection(COLUMNS["path"]) and keys.intersection(COLUMNS["label"]))


def _places(header: list[str], where: str) -> dict[str, int]:
    keys = [_key(name) for name in header]
    places = {}
    for column, names in COLUMNS.items():
        accepted = (column,) if column in keys else names
        matches = [place for place, key in enumerate(keys) if key in accepted]
        if len(matches) > 1:
            raise PaleotypeError(
                f"{where} has several columns that could be the {column}: "
                f"{listed([header[place] for place in matches])}. Name exactly one `{column}`."
            )
        if matches:
            places[column] = matches[0]
    return places
