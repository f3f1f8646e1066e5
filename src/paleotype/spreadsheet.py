"""CSV whose names and labels stay text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from paleotype.files import atomic_write

# A formula, a number, date or time (01, 1e5, 3-4, 10:30), or a truth value. A mark that the text
# itself starts with is doubled, so that taking one off always gives the text back.
NOT_READ_AS_TEXT = re.compile(r"""\s*[=+\-@]|['\t\r\n]|\s*\d[\d\s.,:/%eE+\-]*\Z|(?i:true|false)\Z""")
PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,10}")  # shown just as it is written


def text_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run or convert."""
    return f"'{text}" if NOT_READ_AS_TEXT.match(text) and not PLAIN_INTEGER.fullmatch(text) else text


def cell_text(cell: str) -> str:
    """The text that `text_cell` was given."""
    return cell.removeprefix("'")


def csv_line(cells: Iterable[object]) -> str:
    """Strings are kept as text, numbers as numbers, and None is an empty cell."""
    line = io.StringIO()
    csv.writer(line).writerow(text_cell(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table whole or not at all, with cells that a spreadsheet will not run."""
    with (
        atomic_write(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        file.write(csv_line(header))
        file.writelines(map(csv_line, rows))
