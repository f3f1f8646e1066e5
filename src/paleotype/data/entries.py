"""What a table or a tree of folders says of each image, before any image is opened."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from paleotype.console import counted, listed
from paleotype.data.collection import Split
from paleotype.data.paths import FileFinder, folded, require_one_spelling
from paleotype.data.tables import LabelRow, Table, read_table, table_name
from paleotype.data.weights import parse_weights
from paleotype.errors import PaleotypeError
from paleotype.io.folders import find_images

SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True, slots=True)
class Entry:
    path: Path
    where: str  # for messages: a line of the table, or a folder
    label: str
    book: str | None = None
    split: Split | None = None
    page: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)  # of a mixed page's classes


def folder_entries(root: Path) -> tuple[list[Entry], list[str]]:
    """From `[split/]label/[book/]image`; folders below the book are parts of that book."""
    images = {path: path.relative_to(root).parts[:-1] for path in find_images([root])}
    tops = {folders[0] for folders in images.values() if folders}
    splits = {top for top in tops if folded(top) in SPLIT_NAMES}
    if splits != tops and any(SPLIT_NAMES[folded(top)] == "train" for top in splits):
        raise PaleotypeError(
            f"{root} has both split folders ({listed(sorted(splits))}) and others "
            f"({listed(sorted(tops - splits))}). Move the others into a split, or out of the collection."
        )
    depth = 1 if splits == tops else 0
    entries, loose = [], []
    for path, folders in images.items():
        names = [unicodedata.normalize("NFC", name).strip() for name in folders[depth:]]
        if not names:
            loose.append(path.name)
            continue
        split = SPLIT_NAMES[folded(folders[0])] if depth else None
        where = "/".join(folders[: depth + 2])
        entries.append(Entry(path, where, names[0], names[1] if len(names) > 1 else None, split))
    _check_spellings(entries, str(root))
    note = f"Skipped {counted(len(loose), 'image')} outside any class folder: {listed(loose, 3)}."
    return entries, [note] if loose else []


def table_entries(table: Table, root: Path, encoding: str | None) -> tuple[list[Entry], list[str], set[Path]]:
    """The labelled rows, notes on the others, and every file that the table names."""
    finder = FileFinder(root)
    rows = [(row, finder.find(row.path)) for row in read_table(table, encoding)]
    if missing := [row for row, path in rows if row.label and not path]:
        raise PaleotypeError(_missing_message(table, missing))
    entries = [_entry(table, row, path) for row, path in rows if row.label and path]
    _check_spellings(entries, table_name(table))
    skipped = [row.line for row, _ in rows if not row.label]
    lines = f"line{'s' * (len(skipped) > 1)} {listed(skipped)}"
    note = f"Skipped {counted(len(skipped), 'row')} of {table_name(table)} with no label: {lines}."
    return entries, [note] if skipped else [], {path for _, path in rows if path}


def _entry(table: Table, row: LabelRow, path: Path) -> Entry:
    if row.split and folded(row.split) not in SPLIT_NAMES:
        raise PaleotypeError(
            f"{table_name(table)} line {row.line} has the split {row.split!r}. Use train, val or test."
        )
    label, book = " ".join(row.label.split()), " ".join(row.book.split())
    split = SPLIT_NAMES.get(folded(row.split))
    weights = parse_weights(label, f"{table_name(table)} line {row.line}")
    label, mixed = next(iter(weights)), weights if len(weights) > 1 else {}
    return Entry(path, f"line {row.line}", label, book or None, split, row.page, row.others, mixed)


def _missing_message(table: Table, missing: list[LabelRow]) -> str:
    first, *rest = missing
    if not first.path:
        return f"{table_name(table)} line {first.line} has the label {first.label!r} but no path. Add it."
    others = listed([f"{row.path!r} (line {row.line})" for row in rest], 10)
    return (
        f"{table_name(table)} line {first.line} names {first.path!r}, which does not exist. "
        + (f"Also missing: {others}. " if rest else "")
        + "Paths are relative to the table's folder."
    )


def _check_spellings(entries: list[Entry], source: str) -> None:
    labels = ((label, entry.where) for entry in entries for label in (entry.label, *entry.weights))
    require_one_spelling("label", labels, source)
    require_one_spelling("book", ((entry.book, entry.where) for entry in entries if entry.book), source)
