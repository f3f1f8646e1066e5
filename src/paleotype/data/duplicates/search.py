"""Find the pages that are copies of one another, and group their books so that no split parts them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from paleotype.console import counted, listed, progress
from paleotype.data.cache_files import read_checked, write_checked
from paleotype.data.collection import Collection, Item
from paleotype.data.duplicates.features import at_working_size
from paleotype.data.duplicates.glyphs import is_glyph_sized, outline_code, outline_of, same_glyph
from paleotype.data.duplicates.index import candidate_codes, candidate_pages
from paleotype.data.duplicates.overlay import find_transform, same_page
from paleotype.data.groups import Link, components
from paleotype.data.survey import PageSummary, Survey, read_for_comparison, survey_folder
from paleotype.files import value_digest
from paleotype.parallel import Executor

Page = tuple[Item, PageSummary]


@dataclass(frozen=True)
class Copies:
    """Two or more items that show the same page."""

    items: tuple[Item, ...]
    blank: bool  # one empty image that stands in for the missing leaves of many books gives nothing away

    @property
    def exact(self) -> bool:
        """Whether the files are the same byte for byte."""
        return len({item.key for item in self.items}) == 1

    @property
    def labels(self) -> list[str]:
        """The labels that the copies have, sorted."""
        return sorted({item.label for item in self.items})

    @property
    def splits(self) -> set[str]:
        """The splits that the copies are in."""
        return {item.split for item in self.items if item.split}


def find_copies(collection: Collection, survey: Survey, executor: Executor) -> list[Copies]:
    """Find each set of exact copies and near-duplicates among the readable pages."""
    readable = [item for item in collection.items if item.key in survey.pages]
    # In order of content, so that renaming files changes nothing.
    pages = [(item, survey.pages[key]) for key, item in sorted({item.key: item for item in readable}.items())]
    leader = components(_cached_links(pages, survey.glyphs, executor))
    sets = defaultdict(list)
    for item in readable:
        sets[leader.get(item.key, item.key)].append(item)
    return [
        Copies(tuple(items), blank=all(survey.pages[item.key].blank for item in items))
        for items in sets.values()
        if len(items) > 1
    ]


def _cached_links(pages: list[Page], glyphs: bool, executor: Executor) -> list[Link]:
    path = survey_folder() / "links" / f"{value_digest([item.key for item, _ in pages])}.links"
    if cached := read_checked(path):
        return [(first, second) for first, second in json.loads(cached)]
    links = _links(pages, glyphs, executor)
    write_checked(path, json.dumps(links).encode())
    return links


def _links(pages: list[Page], glyphs: bool, executor: Executor) -> list[Link]:
    """A page's features all point to its closest copy, so sets are searched again, by one page of each."""
    links: list[Link] = []
    tried: set[Link] = set()
    while found := [*_page_links(pages, tried, executor), *_glyph_links(pages, glyphs)]:
        links += found
        leaders = set(components(links).values())
        pages = [(item, summary) for item, summary in pages if item.key in leaders]
    return links


def _page_links(pages: list[Page], tried: set[Link], executor: Executor) -> Iterator[Link]:
    candidates = {
        (pages[first][0].key, pages[second][0].key): (pages[first], pages[second])
        for first, second in candidate_pages([summary.features for _, summary in pages])
    }
    pairs = [pair for keys, pair in candidates.items() if keys not in tried]
    tried.update(candidates)
    return filter(
        None, progress(executor.map(_verified_link, pairs), "Comparing pages", len(pairs), unit="pair")
    )


def _verified_link(pair: tuple[Page, Page]) -> Link | None:
    (first, first_summary), (second, second_summary) = pair
    transform = find_transform(first_summary.features, second_summary.features)
    if transform is None:
        return None
    one, other = (at_working_size(read_for_comparison(item, summary.facts)) for item, summary in pair)
    return (first.key, second.key) if same_page(one, other, transform) else None


def _glyph_links(pages: list[Page], glyphs: bool) -> Iterator[Link]:
    small = [glyphs or is_glyph_sized(summary.facts.width, summary.facts.height) for _, summary in pages]
    if not any(small):
        return
    outlines = [outline_of(summary.thumbnail) for _, summary in pages]
    for first, second in candidate_codes(np.array([outline_code(outline) for outline in outlines])):
        if (small[first] or small[second]) and same_glyph(outlines[first], outlines[second]):
            yield pages[first][0].key, pages[second][0].key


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
    notes = (*collection.notes, *_conflict_notes(inked), *_book_notes(items, inked))
    return replace(collection, items=items, notes=tuple(dict.fromkeys(notes)))


def _resaved_books(collection: Collection, copies: list[Copies]) -> dict[str, str]:
    """Of books that are named by their PDF or TIFF, give one name to those that share most of their pages."""
    files = {item.book for item in collection.items if item.book and item.name.endswith(item.book)}
    sizes = Counter(item.book for item in collection.items)
    books_of_sets = (sorted(files & {item.book for item in found.items}) for found in copies)
    shared = Counter((books[0], other) for books in books_of_sets for other in books[1:])
    return components(pair for pair, count in shared.items() if 2 * count > min(sizes[book] for book in pair))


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
        if item.duplicate_group and item.book:
            books[item.duplicate_group].add(item.book)
    if tied := sum(len(names) for names in books.values() if len(names) > 1):
        widest = max(copies, key=lambda found: len({item.book for item in found.items} - {None}))
        yield (
            f"{counted(tied, 'book')} share a page with another book, such as {widest.items[0].name}, and "
            "books that do are split as one. If that page is a cover sheet or a colour chart, remove it."
        )
