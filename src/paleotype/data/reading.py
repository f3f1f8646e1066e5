"""From a folder or a label table to a collection. Files are hashed, but none is decoded."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from paleotype.console import counted, listed, progress
from paleotype.data.collection import LABEL, Collection, Item
from paleotype.data.entries import Entry, folder_entries, table_entries
from paleotype.data.tables import TABLE_SUFFIXES, Table, holds_labels, table_files, table_name
from paleotype.data.taxonomy_table import find_taxonomy, with_taxonomy
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import file_digest
from paleotype.io.decoding import count_pages
from paleotype.io.folders import find_images
from paleotype.io.pages import file_page

if TYPE_CHECKING:
    from pandas import DataFrame

USUAL_TABLE = "labels"

CollectionInput: TypeAlias = "Path | DataFrame"


def read_collection(source: CollectionInput, encoding: str | None = None) -> Collection:
    """Read a label table, a folder that holds one, class folders, or a DataFrame with a table's columns.

    A DataFrame's paths are relative to the working folder. `encoding` is that of the text tables.
    """
    table: Table | None
    folder = isinstance(source, Path) and source.is_dir()
    if not isinstance(source, Path):
        root, table = Path.cwd(), source
    elif not source.exists():
        raise PaleotypeError(f"{source} does not exist. Give a folder of class folders, or a label table.")
    else:
        source = source.absolute()
        root, table = (source, find_table(source)) if folder else (source.parent, source)
    taxonomy = find_taxonomy(root) if isinstance(source, Path) else None
    title = root.name if table is None else table_name(table)
    if table is None:
        entries, notes = folder_entries(root)
        if passed_over := [
            path.name for path in table_files(root) if path.suffix.lower() != ".txt" and path != taxonomy
        ]:
            notes.append(
                f"The labels are the folders' names, not those of {listed(passed_over)}. "
                "To use a table, give it in place of the folder."
            )
    else:
        entries, notes, named = table_entries(table, root, encoding)
        if folder and (unlisted := [path for path in find_images([root]) if path not in named]):
            names = listed([_name(path, root) for path in unlisted], 3)
            notes.append(f"Skipped {counted(len(unlisted), 'image')} that {title} does not list: {names}.")
    if not entries:
        raise PaleotypeError(
            f"{title} holds no labelled images. Put them in a folder for each class, "
            "or list them in a table with path and label columns."
        )
    items = _items(entries, root, title)
    # Two tables of one folder are two collections, each with its own experiment and champion.
    own_name = (
        f"-{table.stem}"
        if isinstance(table, Path) and table.stem.lower() not in (USUAL_TABLE, "pages")
        else ""
    )
    collection = Collection(root.resolve().name + own_name, items, (*notes, *_book_notes(items)))
    return with_taxonomy(collection, taxonomy, encoding) if taxonomy else collection


def find_table(folder: Path) -> Path | None:
    """The label table that lies directly in the folder, if there is one."""
    files = table_files(folder)
    # A table with the usual name counts even when it is broken, so that its fault is reported.
    usual = [path for path in files if path.stem.lower() == USUAL_TABLE and path.suffix.lower() != ".txt"]
    tables = (
        [path for path in usual if path.suffix.lower() in TABLE_SUFFIXES]
        or [path for path in files if holds_labels(path)]
        or usual[:1]
    )
    if len(tables) > 1:
        raise PaleotypeError(
            f"{folder} holds several label tables ({listed([path.name for path in tables])}). "
            "Give one of them in place of the folder, or keep only one."
        )
    return tables[0] if tables else None


def page_name(item: Item) -> str:
    return item.name if item.page == 1 else f"{item.name} page {item.page}"


def _name(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _items(entries: list[Entry], root: Path, source: str) -> tuple[Item, ...]:
    paths = list(dict.fromkeys(entry.path for entry in entries))
    files = {path: (file_digest(path), _page_count(path)) for path in progress(paths, "Reading", unit="file")}
    items: dict[tuple[str, int], tuple[Item, Entry]] = {}
    for entry in entries:
        name = _name(entry.path, root)
        digest, count = files[entry.path]
        # The pages of one PDF or TIFF come from one book, unless the user says otherwise.
        book = entry.book or (name if count > 1 else None)
        for page in _pages(entry, count, source):
            item = Item(
                file_page(entry.path, page),
                name,
                digest,
                entry.label,
                book,
                entry.split,
                columns=entry.columns,
                targets={LABEL: entry.weights} if entry.weights else {},
            )
            earlier, earlier_entry = items.setdefault((name, page), (item, entry))
            for column in ("label", "weights", "book", "split"):
                if (first := getattr(earlier, column)) != (second := getattr(item, column)):
                    raise PaleotypeError(
                        f"{source} gives {name} the {column} {first or ''!r} on {earlier_entry.where} and "
                        f"{second or ''!r} on {entry.where}. Keep one of the two rows."
                    )
    # In order of name, so that neither the order of rows nor the layout changes a result.
    return tuple(items[key][0] for key in sorted(items))


def _page_count(path: Path) -> int:
    try:
        return count_pages(file_page(path))
    except UnreadableImageError:
        return 0  # reported with the other unreadable images, once they are decoded


def _pages(entry: Entry, count: int, source: str) -> range:
    if count <= 1:
        return range(1, 2)  # beside a single image, a `page` column is its folio in the book
    if not entry.page:
        return range(1, count + 1)
    number = entry.page.removesuffix(".0")
    if not (number.isdecimal() and len(number) < 10 and 1 <= int(number) <= count):
        raise PaleotypeError(
            f"{source} {entry.where} asks for page {entry.page!r} of {entry.path.name}. "
            f"Give a number from 1 to {count}, or nothing for every page."
        )
    return range(int(number), int(number) + 1)


def _book_notes(items: tuple[Item, ...]) -> Iterator[str]:
    bookless = sum(item.book is None for item in items)
    if bookless:
        which = (
            "No book information" if bookless == len(items) else f"No book for {counted(bookless, 'page')}"
        )
        yield (
            f"{which}: pages of one book may fall on both sides of a split, so the score may be optimistic. "
            "Add a book column, or a folder for each book."
        )
