"""Label tables as people save them: the header is found by its names, wherever it stands."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from paleotype.console import listed
from paleotype.data.collection import Item
from paleotype.data.sheets import Line, frame_lines, readings
from paleotype.data.weights import joined_labels
from paleotype.errors import PaleotypeError

if TYPE_CHECKING:
    from pandas import DataFrame

Table: TypeAlias = "Path | DataFrame"

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".jsonl"}
HEADER_WITHIN = 50  # rows from the top
# The names that a column may have, in lower case and without spaces. The first overrides the rest.
COLUMNS = {
    column: [column, *others.split()]
    for column, others in {
        "path": "image file filename filepath imagepath imagefile imagename imagefilename scan",
        "label": "labels class script type scripttype typeface font style category",
        "book": "bookid manuscript shelfmark",
        "split": "",
        "page": "",
    }.items()
}
NUMBERED_LABEL = re.compile(rf"(?:{'|'.join(COLUMNS['label'])})(\d+)")  # as CLaMM's SCRIPT_TYPE1
STATUSES = {"ok", "uncertain", "unfamiliar", "blank", "unreadable"}  # in the output of `classify`

IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True, slots=True)
class LabelRow:
    """The cells of one row of a label table. `others` has the further columns, by their names."""

    line: int
    path: str
    label: str
    book: str
    split: str
    page: str
    others: dict[str, str]


def table_name(table: Table) -> str:
    """Return what messages call the table."""
    return table.name if isinstance(table, Path) else "DataFrame"


def read_table(table: Table, encoding: str | None = None) -> list[LabelRow]:
    """Read the rows of a label table. `encoding` is that of a text file, if the user has named it."""
    (header_line, header), lines = read_named(
        table, _is_header, "a path and a label column. Start it with `path,label,book`", encoding
    )
    if _holds_guesses(header, lines):
        raise PaleotypeError(
            f"{table_name(table)} is output of `paleotype classify`, so its labels are a model's guesses. "
            "Confirm them on the review page (`classify --report`) and give the table that it saves; or, "
            "if you have checked every row, keep only the path, page and label columns."
        )
    places = _places(header, f"{table_name(table)} line {header_line}")
    numbered = {} if "label" in places else _numbered_labels(header)
    taken = {*places.values(), *numbered.values()}
    others = {name: place for place, name in enumerate(header) if name and place not in taken}
    rows = []
    for number, cells in lines:
        known = {column: cells[places[column]] if column in places else "" for column in COLUMNS}
        rows.append(LabelRow(number, **known, others={name: cells[place] for name, place in others.items()}))
    if not numbered:
        return rows
    several = [(number, [cells[place] for place in numbered.values()]) for number, cells in lines]
    labels = joined_labels(list(numbered), several, table_name(table))
    return [replace(row, label=label) for row, label in zip(rows, labels, strict=True)]


def read_named(
    table: Table, is_header: IsHeader, wanted: str, encoding: str | None = None
) -> tuple[Line, list[Line]]:
    """Find the header of any table, and return it and the rows below it, each padded to its length.

    `wanted` completes the error "TABLE has no header naming ...".
    """
    found = _headers(
        readings(table, encoding) if isinstance(table, Path) else iter([frame_lines(table)]), is_header
    )
    if not found:
        raise PaleotypeError(f"{table_name(table)} has no header naming {wanted}.")
    if len(found) > 1:
        raise PaleotypeError(f"{table_name(table)} has labels on {len(found)} sheets. Put them on one.")
    (header_line, header), lines = found[0]
    rows = []
    for number, cells in lines:
        if any(cells[len(header) :]):
            raise PaleotypeError(
                f"{table_name(table)} line {number} has more cells than the header on line {header_line}. "
                "Put quotation marks around a value that holds the separator."
            )
        cells = (cells + [""] * len(header))[: len(header)]
        if cells != header:  # tables joined end to end repeat it
            rows.append((number, cells))
    return (header_line, header), rows


def holds_labels(table: Path) -> bool:
    """Tell a label table from the other tables that lie among scans, such as the output of `classify`."""
    try:
        # Any bytes are Latin-1, so a table is not passed over for its code page: `read_table` reports that.
        found = _headers(readings(table, "latin-1"), _is_header)
        return any(not _holds_guesses(header, lines) for (_, header), lines in found)
    except PaleotypeError:
        return False


def _holds_guesses(header: list[str], lines: Iterable[Line]) -> bool:
    """Tell the output of `classify`, even with some of its columns deleted."""
    keys = [column_key(name) for name in header]
    if "filestamp" in keys:
        return True
    if not {"status", "confidence"} <= set(keys):
        return False
    place = keys.index("status")
    return all(
        cells[place] in STATUSES for _, cells in lines if any(cells[place : place + 1]) and cells != header
    )


def _headers(ways: Iterator[Iterator[Line]], is_header: IsHeader) -> list[tuple[Line, Iterator[Line]]]:
    """Each reading of the file that has a header: that line, and the lines after it."""
    found, failure = [], None
    for lines in ways:
        try:
            if header := next((line for line in islice(lines, HEADER_WITHIN) if is_header(line[1])), None):
                found.append((header, lines))
        except PaleotypeError as error:  # under the wrong delimiter, quotation marks need not pair up
            failure = error
    if failure and not found:
        raise failure
    return found


def column_key(name: str) -> str:
    """Reduce a column's name to its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", name.casefold())


def column_value(item: Item, column: str) -> str:
    """Return the item's cell in one of the table's other columns, whatever the case of its name."""
    return next((value for name, value in item.columns.items() if column_key(name) == column_key(column)), "")


def _is_header(cells: list[str]) -> bool:
    keys = {column_key(cell) for cell in cells}
    labelled = keys.intersection(COLUMNS["label"]) or _numbered_labels(cells)
    return bool(keys.intersection(COLUMNS["path"]) and labelled)


def _numbered_labels(header: list[str]) -> dict[str, int]:
    """The place of each, by its number."""
    matches = {place: NUMBERED_LABEL.fullmatch(column_key(name)) for place, name in enumerate(header)}
    return {match[1]: place for place, match in matches.items() if match}


def _places(header: list[str], where: str) -> dict[str, int]:
    keys = [column_key(name) for name in header]
    places = {}
    for column, names in COLUMNS.items():
        accepted = [column] if column in keys else names
        matches = [place for place, key in enumerate(keys) if key in accepted]
        if len(matches) > 1:
            raise PaleotypeError(
                f"{where} has several columns that could be the {column}: "
                f"{listed([header[place] for place in matches])}. Name exactly one `{column}`."
            )
        if matches:
            places[column] = matches[0]
    return places
