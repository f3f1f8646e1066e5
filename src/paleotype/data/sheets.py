"""The cells of a CSV, TSV, JSON Lines or xlsx file, or of a DataFrame, as text with line numbers."""

import csv
import io
import json
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import chardet

from paleotype.errors import PaleotypeError
from paleotype.spreadsheet import text_cell

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_TABLE_BYTES = 256 * 2**20  # once unpacked; several million rows of CSV
MAX_SHEET_CELLS = 20_000_000
UNREAD_SUFFIXES = {".xls", ".ods", ".numbers", ".parquet"}
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]
# Code pages cannot be told apart in a small table, so the commonest is assumed, and the user is told.
ASSUMED = "Windows-1252"
DELIMITERS = ",;\t|"
INVISIBLE = re.compile("[\\0\\ufeff\\u200b]")
NAME_IT = "name its code page, as in --encoding cp1250, or save it as CSV UTF-8."
END = "end of the table"

Line = tuple[int, list[str]]


def readings(path: Path, encoding: str | None = None) -> Iterator[Iterator[Line]]:
    """Yield each way to read the file: each sheet of a workbook, or a text file under each delimiter.

    Empty rows are left out. `encoding` is the code page of a text file that is not Unicode.
    """
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise PaleotypeError(
            f"{path.name} is in a format that paleotype does not read. Save it as xlsx or CSV."
        )
    if zipfile.is_zipfile(path):
        yield from (_tidy(_sheet_lines(path, sheet)) for sheet in _sheets(path))
    elif path.suffix.lower() == ".jsonl":
        yield _tidy(_json_lines(path, _text(path, encoding)))
    else:
        text = _text(path, encoding)
        yield from (_tidy(_text_lines(path, text, delimiter)) for delimiter in DELIMITERS)


def code_page_note(path: Path, values: Iterable[str]) -> str | None:
    """Say which code page was assumed for a table that is not Unicode, and show one of its values as read."""
    example = next((value for value in values if not value.isascii()), None)
    if example is None or zipfile.is_zipfile(path) or _unicode_form(path.read_bytes()):
        return None
    return (
        f"{path.name} is not Unicode, so the code page {ASSUMED} was assumed, which gives {example!r}. "
        f"If that is wrong, {NAME_IT}"
    )


def _unicode_form(content: bytes) -> str | None:
    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=[*UNICODE, ASSUMED], no_match_encoding=ASSUMED
    )["encoding"]
    return found if found and found.lower().startswith("utf") else None


def _text(path: Path, encoding: str | None) -> str:
    content = path.read_bytes()
    encoding = _unicode_form(content) or encoding or ASSUMED
    try:
        return content.decode(encoding)
    except LookupError:
        raise PaleotypeError(f"There is no encoding {encoding!r}. Give a name such as cp1250.") from None
    except UnicodeError:
        raise PaleotypeError(
            f"{path.name} is not text in the encoding {encoding}. To read it, {NAME_IT}"
        ) from None


def _json_lines(path: Path, text: str) -> Iterator[Line]:
    """The keys of all the objects make a header, as line 0. It comes first even if a line is broken."""
    records, broken = {}, []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records[number] = {**json.loads(line)} if line.strip() else {}
        except (ValueError, TypeError, RecursionError):
            broken.append(number)
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    yield 0, keys
    if broken:
        raise PaleotypeError(f"{path.name} line {broken[0]} is not a JSON object. Mend or remove it.")
    yield from ((number, [_cell(record.get(key)) for key in keys]) for number, record in records.items())


def frame_lines(frame: "DataFrame") -> Iterator[Line]:
    """Give a DataFrame's column names as line 1, and its rows as text from line 2."""
    named_index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    cells = frame.reset_index(named_index) if named_index else frame
    rows = cells.astype(object).where(cells.notna(), "").itertuples(index=False)
    return _tidy(enumerate(([*map(_cell, row)] for row in (cells.columns, *rows)), 1))


def _cell(value: object) -> str:
    if isinstance(value, list):  # as of a page with several labels
        return "|".join(map(_cell, value))
    if isinstance(value, float) and value.is_integer():  # one empty cell makes a whole column floats
        return str(int(value))
    return "" if value is None else str(value)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise PaleotypeError(
            f"{path.name} holds {size / 2**20:,.0f} MB, over the limit of {MAX_TABLE_BYTES // 2**20} MB "
            "for a table. Keep only the path, label, book and split columns, and save it as CSV."
        )


def _tidy(lines: Iterable[Line]) -> Iterator[Line]:
    for number, cells in lines:
        tidied = [_plain(cell) for cell in cells]
        if any(tidied):
            yield number, tidied


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFC", INVISIBLE.sub("", cell).strip())
    # Take off the apostrophe that kept a cell as text in a spreadsheet, but not that of 't Hoen.
    return text[1:] if text_cell(text[1:]) == text else text


def _text_lines(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    # A quotation mark that is never closed swallows the rows after it, and END with them.
    source = io.StringIO(f"{text}\n{END}", newline=None)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if cells == [END]:
                return
            if cells and cells[-1].endswith(f"\n{END}"):
                break
            yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        pass  # a cell past the reader's size limit, which has the same cause
    raise PaleotypeError(f"{path.name} line {start} opens a quotation mark that is never closed. Close it.")


def _sheets(path: Path) -> list[Any]:
    import openpyxl  # slow to import, and most tables are text

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            return list(openpyxl.load_workbook(file, data_only=True, keep_links=False).worksheets)
    except PaleotypeError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise PaleotypeError(
            f"{path.name} is not a readable xlsx workbook. Save it again, or as CSV."
        ) from error


def _sheet_lines(path: Path, sheet: Any) -> Iterator[Line]:
    if sheet.max_row * sheet.max_column > MAX_SHEET_CELLS:
        raise PaleotypeError(
            f"Sheet {sheet.title!r} of {path.name} spans over {MAX_SHEET_CELLS:,} cells. Save it as CSV."
        )
    # A label or book merged down a column belongs to each of its rows.
    merged = {
        (row, span.min_col): sheet.cell(span.min_row, span.min_col)
        for span in sheet.merged_cells.ranges
        for row in range(span.min_row, span.max_row + 1)
    }
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, [_as_shown(merged.get((number, cell.column), cell)) for cell in cells]


def _as_shown(cell: Any) -> str:
    if isinstance(cell.value, int | float) and not isinstance(cell.value, bool) and cell.value % 1 == 0:
        digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 1
        return f"{int(cell.value):0{digits}d}"
    return "" if cell.value is None else str(cell.value)
