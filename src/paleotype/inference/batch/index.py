"""Which files a run has and which rows, in a temporary database, so that memory does not grow with them."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import groupby
from operator import attrgetter, itemgetter

from paleotype.inference.batch.rows import OutputRow
from paleotype.inference.batch.sources import Source, Unfinished

ROW_FIELDS = [field.name for field in fields(OutputRow)]
SCHEMA = f"""
    PRAGMA journal_mode = OFF;
    CREATE TABLE files (position INTEGER PRIMARY KEY, key BLOB UNIQUE, location BLOB, name, stamp);
    CREATE TABLE rows (key BLOB, {", ".join(ROW_FIELDS)}, UNIQUE (key, page));
"""
ROW_COLUMNS = ", ".join(ROW_FIELDS)
# Rows of files that this run was not given come first, in the order they had.
OUTPUT_ORDER = "position, CASE WHEN position IS NULL THEN rows.rowid ELSE page END"

_row_values = attrgetter(*ROW_FIELDS)


def _key(name: str) -> bytes:
    """The same for `scans/a.jpg`, `./scans/a.jpg` and its absolute path."""
    return os.fsencode(os.path.abspath(name))  # noqa: PTH100 - a Path costs more than the rest of a row


class RunIndex:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # on disk, and gone with the process however that ends
        self._database.executescript(SCHEMA)
        self._database.create_function("is_there", 1, os.path.lexists)
        self._database.create_function("file_name", 1, os.path.basename)

    def close(self) -> None:
        self._database.close()

    def add_files(self, sources: Iterable[Source]) -> int:
        """Returns how many there are; a file given twice counts once."""
        return self._database.executemany(
            "INSERT OR IGNORE INTO files (key, location, name, stamp) VALUES (?, ?, ?, ?)",
            ((_key(file.name), os.fsencode(file.location), file.name, file.stamp) for file in sources),
        ).rowcount

    def add_row(self, row: OutputRow) -> None:
        marks = ", ?" * len(ROW_FIELDS)
        self._database.execute(
            f"INSERT OR REPLACE INTO rows VALUES (?{marks})", (_key(row.path), *_row_values(row))
        )

    def drop_stale_rows(self) -> None:
        """Unreadable pages and changed files are done again. No answer goes just because its file is away."""
        self._database.execute("""
            DELETE FROM rows WHERE rowid IN (
                SELECT rows.rowid FROM rows LEFT JOIN files USING (key) WHERE CASE
                    WHEN position IS NOT NULL THEN status = 'unreadable' OR stamp NOT IN ('', file_stamp)
                    WHEN is_there(key) THEN FALSE
                    -- The same file, moved or named from another working folder, gets a new row.
                    ELSE status = 'unreadable'
                        OR (file_name(key), file_stamp) IN (SELECT file_name(key), stamp FROM files)
                END)
        """)

    def unfinished(self) -> Iterator[Unfinished]:
        for key, location, name, stamp in self._database.execute(
            "SELECT key, location, name, stamp FROM files ORDER BY position"
        ):
            known = self._database.execute("SELECT page, pages FROM rows WHERE key = ?", (key,)).fetchall()
            pages = known[0][1] if known else 1
            if len(known) < pages:
                yield Unfinished(
                    Source(os.fsdecode(location), name, stamp), {page for page, _ in known}, pages
                )

    def lines(self) -> Iterator[str]:
        query = f"SELECT line FROM rows LEFT JOIN files USING (key) ORDER BY {OUTPUT_ORDER}"
        return map(itemgetter(0), self._database.execute(query))

    def answers(self) -> Iterator[tuple[Source, list[OutputRow]]]:
        """This run's files in order, each with its rows."""
        found = self._database.execute(
            f"SELECT location, name, stamp, {ROW_COLUMNS} FROM files JOIN rows USING (key)"
            " ORDER BY position, page"
        )
        for (location, name, stamp), records in groupby(found, itemgetter(0, 1, 2)):
            yield Source(os.fsdecode(location), name, stamp), [OutputRow(*record[3:]) for record in records]

    def count_by_answer(self) -> list[tuple[str, str | None, int]]:
        """Status, label and number of pages, for this run's files."""
        query = "SELECT status, label, count(*) FROM files JOIN rows USING (key) GROUP BY status, label"
        return self._database.execute(query).fetchall()

    def count_rows(self) -> int:
        return self._database.execute("SELECT count(*) FROM rows").fetchone()[0]
