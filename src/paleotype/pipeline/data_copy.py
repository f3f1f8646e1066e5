"""Make `data/` a copy of a user's collection. The original is only read, and nothing in `data/` is lost."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace
from datetime import datetime
from pathlib import Path, PurePath

from paleotype.console import progress
from paleotype.data.collection import Collection, Item
from paleotype.data.label_files import find_taxonomy, label_files
from paleotype.data.paths import FileFinder
from paleotype.data.reading import read_collection
from paleotype.data.tables import TABLE_SUFFIXES, LabelRow, holds_labels, read_table
from paleotype.files import write_atomically
from paleotype.io.folders import find_images
from paleotype.io.locations import common_folder, is_url, normalised, parts_below
from paleotype.io.pages import FilePage, PageRef
from paleotype.io.zips import ZipPage
from paleotype.pipeline.data_version import in_sample
from paleotype.pipeline.paths import DATA, SCRATCH
from paleotype.spreadsheet import csv_line
from paleotype.taxonomy import Node

REPLACED = Path("data-replaced")
LABEL_TABLE, TAXONOMY_TABLE = PurePath("labels.csv"), PurePath("taxonomy.csv")

Contents = dict[PurePath, Path | bytes]  # by place in data/: the file to copy there, or what to write


@dataclass(frozen=True)
class Copied:
    """How many files were copied, and how many were moved out of the way to `folder`."""

    files: int
    set_aside: int
    folder: Path


def local_file(ref: PageRef) -> Path | None:
    """Return the file on disk that holds a page, which may be a ZIP file. A page at an address has none."""
    if isinstance(ref, ZipPage):
        return local_file(ref.archive)
    return normalised(ref.path) if isinstance(ref, FilePage) else None


def contents_of(source: Path, encoding: str | None = None) -> tuple[Collection, Contents]:
    """Read a collection, and list what a copy of it must hold. Pages at addresses stay where they are."""
    collection = read_collection(source, encoding)
    root = normalised(source if source.is_dir() else source.parent)
    described_by = [normalised(path) for path in label_files(source)]
    tables = {path: read_table(path, encoding) for path in described_by if path != find_taxonomy(root)}
    files = {file for item in collection.items if (file := local_file(item.ref))}
    if not encoding and _can_move(collection, root, tables, files):
        loose = [] if tables else find_images([root])
        return collection, {path.relative_to(root): path for path in (*described_by, *files, *loose)}
    # The tables are written anew: in UTF-8, under the usual names, and with paths that lead to the copies.
    pages, contents = placed_in(PurePath(), collection.items)
    unlabelled = [row.path for rows in tables.values() for row in rows if not row.label]
    contents[LABEL_TABLE] = label_table(pages, unlabelled)
    if collection.taxonomy:
        contents[TAXONOMY_TABLE] = taxonomy_table(collection.taxonomy)
    return collection, contents


def _can_move(
    collection: Collection, root: Path, tables: Mapping[Path, list[LabelRow]], files: set[Path]
) -> bool:
    """Tell whether plain copies of the tables and the pages' files would be read as the same collection."""
    listed_by = {item.ref.book for item in collection.items if item.ref.book and not is_url(item.ref.book)}
    if not (set(map(Path, listed_by)) <= files and all(file.is_relative_to(root) for file in files)):
        return False
    for table, rows in tables.items():
        if (
            table.suffix.lower() not in TABLE_SUFFIXES
            or table.name.startswith(".")
            or not holds_labels(table)
        ):
            return False  # it would not be found in data/
        finder = FileFinder(table.parent)
        for path in (row.path for row in rows if row.label and not is_url(row.path)):
            named = finder.find(path)
            if PurePath(path).is_absolute() or ".." in path or (named and normalised(named) not in files):
                return False
    return True


def placed_in(folder: PurePath, items: Sequence[Item]) -> tuple[list[Item], Contents]:
    """Give the pages' files places below a folder of `data/`. Return the pages under those names too."""
    files = {file for item in items if (file := local_file(item.ref))}
    top = common_folder(files)

    def place(location: str) -> PurePath:
        return folder.joinpath(*parts_below(location, top))

    pages = [
        replace(item, name=place(item.ref.identity).as_posix()) if local_file(item.ref) else item
        for item in items
    ]
    return pages, {place(str(file)): file for file in files}


def label_table(items: Sequence[Item], unlabelled: Iterable[str] = ()) -> bytes:
    """Write pages as a label table, with a row with no label for each path in `unlabelled`."""
    others = list(dict.fromkeys(name for item in items for name in item.columns))
    lines: list[list[object]] = [["path", "label", "book", "split", "page", *others]]
    for item in items:
        shares = "|".join(f"{name}:{share}" for name, share in item.weights.items())
        cells = [item.name, shares if item.is_mixed else item.label, item.book, item.split, item.page]
        lines.append([*cells, *map(item.columns.get, others)])
    lines += ([path] for path in unlabelled)
    return "".join(map(csv_line, lines)).encode(errors="backslashreplace")


def taxonomy_table(nodes: Iterable[Node]) -> bytes:
    """Write a taxonomy as a table."""
    header = csv_line(field.name for field in fields(Node))
    return (header + "".join(csv_line(astuple(node)) for node in nodes)).encode()


def held_files() -> set[Path]:
    """List the files in `data/`, by their places in it."""
    return {path.relative_to(DATA) for path in DATA.rglob("*") if path.is_symlink() or not path.is_dir()}


def mirror(contents: Contents) -> Copied:
    """Make `data/` hold exactly `contents`. Whatever else it held is moved to `data-replaced/`."""
    held = held_files()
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
    if content == file or not file.is_file():
        return content == file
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
