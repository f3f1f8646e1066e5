"""What a table or a tree of folders says of each image, before any image is opened."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from paleotype.console import counted, listed
from paleotype.data.collection import Split
from paleotype.data.label_files import METADATA, SPLIT_NAMES, is_result
from paleotype.data.paths import FileFinder, folded, page_at, require_one_spelling
from paleotype.data.sheets import code_page_note
from paleotype.data.tables import TABLE_SUFFIXES, LabelRow, Table, read_table, table_name
from paleotype.data.weights import parse_weights
from paleotype.errors import PaleotypeError
from paleotype.io.folders import OWN_OUTPUT, SIDE_SUFFIXES
from paleotype.io.locations import is_url, normalised
from paleotype.io.pages import FilePage, PageRef, file_page
from paleotype.io.sources import Listing, list_pages

LEFTOVER_WEIGHT = re.compile(r"\s*[:;,][\s\d.,%]{0,20}$")


@dataclass(frozen=True, slots=True)
class Entry:
    """A labelled file, which may hold several pages."""

    ref: PageRef
    where: str  # for messages: a line of the table, or a folder
    label: str
    book: str | None = None  # as the user named it
    container: str | None = None  # the path or address of the ZIP, METS, manifest or folder that lists it
    split: Split | None = None
    page: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)  # of a mixed page's classes


@dataclass
class Entries:
    """The entries of a table or of class folders, with notes on what was left out."""

    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unlabelled: list[Path] = field(default_factory=list)  # files that a table names without a label


def folder_entries(root: Path) -> Entries:
    """Read `[split/]label/[book/]image`. Folders below the book are parts of that book."""
    listing = Listing(keep=True)
    images = {ref: _folders_above(ref, root) for ref in listing.pages(root)}
    tops = {folders[0] for folders in images.values() if folders}
    splits = {top for top in tops if folded(top) in SPLIT_NAMES}
    if splits != tops and any(SPLIT_NAMES[folded(top)] == "train" for top in splits):
        raise PaleotypeError(
            f"{root} has both split folders ({listed(sorted(splits))}) and others "
            f"({listed(sorted(tops - splits))}). Move the others into a split, or out of the collection."
        )
    depth = 1 if splits == tops else 0
    entries, loose = [], []
    for ref, folders in images.items():
        names = [unicodedata.normalize("NFC", name).strip() for name in folders[depth:]]
        if not names:
            loose.append(Path(ref.name).name)
            continue
        split = SPLIT_NAMES[folded(folders[0])] if depth else None
        where = "/".join(folders[: depth + 2])
        entries.append(Entry(ref, where, names[0], names[1] if len(names) > 1 else None, ref.book, split))
    note = f"Skipped {counted(len(loose), 'image')} outside any class folder: {listed(loose, 3)}."
    return Entries(entries, [*([note] if loose else []), *_passed_over_notes(listing.passed_over)])


def _passed_over_notes(counts: Mapping[str, int]) -> Iterator[str]:
    """Transcriptions, tables and paleotype's own outputs are expected among scans, and need no note."""
    expected = {*SIDE_SUFFIXES, *TABLE_SUFFIXES, OWN_OUTPUT}
    if others := {kind: count for kind, count in sorted(counts.items()) if kind not in expected}:
        kinds = listed([f"{count:,} {kind}" for kind, count in others.items()], 10)
        yield f"Skipped {counted(sum(others.values()), 'file')} of no known scan format: {kinds}."


def _folders_above(ref: PageRef, root: Path) -> tuple[str, ...]:
    """A page in a ZIP, or at an address, lies where the file that lists it does."""
    places = [ref.book] if not isinstance(ref, FilePage) else [ref.identity, ref.book]
    top = normalised(root)
    within = (Path(place) for place in places if place and Path(place).is_relative_to(top))
    return next((place.relative_to(top).parts[:-1] for place in within), ())


