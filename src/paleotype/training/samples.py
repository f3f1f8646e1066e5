"""What the network is shown. A sample depends on its number and the seed alone, so a run gives the same
result with any number of loader workers, and after an interruption."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset

from paleotype.collection.items import Item
from paleotype.collection.prepared import Prepared
from paleotype.config.schema import ModelConfig
from paleotype.imaging.scan import Grey
from paleotype.inference.model_file import LABEL, ORIENTATION, ORIENTATIONS, Head
from paleotype.training.augmentation import Augmenter

NO_TARGET = -100  # torch's losses pass over it
VALIDATION_INPUTS = 2000  # keeps checks short on a large collection

Sample = tuple[Grey, NDArray[np.int64]]  # pixels, and a target for each head


def heads_for(config: ModelConfig, classes: list[str]) -> list[Head]:
    heads = [Head(LABEL, classes)]
    return [*heads, Head(ORIENTATION, list(ORIENTATIONS))] if config.schedule.turned else heads


def page_chances(items: Sequence[Item], class_balance: float) -> NDArray:
    """Within a class each book is drawn equally often, however many pages it has."""
    pages = Counter((item.label, item.book or item.key) for item in items)
    books = Counter(label for label, _ in pages)
    weights = np.array(
        [books[item.label] ** -class_balance / pages[item.label, item.book or item.key] for item in items]
    )
    return weights / weights.sum()


class TrainingSamples(Dataset[Sample]):
    def __init__(
        self, items: Sequence[Item], prepared: Prepared, classes: list[str], config: ModelConfig
    ) -> None:
        self.items, self.prepared, self.classes, self.config = items, prepared, classes, config
        self.cumulative = np.cumsum(page_chances(items, config.schedule.class_balance))
        self.augment = Augmenter(config.augmentation, config.view.size)

    def __getitem__(self, number: int) -> Sample:
        random = np.random.default_rng([self.config.seed, number])
        item = self.items[np.searchsorted(self.cumulative, random.random() * self.cumulative[-1])]
        inputs = self.prepared.inputs(item)
        pixels = self.augment(inputs[random.integers(len(inputs))], int(random.integers(2**32)))
        targets = [self.classes.index(item.label)]
        if random.random() < self.config.schedule.turned:
            pixels, orientation = _turned(pixels, random)
            targets = [NO_TARGET, ORIENTATIONS.index(orientation)]
        elif self.config.schedule.turned:
            targets.append(ORIENTATIONS.index("upright"))
        return np.array(pixels), np.array(targets)


def _turned(pixels: Grey, random: np.random.Generator) -> tuple[Grey, str]:
    match random.integers(5):
        case 0:
            return np.rot90(pixels, int(random.choice([1, 3]))), "sideways"
        case 1 | 2:
            return np.rot90(pixels, 2), "upside-down"
        case _:
            return pixels[:, ::-1], "mirrored"  # as the other side of a leaf shows through


class ValidationSamples(Dataset[tuple[Grey, int, int]]):
    """A few undistorted inputs of each page, with their class and the page's number."""

    def __init__(self, items: Sequence[Item], prepared: Prepared, classes: list[str], size: int) -> None:
        self.prepared, self.classes, self.size = prepared, classes, size
        self.items = sorted(items, key=lambda item: item.key)[:VALIDATION_INPUTS]
        each = min(4, VALIDATION_INPUTS // max(1, len(self.items)))
        self.places = [
            (page, index)
            for page, item in enumerate(self.items)
            for index in range(min(each, prepared.count(item)))
        ]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, number: int) -> tuple[Grey, int, int]:
        page, index = self.places[number]
        item = self.items[page]
        return centres(self.prepared.inputs(item)[index], self.size), self.classes.index(item.label), page


def centres(inputs: Grey, size: int) -> Grey:
    """Prepared inputs without the margin that they have for zooming."""
    margin = (inputs.shape[-1] - size) // 2
    return inputs[..., margin : margin + size, margin : margin + size].copy()


def representatives(items: Sequence[Item], most: int) -> list[Item]:
    """Every class's books in turn give a page, until there are enough."""
    pages: Counter[tuple[str, str]] = Counter()
    turns: Counter[tuple[str, int]] = Counter()
    ranked: list[tuple[int, int, int]] = []
    for item in items:
        pages[item.label, item.book or ""] += 1
        page = pages[item.label, item.book or ""]
        turns[item.label, page] += 1
        ranked.append((page, turns[item.label, page], len(ranked)))
    return [items[index] for *_, index in sorted(ranked)[:most]]
