"""Keep the pages and books that a model has already seen out of its scores."""

from dataclasses import replace

from paleotype.config.schema import ModelConfig
from paleotype.console import counted
from paleotype.data.collection import Collection, Item
from paleotype.inference.model_file import mark, model_path
from paleotype.inference.predictor import Model


def already_seen(config: ModelConfig) -> set[str]:
    """Return the marks of the pages and books that the starting weights were learned from."""
    start = config.starts_from
    return set(Model(model_path(start), threads=1).info.seen) if start else set()


def validation_pages(collection: Collection, config: ModelConfig) -> list[Item]:
    """List the validation pages that the starting weights have not seen, in one order on every machine."""
    new = unseen(collection.part("val"), already_seen(config))
    return sorted(new.items, key=lambda item: (item.key, item.label, item.book or ""))


def marks_of(item: Item) -> set[str]:
    """Return the marks of the page and of its book, as a model file's `seen` holds them."""
    return {mark(name) for name in (item.key, item.book) if name}


def unseen(collection: Collection, seen: set[str]) -> Collection:
    """Keep the pages that neither are in `seen` nor have their book there."""
    return collection.having(item for item in collection.items if seen.isdisjoint(marks_of(item)))


def without_seen_tests(collection: Collection, config: ModelConfig) -> Collection:
    """Leave out the test pages of books that the starting weights were learned from."""
    tests = collection.part("test")
    fair = set(unseen(tests, already_seen(config)).items)
    kept = collection.having(item for item in collection.items if item.split != "test" or item in fair)
    return replace(kept, notes=(*collection.notes, *left_out_notes(len(tests) - len(fair))))


def left_out_notes(pages: int) -> list[str]:
    """Say how many test pages were left out for that reason, if any were."""
    note = f"Left out {counted(pages, 'test page')} of books that the starting model has seen."
    return [note] if pages else []
