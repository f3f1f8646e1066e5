"""The audit of a collection: its duplicates, its leaks, and what thumbnails alone would score."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import SplitConfig
from paleotype.data.collection import Collection, Item
from paleotype.data.duplicates.search import Copies, find_copies, group_duplicates
from paleotype.data.splits import crossing, split_collection
from paleotype.data.survey import Survey, survey_collection
from paleotype.files import value_digest
from paleotype.parallel import Executor

MOST_QUESTIONS = 1000  # test pages, so that the time grows only in step with the collection
BLOCK = 1024
NOTABLE = 0.05  # a difference of accuracy


@dataclass(frozen=True)
class Shortcut:
    random: float  # accuracy under a random split of pages
    in_use: float
    chance: float  # of always answering the commonest class, under the split in use

    @property
    def meaning(self) -> str:
        scores = (
            f"Thumbnails alone get {self.random:.0%} under a random split of pages and {self.in_use:.0%} "
            f"under the split in use, where always answering the commonest class gets {self.chance:.0%}."
        )
        bar = f"a score well above {max(self.in_use, self.chance):.0%} shows that a model reads the script"
        if self.random - self.in_use >= NOTABLE:
            return f"{scores} So a random split rewards recognising the book or the page; here, only {bar}."
        if self.in_use - self.chance >= 2 * NOTABLE:
            return f"{scores} So the look of a page gives its label away, and only {bar}."
        return f"{scores} So the look of a page gives little away."


def shortcut_score(at_random: Collection, in_use: Collection, survey: Survey) -> Shortcut | None:
    """From two splits of one collection. None if either has no readable test or training page."""
    random, used = _scores(at_random, survey), _scores(in_use, survey)
    return Shortcut(random[0], *used) if random and used else None


def _scores(collection: Collection, survey: Survey) -> tuple[float, float] | None:
    """The accuracy of the nearest thumbnail, and of the commonest class."""
    readable = collection.having(item for item in collection.items if item.key in survey.pages)
    known = list(readable.part("train", "val").items)
    asked = sorted(readable.part("test").items, key=lambda item: value_digest(item.key))[:MOST_QUESTIONS]
    if not known or not asked:
        return None
    questions = _vectors(asked, survey)
    blocks = (known[start : start + BLOCK] for start in range(0, len(known), BLOCK))
    nearest = np.zeros(len(asked), int)
    best = np.full(len(asked), -np.inf)
    for number, block in enumerate(blocks):
        similarity = questions @ _vectors(block, survey).T
        nearest = np.where(similarity.max(axis=1) > best, number * BLOCK + similarity.argmax(axis=1), nearest)
        best = np.maximum(best, similarity.max(axis=1))
    [(commonest, _)] = Counter(item.label for item in known).most_common(1)
    right = sum(known[index].label == item.label for index, item in zip(nearest, asked, strict=True))
    return right / len(asked), sum(item.label == commonest for item in asked) / len(asked)


def _vectors(items: list[Item], survey: Survey) -> NDArray[np.float32]:
    """Centred and of unit length, so that a product is a correlation."""
    pixels = np.array([survey.pages[item.key].thumbnail.ravel() for item in items], np.float32)
    pixels -= pixels.mean(axis=1, keepdims=True)
    return pixels / (np.linalg.norm(pixels, axis=1, keepdims=True) + 1e-6)


@dataclass(frozen=True)
class Findings:
    collection: Collection  # under the split in use
    survey: Survey
    copies: list[Copies]
    shortcut: Shortcut | None

    @property
    def unreadable(self) -> list[Item]:
        return [item for item in self.collection.items if item.key in self.survey.unreadable]

    @property
    def readable(self) -> list[Item]:
        return [item for item in self.collection.items if item.key in self.survey.pages]

    @property
    def blank(self) -> list[Item]:
        return [item for item in self.readable if self.survey.pages[item.key].blank]

    @property
    def conflicts(self) -> list[Copies]:
        return [found for found in self.copies if len(found.labels) > 1 and not found.blank]

    @property
    def leaks(self) -> list[Copies]:
        return [found for found in self.copies if len(found.splits) > 1 and not found.blank]

    @property
    def crossing_books(self) -> list[str]:
        return crossing(self.collection.items, lambda item: item.book)

    def by_class(self) -> dict[str, list[Item]]:
        items = defaultdict(list)
        for item in self.collection.items:
            items[item.label].append(item)
        return dict(sorted(items.items()))

    def counts(self) -> dict[str, int]:
        items = self.collection.items
        keys = Counter(item.key for item in self.readable)
        return {
            "pages": len(items),
            "books": len({item.book for item in items} - {None}),
            "classes": len(self.collection.classes),
            "unreadable_pages": len(self.unreadable),
            "blank_pages": len(self.blank),
            "pages_with_an_exact_copy": sum(count for count in keys.values() if count > 1),
            "pages_with_a_near_duplicate": sum(len(found.items) for found in self.copies if not found.exact),
            "copies_with_different_labels": len(self.conflicts),
            "copies_across_the_split": len(self.leaks),
            "books_across_the_split": len(self.crossing_books),
        }

    def metrics(self) -> dict[str, float]:
        shortcut = asdict(self.shortcut) if self.shortcut else {}
        return {**self.counts(), **{f"shortcut_{name}": round(value, 4) for name, value in shortcut.items()}}


def examine(collection: Collection, split: SplitConfig, seed: int, executor: Executor) -> Findings:
    survey = survey_collection(collection, executor)
    copies = find_copies(collection, survey, executor)
    in_use = group_duplicates(collection, copies)
    if any(item.split in ("train", None) for item in in_use.items):  # a test set alone has nothing to split
        in_use = split_collection(in_use, split, seed)
    unsplit = collection.having(replace(item, split=None) for item in collection.items)
    at_random = split_collection(unsplit, SplitConfig(by="page"), seed)

    placed = {(item.name, item.page): item for item in in_use.items}
    copies = [
        replace(found, items=tuple(placed[item.name, item.page] for item in found.items)) for found in copies
    ]
    return Findings(in_use, survey, copies, shortcut_score(at_random, in_use, survey))
