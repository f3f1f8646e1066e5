"""What can be scored without reading a letter: give each page the label of the most similar thumbnail."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paleotype.collection.items import Collection, Item
from paleotype.collection.survey import Survey
from paleotype.files import value_digest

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
    readable = collection.having(item for item in collection.items if item.key in survey.looks)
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
    pixels = np.array([survey.looks[item.key].thumbnail.ravel() for item in items], np.float32)
    pixels -= pixels.mean(axis=1, keepdims=True)
    return pixels / (np.linalg.norm(pixels, axis=1, keepdims=True) + 1e-6)
