"""Decide which rows of earlier runs still hold. No answer goes just because its file is away."""

import os
from collections.abc import Collection
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.inference.batch.index import RunIndex
from paleotype.inference.batch.rows import OutputRow, RowFormat
from paleotype.io.locations import is_url, normalised


def drop_stale_rows(index: RunIndex, rows: RowFormat, output: Path, opened: Collection[str]) -> None:
    """Take out the rows that this run will write anew. `opened` is that of its `Listing`."""
    found_released_rows = _follow_paths(index, rows)
    # The first release did not say in which folder its paths start.
    same_folder = found_released_rows or output.resolve().is_relative_to(Path.cwd())
    opened = set(map(index.location, opened))
    for row in index.strays():
        if _is_superseded(row, index, opened, same_folder):
            _drop(row, index, has_changed=row.status != "unreadable")
    for row in index.outdated():
        _drop(row, index, has_changed=index.stamp_at(row.location) not in ("", row.file_stamp))


def _follow_paths(index: RunIndex, rows: RowFormat) -> bool:
    """Give a new location to each row that has lost its own, if its path now leads to the very same file.

    That is so after the working folder has moved, and for rows of the first release, which have no
    location. Returns whether there were any of those.
    """
    found_released_rows = False
    for row in index.strays():
        if is_url(row.path) or (row.location and _holder(row.location)):
            continue
        location = _named_by(row, index)
        if index.stamp_at(location) == row.file_stamp and not index.has_page(location, row.page):
            index.remove_row(row)
            index.add_row(rows.row(rows.fields(row) | {"location": location}, row.edited))
            found_released_rows |= not row.location
    return found_released_rows


def _is_superseded(row: OutputRow, index: RunIndex, opened: Collection[str], same_folder: bool) -> bool:
    location = row.location or _named_by(row, index)
    is_listed = not row.location and index.stamp_at(location) is not None
    if is_listed and (same_folder or Path(row.path).is_absolute()):
        return True
    holder = _holder(location)
    if row.status == "unreadable":
        return holder is None or holder in opened
    return (holder is None or is_listed) and index.has_twin(row)  # it has moved, and gets a new row


def _drop(row: OutputRow, index: RunIndex, has_changed: bool) -> None:
    if not row.edited:
        index.remove_row(row)
    elif has_changed:
        raise PaleotypeError(
            f"the row of {row.path} was edited, and its file has changed or moved since."
            " The output is left alone: remove that row, or choose another -o."
        )


def _named_by(row: OutputRow, index: RunIndex) -> str:
    return index.location(str(normalised(row.path)))


def _holder(location: str) -> str | None:
    """Give the file or address that a location is or lies in, such as its ZIP file. None if it is gone."""
    if is_url(location):
        return location.partition("#")[0]
    if os.path.lexists(location):
        return location
    places = (location.partition("#")[0], location.rpartition("#")[0], *map(str, Path(location).parents))
    return next(filter(os.path.isfile, places), None)
