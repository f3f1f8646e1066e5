"""A labelled page beside what a model said of it."""

from dataclasses import dataclass

from paleotype.collection.items import Collection, Item
from paleotype.inference.model_file import mark
from paleotype.inference.prediction import Prediction


@dataclass(frozen=True, slots=True)
class Outcome:
    item: Item
    prediction: Prediction

    @property
    def correct(self) -> bool:
        """A page that got no label counts as wrong."""
        return self.prediction.label == self.item.label

    def among_likeliest(self, count: int) -> bool:
        probabilities = self.prediction.probabilities
        own = probabilities.get(self.item.label)
        return self.correct or (
            own is not None and sum(other >= own for other in probabilities.values()) <= count
        )


def marks_of(item: Item) -> set[str]:
    """Of the page and of its book, as a model file's `seen` holds them."""
    return {mark(name) for name in (item.key, item.book) if name}


def unseen(collection: Collection, seen: set[str]) -> Collection:
    return collection.having(item for item in collection.items if seen.isdisjoint(marks_of(item)))
