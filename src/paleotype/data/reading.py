"""Read a collection from a folder, a label table or a DataFrame. Files are hashed, but none is decoded."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from paleotype.console import counted, listed
from paleotype.data.collection import Collection, Item
from paleotype.data.entries import Entries, check_names, folder_entries, table_entries
from paleotype.data.items import items_of
from paleotype.data.label_files import LABELS, find_tables, find_taxonomy, split_folders, table_files
from paleotype.data.paths import name_from
from paleotype.data.tables import Table, table_name
from paleotype.data.taxonomy_table import with_taxonomy
from paleotype.errors import PaleotypeError
from paleotype.io.folders import Walk, is_mets_name
from paleotype.io.locations import normalised

if TYPE_CHECKING:
    from pandas import DataFrame

CollectionInput: TypeAlias = "Path | DataFrame"
USUAL_TABLES = (LABELS, "pages")


def read_collection(
    source: CollectionInput, encoding: str | None = None, *, allow_missing: bool = False
) -> Collection:
    """Read a label table, a folder that holds one, class folders, or a DataFrame with a table's columns.

    A DataFrame's paths are relative to the working folder. `encoding` is the code page of any table
    that is not Unicode. With `allow_missing`, a file that cannot be opened gives an item whose `missing`
    says why, in place of an error.
    """
    tables: list[Table]
    if not isinstance(source, Path):
        root, tables = Path.cwd(), [source]
        found = table_entries(source, encoding, allow_missing=allow_missing)
    elif source.is_dir():
        root = source.absolute()
        found, tables = _read_folder(root, encoding, allow_missing)
    elif source.exists():
        root, tables = source.absolute().parent, [source]
        found = table_entries(source.absolute(), encoding, allow_missing=allow_missing)
    else:
        raise PaleotypeError(f"{source} does not exist. Give a folder of class folders, or a label table.")
    title = table_name(tables[0]) if len(tables) == 1 else str(root)
    if not found.entries:
        raise PaleotypeError(
            f"{title} holds no labelled images. Put them in a folder for each class, "
            "or list them in a table with path and label columns."
        )
    check_names(found.entries, title)
    items = items_of(found.entries, root, title)
    collection = Collection(_name(root, tables), items, (*found.notes, *_book_notes(items)))
    if not allow_missing:
        require_present(collection)
    taxonomy = find_taxonomy(root) if isinstance(source, Path) else None
    return with_taxonomy(collection, taxonomy, encoding) if taxonomy else collection


def require_present(collection: Collection) -> None:
    """Raise an error that names each file that could not be opened, if there is one."""
    if causes := [f"{item.name} ({item.missing})" for item in collection.items if item.missing]:
        raise PaleotypeError(
            f"{counted(len(causes), 'file')} of {collection.name} cannot be opened: "
            f"{listed(causes, 10, '; ')}. Restore or remove each; `paleotype audit` lists them all."
        )


def page_name(item: Item) -> str:
    """Name a page as messages and reports show it."""
    return item.name if item.page == 1 else f"{item.name} page {item.page}"


def _read_folder(root: Path, encoding: str | None, allow_missing: bool) -> tuple[Entries, list[Table]]:
    tables = find_tables(root)
    if not tables:
        found = folder_entries(root)
        files = (path for folder in (root, *split_folders(root)) for path in table_files(folder))
        others = (path for path in files if path != find_taxonomy(root) and path.suffix.lower() != ".txt")
        if passed_over := [name_from(root, path) for path in others]:
            found.notes.append(
                f"The labels are the folders' names, not those of {listed(passed_over)}. "
                "To use a table, name its columns path and label, or give it in place of the folder."
            )
        return found, []
    found = Entries()
    for table, split in tables.items():
        part = table_entries(table, encoding, split, allow_missing=allow_missing)
        place = f"{name_from(root, table)} " if len(tables) > 1 else ""
        found.entries += (replace(entry, where=place + entry.where) for entry in part.entries)
        found.notes += part.notes
        found.unlabelled += part.unlabelled
    found.notes += _unlisted_notes(root, found, min(tables).name)
    return found, list(tables)


def _unlisted_notes(root: Path, found: Entries, table: str) -> Iterator[str]:
    named = {place for entry in found.entries for place in (entry.ref.identity, entry.container)}
    named |= {str(normalised(path)) for path in found.unlabelled}
    scans = (path for path in Walk(books=True).files(root) if not is_mets_name(path.name))
    if unlisted := [name_from(root, path) for path in scans if str(normalised(path)) not in named]:
        yield f"Skipped {counted(len(unlisted), 'image')} that {table} does not list: {listed(unlisted, 3)}."


def _name(root: Path, tables: list[Table]) -> str:
    """Two tables of one folder are two collections, each with its own experiment and champion."""
    own = [table.stem for table in tables if isinstance(table, Path) and table.absolute().parent == root]
    return "-".join([root.resolve().name, *(stem for stem in own if stem.lower() not in USUAL_TABLES)])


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
