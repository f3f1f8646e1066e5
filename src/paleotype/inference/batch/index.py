"""Which files a run has and which rows, in a temporary database, so that memory does not grow with them."""

import os
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter

from paleotype.errors import PaleotypeError
from paleotype.files import written_name
from paleotype.inference.batch.rows import OutputRow
from paleotype.inference.batch.work import Unfinished
from paleotype.io.locations import is_url
from paleotype.io.pages import PageRef

ROW_FIELDS = [field.name for field in fields(OutputRow)]
ROW_COLUMNS = ", ".join(ROW_FIELDS)
SCHEMA = f"""
    PRAGMA journal_mode = OFF;
    CREATE TABLE files (position INTEGER PRIMARY KEY, key UNIQUE, stamp, file_name, ref);
    CREATE TABLE rows (key, {ROW_COLUMNS}, UNIQUE (key, page));
    CREATE TABLE books (position INTEGER PRIMARY KEY, book);
"""
# Rows of files that this run was not given come first, in the order they had.
OUTPUT_ORDER = "position, CASE WHEN position IS NULL THEN rows.rowid ELSE page END"
ROWS_AT_ONCE = 1000

_row_values = attrgetter(*ROW_FIELDS)


@dataclass(frozen=True, slots=True)
class ListedFile:
    """A file of this run, and the rows that it has."""

    ref: PageRef
    location: str
    stamp: str  # its fingerprint when it was listed
    rows: list[OutputRow]

    @property
    def pages(self) -> int:
        """The number of its pages. Until it has been opened, it counts as one."""
        return self.rows[0].pages if self.rows else 1


