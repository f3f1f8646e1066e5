"""The samples that a network is shown, and the loaders that batch them.

A sample depends on its number and the seed alone, so a run gives the same result with any number of
loader workers, and after an interruption.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import cv2
import loky
import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset

from paleotype.config.schema import ModelConfig, ScheduleConfig
from paleotype.data.cache import Prepared
from paleotype.data.collection import Item
from paleotype.inference.model_file import LABEL, ORIENTATION, Head
from paleotype.io.scan import Grey
from paleotype.training.augmentation import Augmenter
from paleotype.training.job import book_weights, centres

if TYPE_CHECKING:
    from pytorch_lightning import Trainer

VALIDATION_INPUTS = 2000  # keeps checks short on a large collection
VALIDATION_BATCH = 32
MOST_WORKERS = 8  # that load for one GPU

# Pixels, and the weight of each class of each head in turn. A head with no weights learns nothing from them.
Sample = tuple[Grey, NDArray[np.float32]]


class TrainingSamples(Dataset[Sample]):
    """An endless supply of augmented inputs with their targets, drawn at random from the pages."""

    def __init__(
        self, items: Sequence[Item], prepared: Prepared, heads: Sequence[Head], config: ModelConfig
    ) -> None:
        self.items, self.prepared, self.config = items, prepared, config
        self.places = _places(heads)
        self.cumulative = np.cumsum(book_weights(items, config.schedule.class_balance))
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


def training_loader(
    samples: Dataset[Any], trainer: "Trainer", schedule: ScheduleConfig, steps: int
) -> DataLoader[Any]:
    """Return a loader that gives the batches of the trainer's next `steps` steps each time it is read."""
    gpu = trainer.strategy.root_device.type == "cuda"
    # On a processor the network needs every core, so this process loads.
    workers = max(0, min(MOST_WORKERS, loky.cpu_count() // trainer.world_size - 1)) if gpu else 0
    return DataLoader(
        samples,
        batch_sampler=_NextBatches(trainer, schedule, steps),
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=gpu,
        worker_init_fn=_augment_alone,
        generator=torch.Generator(),  # or starting the loader would draw from dropout's numbers
    )


def validation_loader(samples: Dataset[Any]) -> DataLoader[Any]:
    """Return a loader of all the samples, in order."""
    return DataLoader(samples, VALIDATION_BATCH, generator=torch.Generator())


class _NextBatches:
    """The sample numbers of each batch up to the next check. DDP ranks share each batch between them.

    It has no length, since the last stretch may be short, and Lightning would then not validate after it.
    """

    def __init__(self, trainer: "Trainer", schedule: ScheduleConfig, steps: int) -> None:
        self.trainer, self.schedule, self.steps = trainer, schedule, steps

    def __iter__(self) -> Iterator[list[int]]:
        rank, ranks = self.trainer.global_rank, self.trainer.world_size
        size = max(2, self.schedule.batch_size // ranks) * ranks
        first = self.trainer.global_step
        for step in range(first, min(first + self.steps, self.schedule.steps)):
            yield list(range(step * size + rank, (step + 1) * size, ranks))


def _augment_alone(_: int) -> None:
    cv2.setNumThreads(1)  # the other workers have the other cores
