"""`paleotype add`: bring reviewed pages and corrected labels into the project's collection."""

from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePath, PurePosixPath

from paleotype.config.schema import SplitConfig
from paleotype.console import counted, listed
from paleotype.data.collection import LABEL, Collection, Item
from paleotype.data.label_files import find_tables, find_taxonomy
from paleotype.data.loading import checked_and_grouped, open_collection
from paleotype.data.paths import folded, spelling
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.errors import PaleotypeError
from paleotype.pipeline import data_copy, data_version
from paleotype.pipeline.params import read_params
from paleotype.pipeline.paths import DATA, DATA_POINTER, PARAMS
from paleotype.taxonomy import Node
from paleotype.workspace import project_root

ADDED = PurePath("added")  # the folder in data/ for new pages


def add(table: Path, encoding: str | None = None) -> Iterator[str]:
    """Add the table's new pages, relabel the known ones, and version the result. Yields what was done."""
    root = project_root()
    if not (root / PARAMS).is_file() or not (root / DATA_POINTER).is_file():
        raise PaleotypeError("This folder is not in a project. Go to one, or make one with `paleotype init`.")
    reviewed = read_collection(table.absolute(), encoding)
    with chdir(root):
        if DATA.is_symlink():
            raise PaleotypeError("data/ is a link, so adding would change another folder. Remove the link.")
        params = read_params()
        if not DATA.exists():
            data_version.restore()
        before = open_collection(DATA)
        incoming = _in_known_terms(reviewed.items, before)
        known = {item.key for item in before.items}
        folder = next(ADDED / str(n) for n in count(1) if not (DATA / ADDED / str(n)).exists())
        new, contents = data_copy.placed_in(
            folder, [item for item in incoming.values() if item.key not in known]
        )
        relabelled = [item for item in before.items if incoming.get(item.key, item).weights != item.weights]
        if not new and not relabelled:
            yield "The collection already has these pages with these labels, so nothing was changed."
            return
        old = _with_fixed_tests(before, params.split, params.seed)
        after = before.having([*(_relabelled(item, incoming.get(item.key, item)) for item in old), *new])
        after = checked_and_grouped(after.having(replace(item, duplicate_group=None) for item in after.items))
        if after.part("test"):  # a new page goes where its book or its near-duplicate is
            after = split_collection(after, replace(params.split, validation=0), params.seed)
        copied, unplaced = _save(after, reviewed, contents)

        tested = {item.key for item in after.part("test").items}
        yield f"Added {counted(len(new), 'page')} and relabelled {len(relabelled):,}."
        if tested:
            joined = sum(item.key in tested for item in new)
            yield f"The test books stay test books, and {counted(joined, 'new page')} joined them."
        if classes := sorted(set(after.classes) - set(before.classes)):
            yield f"New classes: {listed(classes, 20)}."
        if unplaced:
            yield f"{listed(unplaced, 20)}: no parent yet in data/{data_copy.TAXONOMY_TABLE}."
        if copied.set_aside:
            yield f"Moved {counted(copied.set_aside, 'earlier table')} to {copied.folder}."
        yield f"data/{data_copy.LABEL_TABLE} now lists every page. Run `dvc repro`, and commit data.dvc."


def _in_known_terms(items: Sequence[Item], before: Collection) -> dict[str, Item]:
    """Spell labels and books as the collection does, so that no book ends up on both sides of the split."""
    labels = {spelling(label): label for label in before.classes}
    book_of_page = {item.key: item.book for item in before.items if item.book}
    # The review page names a book by its folder's path, where a collection may have only the last part.
    books = {_last_part(book): book for book in sorted(set(book_of_page.values()))}
    books |= {folded(book): book for book in book_of_page.values()}
    books |= {
        folded(item.book): book_of_page[item.key] for item in items if item.book and item.key in book_of_page
    }
    found: dict[str, Item] = {}
    for item in items:
        weights = {labels.get(spelling(name), name): share for name, share in item.weights.items()}
        book = item.book and books.get(folded(item.book), books.get(_last_part(item.book), item.book))
        targets = {LABEL: weights} if item.is_mixed else {}
        own = replace(item, label=next(iter(weights)), targets=targets, book=book, split=None)
        if (first := found.setdefault(item.key, own)).weights != weights:
            raise PaleotypeError(
                f"{first.name} and {item.name} are the same page, with different labels. Keep one of them."
            )
    return found


def _last_part(book: str) -> str:
    return folded(PurePosixPath(book.replace("\\", "/")).name)


def _with_fixed_tests(before: Collection, split: SplitConfig, seed: int) -> Sequence[Item]:
    """Write down the pipeline's present test books, which more books would otherwise reshuffle."""
    placed = split_collection(before, replace(split, validation=0), seed)
    return placed.items if placed.part("test") else before.items


def _relabelled(item: Item, reviewed: Item) -> Item:
    return replace(item, label=reviewed.label, targets=reviewed.targets)


def _save(
    after: Collection, reviewed: Collection, new_files: data_copy.Contents
) -> tuple[data_copy.Copied, list[str]]:
    """Write the new version of `data/`. Return what was copied, and the classes that its taxonomy lacked."""
    data_version.record()  # so that the present state can be had again, even if it was edited by hand
    replaced = list(find_tables(DATA))
    contents = new_files | {data_copy.LABEL_TABLE: data_copy.label_table(after.items)}
    nodes = {node.name: node for node in after.taxonomy}
    unplaced = []
    if nodes and not set(after.classes) <= nodes.keys():
        nodes |= {node.name: node for node in reviewed.taxonomy if node.name not in nodes}
        unplaced = [label for label in after.classes if label not in nodes]
        contents[data_copy.TAXONOMY_TABLE] = data_copy.taxonomy_table([*nodes.values(), *map(Node, unplaced)])
        replaced += filter(None, [find_taxonomy(DATA)])
    kept: data_copy.Contents = {p: DATA / p for p in data_copy.held_files() if DATA / p not in replaced}
    copied = data_copy.mirror(kept | contents)
    data_version.record()
    data_version.mark_corrected(True)
    return copied, unplaced
