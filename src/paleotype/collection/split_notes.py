"""What the reader of a score must be told about the split behind it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from paleotype.collection.items import Collection, Item
from paleotype.config.schema import SplitConfig
from paleotype.wording import counted, listed


def split_notes(given: Collection, result: Collection, config: SplitConfig) -> Iterator[str]:
    unplaced = sum(item.split is None for item in given.items)
    if unplaced == len(given):
        yield from _random_split_note(config)
    else:
        yield from leak_notes(result)
        if unplaced:
            yield (
                f"Pages with no split went with their book, or else to training: {unplaced:,}. "
                "A class with no split at all was split in the usual shares."
            )
    if untrained := set(result.classes) - set(result.part("train").classes):
        yield f"No training pages, so never answered: {listed(sorted(untrained))}."
    if config.test or result.part("test").items:
        yield from _unmeasurable_notes(result, set(result.part("test").classes))


def fold_notes(collection: Collection, tested: set[str], config: SplitConfig) -> list[str]:
    return [*_random_split_note(config), *_unmeasurable_notes(collection, tested)]


def leak_notes(collection: Collection) -> Iterator[str]:
    """For a split that the user gave: those that paleotype makes have no such leaks."""
    remedy = "so the score may be optimistic. Remove the split, and paleotype makes one without leaks."
    if books := crossing(collection.items, lambda item: item.book):
        yield f"The given split puts {counted(len(books), 'book')} on two sides ({listed(books)}), {remedy}"
    tied = [item for item in collection.items if item.book not in books]
    if twins := crossing(tied, lambda item: item.twins):
        yield (
            f"The given split parts near-duplicates, or books that share them, in "
            f"{counted(len(twins), 'case')} (`paleotype audit` shows them), {remedy}"
        )


def crossing(items: Iterable[Item], name_of: Callable[[Item], str | None]) -> list[str]:
    """The names that occur in more than one split."""
    splits = defaultdict(set)
    for item in items:
        if (name := name_of(item)) and item.split:
            splits[name].add(item.split)
    return sorted(name for name, found in splits.items() if len(found) > 1)


def _random_split_note(config: SplitConfig) -> Iterator[str]:
    if config.by == "page":
        yield (
            "Pages were split at random, so one book, or two copies of one page, can be on both sides: "
            "the score is optimistic for a new book."
        )


def _unmeasurable_notes(collection: Collection, tested: set[str]) -> Iterator[str]:
    groups = defaultdict(set)
    for item in collection.items:
        groups[item.label].add(item.group)
    untested = sorted(set(groups) - tested)
    if alone := [label for label in untested if len(groups[label]) == 1]:
        yield f"Trained on but not measurable, having only one book: {listed(alone, 20)}."
    if others := [label for label in untested if len(groups[label]) > 1]:
        yield f"Trained on but not measurable, having no test pages: {listed(others, 20)}."
