"""Group the books that share a page, so that no split parts them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from paleotype.console import counted, listed
from paleotype.data.collection import Collection, Item, Namer, page_namer
from paleotype.data.duplicates.search import Copies
from paleotype.data.groups import components


def group_duplicates(collection: Collection, copies: list[Copies]) -> Collection:
    """Give the pages and books that copies link one `duplicate_group`, so that no split parts them."""
    inked = [found for found in copies if not found.blank]
    leader = components((_owner(found.items[0]), _owner(item)) for found in inked for item in found.items[1:])
    same = _resaved_books(collection, inked)
    items = tuple(
        replace(
            item, duplicate_group=leader.get(_owner(item)), book=item.book and same.get(item.book, item.book)
        )
        for item in collection.items
    )
    name = page_namer(items)
    notes = (*collection.notes, *_conflict_notes(inked, name), *_book_notes(items, inked, name))
    return replace(collection, items=items, notes=tuple(dict.fromkeys(notes)))


def _resaved_books(collection: Collection, copies: list[Copies]) -> dict[str, str]:
    """Of books that are named by their PDF or TIFF, give one name to those that share most of their pages."""
    files = {item.book for item in collection.items if item.book and item.name.endswith(item.book)}
    sizes = Counter(item.book for item in collection.items)
    books_of_sets = (sorted(files & found.books) for found in copies)
    shared = Counter((books[0], other) for books in books_of_sets for other in books[1:])
    return components(pair for pair, count in shared.items() if 2 * count > min(sizes[book] for book in pair))


def _owner(item: Item) -> str:
    return item.book or item.key


def _conflict_notes(copies: list[Copies], name: Namer) -> Iterator[str]:
    if conflicts := [found for found in copies if len(found.labels) > 1]:
        example = listed([f"{name(item)} is {item.label}" for item in conflicts[0].examples(2)], 3)
        yield (
            f"Copies of one page have different labels in {counted(len(conflicts), 'case')} ({example}). "
            "`paleotype audit` shows them."
        )


def _book_notes(items: tuple[Item, ...], copies: list[Copies], name: Namer) -> Iterator[str]:
    books = defaultdict(set)
    for item in items:
        if item.duplicate_group and item.book:
            books[item.duplicate_group].add(item.book)
    if tied := sum(len(names) for names in books.values() if len(names) > 1):
        # The widest set is the likeliest to be a cover sheet.
        widest = max(copies, key=lambda found: len(found.books))
        shared = next(item for item in widest.items if item.book)
        yield (
            f"{counted(tied, 'book')} share a page with another book, such as {name(shared)}, and "
            "books that do are split as one. If that page is a cover sheet or a colour chart, remove it."
        )
