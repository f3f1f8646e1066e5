"""One fit of one model: what a trainer is given, and what it gives back. It needs no torch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ModelConfig
from paleotype.data.cache import Prepared
from paleotype.data.collection import Item
from paleotype.heads import Head
from paleotype.inference.model_file import ModelInfo
from paleotype.taxonomy import Taxonomy
from paleotype.training.history import Check

ProbeCache = dict[str, Any]  # what a linear probe keeps between the trials of a sweep


@dataclass(frozen=True)
class TrainingJob:
    """What a trainer needs to fit one model on one split."""

    config: ModelConfig
    heads: list[Head]
    prepared: Prepared
    train: Sequence[Item]  # with their targets
    validation: Sequence[Item]
    folder: Path  # for checkpoints
    taxonomy: Taxonomy = field(default_factory=Taxonomy)
    parent: ModelInfo | None = None  # of the starting model, where its classes are kept

    @property
    def classes(self) -> list[str]:
        return self.heads[0].classes


@dataclass(frozen=True)
class Fit:
    """What a trainer made of a job."""

    graph: bytes  # ONNX, without the description that makes it a model file
    history: list[Check]
    seconds: float
    embeddings: NDArray | None = None  # of the training pages, if the trainer has them at hand


def centres(inputs: NDArray, size: int) -> NDArray:
    """Cut prepared inputs down to the network's size, taking off the margin that they have for zooming."""
    margin = (inputs.shape[-1] - size) // 2
    return inputs[..., margin : margin + size, margin : margin + size].copy()


def book_weights(items: Sequence[Item], class_balance: float) -> NDArray:
    """Weight pages so that each book of a class counts alike, however long it is.

    With a `class_balance` of 0 a class counts in proportion to its books, and with 1 all count alike.
    """
    pages = Counter((item.label, item.book or item.key) for item in items)
    books = Counter(label for label, _ in pages)
    return np.array(
        [books[item.label] ** -class_balance / pages[item.label, item.book or item.key] for item in items]
    )


def representatives(items: Sequence[Item], most: int) -> list[Item]:
    """Choose at most so many pages: every class's books in turn give one, until there are enough."""
    pages: Counter[tuple[str, str]] = Counter()
    turns: Counter[tuple[str, int]] = Counter()
    ranked: list[tuple[int, int, int]] = []
    for item in items:
        pages[item.label, item.book or ""] += 1
        page = pages[item.label, item.book or ""]
        turns[item.label, page] += 1
        ranked.append((page, turns[item.label, page], len(ranked)))
    return [items[index] for *_, index in sorted(ranked)[:most]]