class RunIndex:
    """A run's files and rows, both by where the file is."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # on disk, and gone with the process however that ends
        self._database.executescript(SCHEMA)
        self._real_folder = lru_cache(maxsize=256)(os.path.realpath)

    def close(self) -> None:
        """Delete the database."""
        self._database.close()

    def location(self, identity: str) -> str:
        """Say where a file is, in the same words by whichever linked folder it was reached."""
        if is_url(identity):
            return identity
        folder, name = os.path.split(identity)
        return written_name(os.path.join(self._real_folder(folder), name))  # noqa: PTH118 - a Path is slow

    def add_files(self, refs: Iterable[PageRef]) -> int:
        """Add the run's files, and return how many there are. A file given twice counts once."""
        located = ((self.location(ref.identity), ref) for ref in refs)
        added = self._database.executemany(
            "INSERT OR IGNORE INTO files (key, stamp, file_name, ref) VALUES (?, ?, ?, ?)",
            ((key, ref.fingerprint, _file_name(key), pickle.dumps(ref)) for key, ref in located),
        )
        return added.rowcount

    def add_row(self, row: OutputRow) -> None:
        """Add a row, in the place of any other for that page."""
        marks = ", ?" * len(ROW_FIELDS)
        self._database.execute(
            f"INSERT OR REPLACE INTO rows VALUES (?{marks})", (_key(row), *_row_values(row))
        )

    def add_earlier_row(self, row: OutputRow) -> None:
        """Add a row that the output held. Raises if that would lose an edit."""
        query = "SELECT line, edited FROM rows WHERE key = ? AND page = ?"
        for line, edited in self._database.execute(query, (_key(row), row.page)).fetchall():
            if line != row.line and (edited or row.edited):
                raise PaleotypeError(f"the output has two rows for {row.path}, page {row.page}. Remove one.")
        self.add_row(row)

    def remove_row(self, row: OutputRow) -> None:
        """Take a row out."""
        self._database.execute("DELETE FROM rows WHERE key = ? AND page = ?", (_key(row), row.page))

    def stamp_at(self, location: str) -> str | None:
        """Give the fingerprint of this run's file at a location, or None if it has none there."""
        found = self._database.execute("SELECT stamp FROM files WHERE key = ?", (location,)).fetchone()
        return found and found[0]

    def has_page(self, location: str, page: int) -> bool:
        """Tell whether a page has a row."""
        query = "SELECT 1 FROM rows WHERE key = ? AND page = ?"
        return bool(self._database.execute(query, (location, page)).fetchone())

    def has_twin(self, row: OutputRow) -> bool:
        """Tell whether this run has a file with the name, size and time of the row's."""
        self._database.execute("CREATE INDEX IF NOT EXISTS stamps ON files (stamp, file_name)")
        query = "SELECT 1 FROM files WHERE stamp = ? AND file_name = ?"
        return bool(self._database.execute(query, (row.file_stamp, _file_name(row.path))).fetchone())

    def rows_at(self, location: str) -> list[OutputRow]:
        """Give a file's rows, by page."""
        query = f"SELECT {ROW_COLUMNS} FROM rows WHERE key = ? ORDER BY page"
        return [OutputRow(*record) for record in self._database.execute(query, (location,))]

    def strays(self) -> Iterator[OutputRow]:
        """Yield the rows that belong to none of this run's files. They may be changed meanwhile."""
        return self._rows_where("position IS NULL")

    def outdated(self) -> Iterator[OutputRow]:
        """Yield the rows of this run's files that were unreadable, or have changed since."""
        return self._rows_where("position AND (status = 'unreadable' OR stamp NOT IN ('', file_stamp))")

    def _rows_where(self, condition: str) -> Iterator[OutputRow]:
        query = f"""
            SELECT rows.rowid, {ROW_COLUMNS} FROM rows LEFT JOIN files USING (key)
            WHERE rows.rowid > ? AND {condition} ORDER BY rows.rowid LIMIT {ROWS_AT_ONCE}
        """
        last = 0
        while records := self._database.execute(query, (last,)).fetchall():
            last = records[-1][0]
            yield from (OutputRow(*record[1:]) for record in records)

    def count_unfinished(self) -> int:
        """Count the files that lack a row for some page."""
        return sum(1 for _ in self._lacking())

    def unfinished(self) -> Iterator[Unfinished]:
        """Yield the files that lack a row for some page, in order."""
        for key, stamp, ref, done, pages in self._lacking():
            yield Unfinished(pickle.loads(ref), done, pages, key, stamp)

    def _lacking(self) -> Iterator[tuple[str, str, bytes, set[int], int]]:
        for key, stamp, ref in self._database.execute("SELECT key, stamp, ref FROM files ORDER BY position"):
            known = self._database.execute("SELECT page, pages FROM rows WHERE key = ?", (key,)).fetchall()
            pages = known[0][1] if known else 1
            if len(known) < pages:
                yield key, stamp, ref, {page for page, _ in known}, pages

    def lines(self) -> Iterator[str]:
        """Yield the text of every row, in the output's order."""
        query = f"SELECT line FROM rows LEFT JOIN files USING (key) ORDER BY {OUTPUT_ORDER}"
        return map(itemgetter(0), self._database.execute(query))

    def files(self) -> Iterator[ListedFile]:
        """Yield this run's files, in order."""
        return map(
            self._listed, self._database.execute("SELECT key, stamp, ref FROM files ORDER BY position")
        )

    def answers(self) -> Iterator[tuple[PageRef, list[OutputRow]]]:
        """Yield this run's files that have rows, in order, each with its rows."""
        return ((file.ref, file.rows) for file in self.files() if file.rows)

    def books(self, book_of: Callable[[ListedFile], str]) -> Iterator[tuple[str, list[ListedFile]]]:
        """Yield each book's name and files, in the order of their first files."""
        self._database.executemany(
            "INSERT OR REPLACE INTO books VALUES (?, ?)", enumerate(map(book_of, self.files()), 1)
        )
        found = self._database.execute("""
            SELECT book, key, stamp, ref FROM files JOIN books USING (position)
            ORDER BY min(position) OVER (PARTITION BY book), position
        """)
        for book, records in groupby(found, itemgetter(0)):
            yield book, [self._listed(record[1:]) for record in records]

    def _listed(self, record: tuple[str, str, bytes]) -> ListedFile:
        key, stamp, ref = record
        return ListedFile(pickle.loads(ref), key, stamp, self.rows_at(key))

    def count_by_answer(self) -> list[tuple[str, str | None, str | None, int]]:
        """Give each status, label and safe label of this run's files, with its number of pages."""
        query = "SELECT status, label, safe_label, count(*) FROM files JOIN rows USING (key) GROUP BY 1, 2, 3"
        return self._database.execute(query).fetchall()

    def count_rows(self, edited_only: bool = False) -> int:
        """Count the rows, of this run's files or not."""
        return self._database.execute(
            "SELECT count(*) FROM rows WHERE edited >= ?", (edited_only,)
        ).fetchone()[0]


def _key(row: OutputRow) -> str:
    return row.location or f"?{row.file_stamp} {row.path}"


def _file_name(location: str) -> str:
    return os.path.basename(location)  # noqa: PTH119
