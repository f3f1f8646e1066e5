"""What a table or a tree of folders says of each image, before any image is opened."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from paleotype.console import counted, listed
from paleotype.data.collection import Split
from paleotype.data.paths import FileFinder, folded, spelling
from paleotype.data.tables import LabelRow, read_table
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
    _check_spellings(entries, f"In {root}")
    note = f"Skipped {counted(len(loose), 'image')} outside any class folder: {listed(loose, 3)}."
    return entries, [note] if loose else []


def table_entries(table: Path) -> tuple[list[Entry], list[str], set[Path]]:
    """The labelled rows, notes on the others, and every file that the table names."""
    finder = FileFinder(table.parent)
    rows = [(row, finder.find(row.path)) for row in read_table(table)]
    if missing := [row for row, path in rows if row.label and not path]:
        raise PaleotypeError(_missing_message(table, missing))
    entries = [_entry(table, row, path) for row, path in rows if row.label and path]
    _check_spellings(entries, f"In {table.name}")
    skipped = [row.line for row, _ in rows if not row.label]
    lines = f"line{'s' * (len(skipped) > 1)} {listed(skipped)}"
    note = f"Skipped {counted(len(skipped), 'row')} of {table.name} with no label: {lines}."
    return entries, [note] if skipped else [], {path for _, path in rows if path}


def _entry(table: Path, row: LabelRow, path: Path) -> Entry:
    if row.split and folded(row.split) not in SPLIT_NAMES:
        raise PaleotypeError(
            f"{table.name} line {row.line} has the split {row.split!r}. Use train, val or test."
        )
    label, book = " ".join(row.label.split()), " ".join(row.book.split())
    split = SPLIT_NAMES.get(folded(row.split))
    weights = parse_weights(label, f"{table.name} line {row.line}")
    label, mixed = next(iter(weights)), weights if len(weights) > 1 else {}
    return Entry(path, f"line {row.line}", label, book or None, split, row.page, row.others, mixed)


def _missing_message(table: Path, missing: list[LabelRow]) -> str:
    first, *rest = missing
    if not first.path:
        return f"{table.name} line {first.line} has the label {first.label!r} but no path. Add it."
    others = listed([f"{row.path!r} (line {row.line})" for row in rest], 10)
    return (
        f"{table.name} line {first.line} names {first.path!r}, which does not exist. "
        + (f"Also missing: {others}. " if rest else "")
        + "Paths are relative to the table's folder."
    )


def _check_spellings(entries: list[Entry], source: str) -> None:
    """Two spellings would make two classes of one, or put one book on both sides of a split."""
    for column in ("label", "book"):
        spellings: dict[str, dict[str, str]] = defaultdict(dict)
        for entry in entries:
            for value in (entry.label, *entry.weights) if column == "label" else filter(None, [entry.book]):
                key = spelling(value) if column == "label" else folded(value)
                spellings[key].setdefault(value, entry.where)
        for found in spellings.values():
            if len(found) > 1:
                both = " and ".join(f"{value!r} ({where})" for value, where in found.items())
                raise PaleotypeError(
                    f"{source}, the {column}s {both} differ only in case or spacing. "
                    "Spell them alike if they are one, or rename one."
                )
