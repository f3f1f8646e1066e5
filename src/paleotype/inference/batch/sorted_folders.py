"""A folder for each class, filled with links to the scans, which stay where they are."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from paleotype.files import atomic_write
from paleotype.inference.batch.rows import OutputRow
from paleotype.inference.batch.sources import Source, normalised
from paleotype.inference.prediction import Status

# What would lead out of the folder, hide it, or be refused on some system.
UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|\A\.|[. ]\Z')


def sort_into(folder: Path, answers: Iterable[tuple[Source, list[OutputRow]]], root: Path) -> list[Path]:
    """Returns the places that another file already held, and still does."""
    taken = []
    for source, rows in answers:
        if not source.path.is_file() or not os.access(source.path, os.R_OK):
            continue
        written = [row for row in rows if row.status != "blank"] or rows
        for name in sorted(set(map(_folder_name, written))):
            target = folder / name / normalised(source.location).relative_to(root)
            if not os.path.lexists(target):
                _link_or_copy(source.path, target)
            elif not (target.is_file() and filecmp.cmp(source.path, target)):
                taken.append(target)
    return taken


def _folder_name(row: OutputRow) -> str:
    if row.status != "ok" or row.label is None:
        return row.status
    name = UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", row.label)
    return f"{name} (class)" if name.lower() in get_args(Status) else name


def _link_or_copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source.resolve())
    except FileExistsError:
        raise
    except OSError:  # another disk, or one without links
        with atomic_write(target) as partial:
            shutil.copy2(source, partial)
