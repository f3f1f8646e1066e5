"""One row a book: its pooled answer, and its pages counted by script."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path, PurePath
from typing import TypeVar

from paleotype.files import written_name
from paleotype.inference import routes as routing
from paleotype.inference.batch.index import ListedFile, RunIndex
from paleotype.inference.batch.rows import DECIMALS, SAFE, OutputRow, RowFormat
from paleotype.inference.books import BookPrediction, pool_book
from paleotype.inference.predictor import Model
from paleotype.io.locations import is_url, name_below, natural_order, normalised, parts_below, suffix_of
from paleotype.io.pages import PageRef
from paleotype.outputs import OutputFolder, check_output
from paleotype.spreadsheet import cell_text, write_csv

NO_SCRIPT = ("uncertain", "unfamiliar", "unreadable")
LEADING = ("book", "label", "pages", *NO_SCRIPT, "blank", "model")
POOLED = ("confidence", *SAFE, "second_label", "second_pages", "not_read")

BookOf = Callable[[PageRef, int], str]  # is given a file and the number of its pages
Placed = list[tuple[int, OutputRow]]  # rows in reading order, each with its place in the book, from 1
File = TypeVar("File")


@dataclass(frozen=True)
class Books:
    """Says which book a file of a run is in, and what a book's pages add up to."""

    model: Model
    rows: RowFormat
    root: Path
    depth: int | None  # of the books' folders below `root`; None for each scan's own folder

    def book_of(self, ref: PageRef, pages: int) -> str:
        """Name a file's book, in the words that the user named the file in."""
        if ref.book:
            return ref.book
        if is_url(ref.name):
            return ref.name if _is_a_book(ref, pages) else ref.name.partition("?")[0].rpartition("/")[0]
        return str(_book(PurePath(ref.name), ref, pages, self.root, self.depth))

    def is_settled(self, placed: Placed) -> bool:
        """Tell whether these pages of a book agree so well that no more need be read."""
        return self._pool(placed).settled

    def write(self, path: Path, index: RunIndex) -> None:
        """Write the table of the run's books."""
        routed = [routing.COLUMN] if self.rows.routes else []
        header = [*LEADING, *POOLED, *routed, *(f"pages_{name}" for name in self.model.classes)]
        books = index.books(lambda file: self.book_of(file.ref, file.pages))
        with OutputFolder(path.parent).write(path.name, _is_released_table) as partial:
            write_csv(partial, header, (self._cells(name, files) for name, files in books))

    def _cells(self, name: str, files: list[ListedFile]) -> list[object]:
        """Only `ok` pages count towards a script, and blank ones are not among `pages`."""
        placed, length = [], 0
        for file in in_reading_order(files, lambda file: file.ref):
            placed += [(length + row.page, row) for row in file.rows]
            length += file.pages
        statuses = Counter(row.status for _, row in placed)
        scripts = Counter(row.label for _, row in placed if row.status == "ok")
        book = self._pool(placed)
        status = "unreadable" if statuses["unreadable"] == len(placed) else "ok"
        return [
            *(name, book.label, len(placed) - statuses["blank"]),
            *(statuses[each] for each in (*NO_SCRIPT, "blank")),
            *(self.model.identity, book.confidence and round(book.confidence, DECIMALS)),
            *(getattr(book, each) for each in SAFE),
            *(book.second_label, self._second_ranges(book, placed), length - len(placed)),
            *self.rows.routed({"status": status, "safe_label": book.safe_label}).values(),
            *(scripts[each] for each in self.model.classes),
        ]

    def _pool(self, placed: Placed) -> BookPrediction:
        return pool_book(self.model, [replace(self.rows.prediction(row), page=at) for at, row in placed])

    def _second_ranges(self, book: BookPrediction, placed: Placed) -> str | None:
        """A range runs on over pages that may be in that script too: blank, doubtful or unread ones."""
        if book.second_label is None:
            return None
        taxonomy, second = self.model.taxonomy, set(book.second_pages)
        others = (
            at
            for at, row in placed
            if row.safe_label
            and row.status != "blank"
            and taxonomy.is_writing(row.safe_label)
            and not taxonomy.covers(row.safe_label, book.second_label)
        )
        return page_ranges(second, others)


def page_ranges(pages: set[int], breaks: Iterable[int]) -> str:
    """Spell pages as ranges, such as `2-5, 10`. A range ends only at one of the `breaks`."""
    runs = (list(run) for inside, run in groupby(sorted({*pages, *breaks}), pages.__contains__) if inside)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def in_reading_order(files: Sequence[File], ref_of: Callable[[File], PageRef]) -> list[File]:
    """Keep the order of a manifest or a METS file. Other files go by name, with 2 before 10."""
    if any(ref_of(file).canvas for file in files):
        return list(files)
    return sorted(files, key=lambda file: natural_order(ref_of(file).identity))


def book_below(ref: PageRef, pages: int, root: Path, depth: int | None) -> str:
    """Name a page's book from the name of `root` down, so that it is the same in every working folder."""
    if ref.book and is_url(ref.book):
        return ref.book
    if ref.book:
        return written_name("/".join(parts_below(str(normalised(ref.book)), root.parent)))
    return _book(name_below(ref, root.parent), ref, pages, root, depth).as_posix()


def _book(name: PurePath, ref: PageRef, pages: int, root: Path, depth: int | None) -> PurePath:
    if _is_a_book(ref, pages) or not name.parents:
        return name
    folders_below_root = len(parts_below(ref.identity, root)) - 1
    levels_up = 0 if depth is None else max(folders_below_root - depth, 0)
    return name.parents[min(levels_up, len(name.parents) - 1)]


def _is_a_book(ref: PageRef, pages: int) -> bool:
    return pages > 1 or suffix_of(ref.name) == ".pdf"


def check_books_table(path: Path) -> None:
    """Raise unless the table of books can be written at this path, and nothing would be lost."""
    check_output(path, _is_released_table)


def _is_released_table(path: Path) -> bool:
    """The first release kept no record of its table. In one that is unedited, every row adds up."""
    with path.open(encoding="utf-8", newline="") as file:
        try:
            header = next(csv.reader(file), [])
            counted = header[len(LEADING) :]
            if header[: len(LEADING)] != list(LEADING) or not all(
                each.startswith("pages_") for each in counted
            ):
                return False
            classes = [each.removeprefix("pages_") for each in counted]
            return all(_adds_up(row, classes) for row in csv.reader(file))
        except (ValueError, csv.Error):
            return False


def _adds_up(row: list[str], classes: list[str]) -> bool:
    _, label, pages, uncertain, unfamiliar, unreadable, blank, model, *counts = row
    scripts = dict(zip(classes, map(int, counts), strict=True))
    most = max(scripts.values(), default=0)
    return (
        int(pages) == sum(map(int, (uncertain, unfamiliar, unreadable, *counts)))
        and blank.isdecimal()
        and bool(re.fullmatch("[0-9a-f]{12}", cell_text(model)))
        and (scripts.get(cell_text(label)) == most if most else not label)
    )
