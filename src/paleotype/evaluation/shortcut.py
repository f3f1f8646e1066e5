"""The shortcut score: how often a thumbnail, too small to show any letter, gives a page's label away."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paleotype.console import counted
from paleotype.data.collection import Collection, Item
from paleotype.data.survey import Survey
from paleotype.files import value_digest

MOST_QUESTIONS = 1000  # test pages, so that the time grows only in step with the collection
FEWEST_QUESTIONS = 10  # from which to conclude anything
BLOCK = 1024
NOTABLE = 0.05  # a difference of accuracy
UNBEATABLE = 0.9  # no score can be well above this one


@dataclass(frozen=True)
class Shortcut:
    """The accuracy of giving each test page the label of the most similar thumbnail."""

    random: float  # under a random split of pages
    in_use: float  # under the split in use
    chance: float  # of always answering the commonest class, under the split in use
    test_pages: int
    glyphs: bool = False

    @property
    def meaning(self) -> str:
        """The scores in a sentence, and what follows from them."""
        return (
            f"Thumbnails alone get {self.random:.0%} under a random split of pages and {self.in_use:.0%} "
            f"under the split in use, where always answering the commonest class gets {self.chance:.0%}. "
            + self._conclusion()
        )

    def _conclusion(self) -> str:
        if self.test_pages < FEWEST_QUESTIONS:
            return f"With {counted(self.test_pages, 'test page')}, these figures say little."
        if self.chance >= UNBEATABLE:
            return "So accuracy on this split cannot show that a model reads the script. Test more classes."
        if self.glyphs:
            return "A thumbnail of a glyph does show the letter, so this is only a simple baseline."
        if self.in_use >= UNBEATABLE:
            return (
                "So the look of a page gives its label away, and no score on this split can show that a "
                "model reads the script. Name each page's book, and add books from other sources."
            )
        bar = (
            f"only a score well above {max(self.in_use, self.chance):.0%} shows that a model reads the script"
        )
        if self.random - self.in_use >= NOTABLE:
            return f"So a random split rewards recognising the book or the page; here, {bar}."
        if self.in_use - self.chance >= 2 * NOTABLE:
            return f"So the look of a page often gives its label away, and {bar}."
        return "So the look of a page gives little away."


def shortcut_score(at_random: Collection, in_use: Collection, survey: Survey) -> Shortcut | None:
    """Score thumbnails under two splits of a collection. None if either lacks test or training pages."""
    random, used = _scores(at_random, survey), _scores(in_use, survey)
    return Shortcut(random[0], *used, glyphs=survey.glyphs) if random and used else None


def _scores(collection: Collection, survey: Survey) -> tuple[float, float, int] | None:
    """The accuracy of the nearest thumbnail and of the commonest class, and the number of test pages."""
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
    return right / len(asked), sum(item.label == commonest for item in asked) / len(asked), len(asked)


def _vectors(items: list[Item], survey: Survey) -> NDArray[np.float32]:
    """Centred and of unit length, so that a product is a correlation."""
    pixels = np.array([survey.pages[item.key].thumbnail.ravel() for item in items], np.float32)
    pixels -= pixels.mean(axis=1, keepdims=True)
    return pixels / (np.linalg.norm(pixels, axis=1, keepdims=True) + 1e-6)
