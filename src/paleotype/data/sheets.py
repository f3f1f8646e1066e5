"""The cells of a CSV, TSV or xlsx file, as text, with the line that each row is on."""

import csv
import io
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
UNREAD_SUFFIXES = {".xls", ".ods", ".numbers"}
# Other code pages are left out: in a small table they cannot be told from Windows-1252.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
# What another alphabet becomes in Windows-1252: a run of accents, or a sign within a word.
GARBLED = re.compile(r"[^\0-\xa0]{4}|[^\W\d][£¥¦¨©¯±³¸¹¼¾¿¡ƒˆ˜‰‹†‡„‚•™]+[^\W\d]|\ufffd")
DELIMITERS = ",;\t|"
INVISIBLE = re.compile("[\\0\\ufeff\\u200b]")
END = "end of the table"

Line = tuple[int, list[str]]


def readings(
    path: Path, encoding: str | None = None, *, guess_letters: bool = False
) -> Iterator[Iterator[Line]]:
    """Each sheet of a workbook, or a text file under each delimiter. Empty rows are left out."""
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise PaleotypeError(
            f"{path.name} is in a format that paleotype does not read. Save it as xlsx or CSV."
        )
    if zipfile.is_zipfile(path):
        yield from (_tidy(_sheet_lines(path, sheet)) for sheet in _sheets(path))
        return
    content = path.read_bytes()
    guess_letters = guess_letters or bool(encoding)
    encoding = (
        encoding
        or chardet.detect(
            content, max_bytes=len(content) + 1, include_encodings=ENCODINGS, no_match_encoding="cp1252"
        )["encoding"]
    )
    if encoding is None:
        raise PaleotypeError(
            f"{path.name} is not a table that paleotype can read. Save it as UTF-8 CSV or xlsx."
        )
    text = content.decode(encoding, errors="replace")
    if not guess_letters and not encoding.lower().startswith("utf") and (garbled := GARBLED.search(text)):
        line = text.count("\n", 0, garbled.start()) + 1
        raise PaleotypeError(
            f"{path.name} is in a code page that paleotype does not read: line {line} comes out with "
            f"{garbled[0]!r}. Save it as CSV UTF-8, or as xlsx."
        )
    yield from (_tidy(_text_lines(path, text, delimiter)) for delimiter in DELIMITERS)


def frame_lines(frame: "DataFrame") -> Iterator[Line]:
    """Give a DataFrame's column names as line 1, and its rows as text from line 2."""
    named_index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    cells = frame.reset_index(named_index) if named_index else frame
    rows = cells.astype(object).where(cells.notna(), "").itertuples(index=False)
    return _tidy(enumerate(([*map(_frame_cell, row)] for row in (cells.columns, *rows)), 1))


def _frame_cell(value: object) -> str:
    # One empty cell turns a column of whole numbers into floats.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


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