def table_entries(
    table: Table, encoding: str | None, split: Split | None = None, *, allow_missing: bool = False
) -> Entries:
    """Read a label table, and find the pages that each row names. `split` is that of the table's folder."""
    name = table_name(table)
    if isinstance(table, Path) and table.suffix.lower() == ".zip":
        raise PaleotypeError(f"{name} is a ZIP file. Unpack it, or list it in a label table as one book.")
    if isinstance(table, Path) and is_result(table):
        raise PaleotypeError(f"{name} is a result that paleotype wrote. Give a table of your own labels.")
    rows = read_table(table, encoding)
    found = Entries()
    if isinstance(table, Path) and not encoding:
        values = (getattr(row, column) for column in ("label", "book", "path") for row in rows)
        found.notes += filter(None, [code_page_note(table, values)])
    finder = FileFinder(table.parent if isinstance(table, Path) else Path.cwd())
    hugging_face = isinstance(table, Path) and table.stem.lower() == METADATA
    missing = []
    for row in rows:
        if not row.label:
            found.unlabelled += filter(None, [finder.find(row.path)])
            continue
        if not row.path:
            raise PaleotypeError(f"{name} line {row.line} has the label {row.label!r} but no path. Add it.")
        refs, container = _pages_named(row.path, finder)
        if not refs:
            missing.append(row)
        own_split = _split(row, name) or split or (_split_in_path(row.path) if hugging_face else None)
        found.entries += _entries(
            row, refs or [file_page(finder.root / row.path)], container, own_split, name
        )
    if missing and not allow_missing:
        raise PaleotypeError(" ".join([_missing_message(name, missing), *found.notes]))
    if skipped := [row.line for row in rows if not row.label]:
        lines = f"line{'s' * (len(skipped) > 1)} {listed(skipped)}"
        found.notes.append(f"Skipped {counted(len(skipped), 'row')} of {name} with no label: {lines}.")
    return found


def _pages_named(cell: str, finder: FileFinder) -> tuple[list[PageRef], str | None]:
    """List the files that a path cell stands for. If it names a folder, that is returned too."""
    if source := (cell if is_url(cell) else finder.find(cell)):
        return list(list_pages(source, keep=True)), None
    if folder := finder.find_folder(cell):
        return list(list_pages(folder, keep=True)), str(folder)
    member = finder.find_member(cell)
    return [page_at(member)] if member else [], None


def _entries(
    row: LabelRow, refs: list[PageRef], folder: str | None, split: Split | None, table: str
) -> Iterator[Entry]:
    weights = parse_weights(" ".join(row.label.split()), f"{table} line {row.line}")
    label, mixed = next(iter(weights)), weights if len(weights) > 1 else {}
    book, page = " ".join(row.book.split()) or None, row.page
    if page and len(refs) > 1:  # the number picks one of the images that a book lists
        refs, page = [refs[page_number(page, len(refs), f"{table} line {row.line}", row.path) - 1]], ""
    for ref in refs:
        yield Entry(ref, f"line {row.line}", label, book, ref.book or folder, split, page, row.others, mixed)


def page_number(cell: str, count: int, where: str, file: str) -> int:
    """Read the `page` cell of a row whose file has `count` pages."""
    number = cell.removesuffix(".0")
    if not (number.isdecimal() and len(number) < 10 and 1 <= int(number) <= count):
        raise PaleotypeError(
            f"{where} asks for page {cell!r} of {file}. "
            f"Give a number from 1 to {count}, or nothing for every page."
        )
    return int(number)


def _split(row: LabelRow, table: str) -> Split | None:
    if row.split and folded(row.split) not in SPLIT_NAMES:
        raise PaleotypeError(f"{table} line {row.line} has the split {row.split!r}. Use train, val or test.")
    return SPLIT_NAMES.get(folded(row.split))


def _split_in_path(path: str) -> Split | None:
    folders = map(folded, re.split(r"[\\/]", path)[:-1])
    return next((SPLIT_NAMES[folder] for folder in folders if folder in SPLIT_NAMES), None)


def _missing_message(table: str, missing: list[LabelRow]) -> str:
    first, *rest = missing
    others = listed([f"{row.path!r} (line {row.line})" for row in rest], 10)
    return (
        f"{table} line {first.line} names {first.path!r}, which does not exist. "
        + (f"Also missing: {others}. " if rest else "")
        + "Paths are relative to the table's folder, or for a DataFrame to the working folder."
    )


def check_names(entries: list[Entry], source: str) -> None:
    """Raise if a slip of the pen would make two classes of one, or two books."""
    labels = {label: entry.where for entry in reversed(entries) for label in (*entry.weights, entry.label)}
    in_order = ((label, entry.where) for entry in entries for label in (entry.label, *entry.weights))
    require_one_spelling("label", in_order, source)
    require_one_spelling("book", ((entry.book, entry.where) for entry in entries if entry.book), source)
    for label, where in labels.items():
        if (bare := LEFTOVER_WEIGHT.sub("", label)) != label and bare in labels:
            raise PaleotypeError(
                f"In {source}, the label {label!r} ({where}) looks like the class {bare!r} with a leftover. "
                f"Write {bare!r}, or rename it if it is another class."
            )
