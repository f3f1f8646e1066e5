"""Make each set of copies, with the whole of every book that holds one, a single group for splitting."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from paleotype.collection.items import Collection, Item
from paleotype.collection.twins.finding import Copies, components
from paleotype.wording import counted, listed


def tie_twins(collection: Collection, copies: list[Copies]) -> Collection:
    inked = [found for found in copies if not found.blank]
    leader = components((_owner(found.items[0]), _owner(item)) for found in inked for item in found.items[1:])
    items = tuple(replace(item, twins=leader.get(_owner(item))) for item in collection.items)
    notes = (*collection.notes, *_conflict_notes(inked), *_book_notes(items, inked))
    return Collection(collection.name, items, tuple(dict.fromkeys(notes)))


def _owner(item: Item) -> str:
    return item.book or item.key


def _conflict_notes(copies: list[Copies]) -> Iterator[str]:
    if conflicts := [found for found in copies if len(found.labels) > 1]:
        example = listed([f"{item.name} is {item.label}" for item in conflicts[0].items], 3)
        yield (
            f"Copies of one page have different labels in {counted(len(conflicts), 'case')} ({example}). "
            "`paleotype audit` shows them."
        )


def _book_notes(items: tuple[Item, ...], copies: list[Copies]) -> Iterator[str]:
    books = defaultdict(set)
    for item in items:
        if item.twins and item.book:
            books[item.twins].add(item.book)
    if tied := sum(len(names) for names in books.values() if len(names) > 1):
        widest = max(copies, key=lambda found: len({item.book for item in found.items} - {None}))
        yield (
            f"{counted(tied, 'book')} share a page with another book, such as {widest.items[0].name}, and "
            "books that do are split as one. If that page is a cover sheet or a colour chart, remove it."
        )
