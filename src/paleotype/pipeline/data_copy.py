"""Make `data/` a copy of a user's collection. The original is only read, and nothing in `data/` is lost."""

import filecmp
import os
import shutil
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath

from paleotype.console import progress
from paleotype.data.collection import Collection
from paleotype.data.paths import FileFinder
from paleotype.data.reading import find_table, read_collection
from paleotype.data.tables import TABLE_SUFFIXES, holds_labels, read_table
from paleotype.files import write_atomically
from paleotype.io.folders import find_images
from paleotype.pipeline.data_version import in_sample
from paleotype.pipeline.paths import DATA, SCRATCH
from paleotype.spreadsheet import csv_line

REPLACED = Path("data-replaced")

Contents = dict[PurePath, Path | bytes]  # by place in data/: the file to copy there, or what to write


@dataclass(frozen=True)
class Copied:
    files: int
    set_aside: int
    folder: Path  # that holds the files set aside


def contents_of(source: Path) -> tuple[Collection, Contents]:
    """The collection and its files. Raises if it is not a valid collection."""
    collection = read_collection(source)
    table = find_table(source) if source.is_dir() else source
    if table is None:
        return collection, {path.relative_to(source): path for path in find_images([source])}
    finder = FileFinder(table.parent)
    rows = [(row, finder.find(row.path) if row.label else None) for row in read_table(table)]
    files = {path for _, path in rows if path}
    portable = not any(PurePath(row.path).is_absolute() or ".." in row.path for row, path in rows if path)
    findable = (
        table.suffix.lower() in TABLE_SUFFIXES and not table.name.startswith(".") and holds_labels(table)
    )
    if portable and findable:
        return collection, {path.relative_to(table.parent): path for path in (table, *files)}
    # Written anew, under the usual name and with paths that lead to the copies.
    root = Path(os.path.commonpath([path.parent.resolve() for path in files]))
    places = {path: path.parent.resolve().relative_to(root) / path.name for path in files}
    lines = [["path", "label", "book", "split", "page", *rows[0][0].others]]
    for row, path in rows:
        place = places[path].as_posix() if path else row.path
        lines.append([place, row.label, row.book, row.split, row.page, *row.others.values()])
    return collection, {
        PurePath("labels.csv"): "".join(map(csv_line, lines)).encode(),
        **{places[path]: path for path in files},
    }


def mirror(contents: Contents) -> Copied:
    """Afterwards `data/` has exactly `contents`; whatever else it held is in `data-replaced/`."""
    held = {path.relative_to(DATA) for path in DATA.rglob("*") if path.is_symlink() or not path.is_dir()}
    unchanged = {place for place in held if place in contents and _same(DATA / place, contents[place])}
    new = sorted(contents.keys() - unchanged)
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        # Copying is what takes time and can fail, so it is finished before data/ is touched.
        for place in progress(new, "Copying", unit="file"):
            _write(contents[place], Path(scratch, place))
        folder = REPLACED / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}"
        set_aside = _set_aside(sorted(held - unchanged), folder)
        for place in new:
            _move(Path(scratch, place), DATA / place)
    return Copied(len(new), set_aside, folder)


def _same(file: Path, content: Path | bytes) -> bool:
    if not file.is_file():
        return False
    return file.read_bytes() == content if isinstance(content, bytes) else filecmp.cmp(file, content, False)


def _write(content: Path | bytes, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, bytes):
        target.write_bytes(content)
    else:
        shutil.copyfile(content, target)


def _set_aside(places: list[Path], folder: Path) -> int:
    moved = 0
    for place in places:
        if (DATA / place).is_file() and in_sample(DATA / place):
            (DATA / place).unlink()
            continue
        if not moved:
            write_atomically(REPLACED / ".gitignore", "*\n")
        _move(DATA / place, folder / place)
        moved += 1
    for emptied, _, _ in os.walk(DATA, topdown=False):
        if not any(Path(emptied).iterdir()):
            Path(emptied).rmdir()
    return moved


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
