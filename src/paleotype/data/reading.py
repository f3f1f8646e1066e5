"""From a folder or a label table to a collection. Files are hashed, but none is decoded."""

from collections.abc import Iterator
from pathlib import Path

from paleotype.console import counted, listed, progress
from paleotype.data.collection import LABEL, Collection, Item
from paleotype.data.entries import Entry, folder_entries, table_entries
from paleotype.data.sheets import UNREAD_SUFFIXES
from paleotype.data.tables import TABLE_SUFFIXES, holds_labels
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import file_digest
from paleotype.io.decoding import count_pages
from paleotype.io.folders import find_images
from paleotype.io.pages import file_page

USUAL_TABLE = "labels"


def read_collection(source: Path) -> Collection:
    """`source` is a table, a folder that holds one, or class folders with or without split folders."""
    if not source.exists():
        raise PaleotypeError(f"{source} does not exist. Give a folder of class folders, or a label table.")
    source = source.absolute()
    root, table = (source, find_table(source)) if source.is_dir() else (source.parent, source)
    if table is None:
        entries, notes = folder_entries(root)
        if passed_over := [path.name for path in _table_files(root) if path.suffix.lower() != ".txt"]:
            notes.append(
                f"The labels are the folders' names, not those of {listed(passed_over)}. "
                "To use a table, give it in place of the folder."
            )
    else:
        entries, notes, named = table_entries(table)
        if source.is_dir() and (unlisted := [path for path in find_images([root]) if path not in named]):
            names = listed([_name(path, root) for path in unlisted], 3)
            notes.append(
                f"Skipped {counted(len(unlisted), 'image')} that {table.name} does not list: {names}."
            )
    if not entries:
        raise PaleotypeError(
            f"{table or source} holds no labelled images. Put them in a folder for each class, "
            "or list them in a table with path and label columns."
        )
    items = _items(entries, root, (table or root).name)
    # Two tables of one folder are two collections, each with its own experiment and champion.
    own_name = f"-{table.stem}" if table and table.stem.lower() not in (USUAL_TABLE, "pages") else ""
    return Collection(root.resolve().name + own_name, items, (*notes, *_book_notes(items)))


def find_table(folder: Path) -> Path | None:
    """The label table that lies directly in the folder, if there is one."""
    files = _table_files(folder)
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


def _table_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in TABLE_SUFFIXES | UNREAD_SUFFIXES
        and not path.name.startswith((".", "~$"))
        and path.is_file()
    )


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
