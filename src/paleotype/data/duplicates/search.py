"""Find the pages that are copies of one another: exact ones, and near-duplicates."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from paleotype.console import progress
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

    @property
    def books(self) -> set[str]:
        """The books that the copies are in."""
        return {item.book for item in self.items if item.book}

    def examples(self, count: int) -> list[Item]:
        """Choose `count` copies to show, or more if it takes more to have each label and each split."""
        one_for_each = (
            {getattr(item, column): item for item in reversed(self.items)}.values()
            for column in ("label", "split", "book")
        )
        labels, splits, books = one_for_each
        needed = dict.fromkeys([*labels, *splits])
        chosen = list(dict.fromkeys([*needed, *books, *self.items]))[: max(count, len(needed))]
        return sorted(chosen, key=lambda item: (item.name, item.page))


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
