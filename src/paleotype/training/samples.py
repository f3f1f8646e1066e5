"""What the network is shown. A sample depends on its number and the seed alone, so a run gives the same
result with any number of loader workers, and after an interruption."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset

from paleotype.config.schema import ModelConfig
from paleotype.data.cache import Prepared
from paleotype.data.collection import Item
from paleotype.inference.model_file import LABEL, ORIENTATION, Head
from paleotype.io.scan import Grey
from paleotype.training.augmentation import Augmenter
from paleotype.training.job import centres

VALIDATION_INPUTS = 2000  # keeps checks short on a large collection
RECENT_BATCHES = 128  # among which a step may go back

# Pixels, and the weight of each class of each head in turn. A head with no weights learns nothing from them.
Sample = tuple[Grey, NDArray[np.float32]]


def page_chances(items: Sequence[Item], class_balance: float) -> NDArray:
    """Within a class each book is drawn equally often, however many pages it has."""
    pages = Counter((item.label, item.book or item.key) for item in items)
    books = Counter(label for label, _ in pages)
    weights = np.array(
        [books[item.label] ** -class_balance / pages[item.label, item.book or item.key] for item in items]
    )
    return weights / weights.sum()


def batch_at(step: int, passes: int) -> int:
    """Of every `passes` steps, the first takes a new batch and the others go back to a recent one."""
    newest, again = divmod(step, passes)
    if not again:
        return newest
    return newest - int(np.random.default_rng(step).integers(min(newest + 1, RECENT_BATCHES)))


class TrainingSamples(Dataset[Sample]):
    def __init__(
        self, items: Sequence[Item], prepared: Prepared, heads: Sequence[Head], config: ModelConfig
    ) -> None:
        self.items, self.prepared, self.config = items, prepared, config
        self.places = _places(heads)
        self.cumulative = np.cumsum(page_chances(items, config.schedule.class_balance))
        self.augment = Augmenter(config.augmentation, config.view.size)

    def __getitem__(self, number: int) -> Sample:
        random = np.random.default_rng([self.config.seed, number])
        item = self.items[self.cumulative.searchsorted(random.random() * self.cumulative[-1])]
        inputs = self.prepared.inputs(item)
        pixels = self.augment(inputs[random.integers(len(inputs))], int(random.integers(2**32)))
        targets = {**item.targets, LABEL: item.weights, ORIENTATION: {"upright": 1.0}}
        if random.random() < self.config.schedule.turned:
            pixels, orientation = _turned(pixels, random)
            targets = {ORIENTATION: {orientation: 1.0}}
        return np.array(pixels), _in_a_row(targets, self.places)


def _places(heads: Sequence[Head]) -> dict[tuple[str, str], int]:
    outputs = ((head.name, name) for head in heads for name in head.classes)
    return {output: place for place, output in enumerate(outputs)}


def _in_a_row(targets: Mapping[str, Mapping[str, float]], places: Mapping[tuple[str, str], int]) -> NDArray:
    row = np.zeros(len(places), np.float32)
    for head, weights in targets.items():
        for name, weight in weights.items():
            if (head, name) in places:
                row[places[head, name]] = weight
    return row


def _turned(pixels: Grey, random: np.random.Generator) -> tuple[Grey, str]:
    match random.integers(5):
        case 0:
            return np.rot90(pixels, int(random.choice([1, 3]))), "sideways"
        case 1 | 2:
            return np.rot90(pixels, 2), "upside-down"
        case _:
            return pixels[:, ::-1], "mirrored"  # as the other side of a leaf shows through


class ValidationSamples(Dataset[tuple[Grey, NDArray, int]]):
    """A few undistorted inputs of each page, with their label's weights and the page's number."""

    def __init__(self, items: Sequence[Item], prepared: Prepared, head: Head, size: int) -> None:
        self.prepared, self.outputs, self.size = prepared, _places([head]), size
        self.items = sorted(items, key=lambda item: item.key)[:VALIDATION_INPUTS]
        each = min(4, VALIDATION_INPUTS // max(1, len(self.items)))
        self.places = [
            (page, index)
            for page, item in enumerate(self.items)
            for index in range(min(each, prepared.count(item)))
        ]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, number: int) -> tuple[Grey, NDArray, int]:
        page, index = self.places[number]
        item = self.items[page]
        weights = _in_a_row({LABEL: item.weights}, self.outputs)
        return centres(self.prepared.inputs(item)[index], self.size), weights, page
