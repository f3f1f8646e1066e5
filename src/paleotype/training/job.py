"""One fit of one model, and its result. Without torch, which a classical model never needs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import NDArray

from paleotype.config.schema import ModelConfig
from paleotype.data.cache import Prepared
from paleotype.data.collection import Item
from paleotype.inference.model_file import Head
from paleotype.training.history import Check


@dataclass(frozen=True)
class TrainingJob:
    config: ModelConfig
    heads: list[Head]
    prepared: Prepared
    train: Sequence[Item]  # with their targets
    validation: Sequence[Item]
    folder: Path  # for the checkpoint and the result

    @property
    def classes(self) -> list[str]:
        return self.heads[0].classes

    @property
    def checkpoint(self) -> Path:
        return self.folder / "last.ckpt"


@dataclass(frozen=True)
class Exported:
    content: bytes
    history: list[Check]
    seconds: float


def centres(inputs: NDArray, size: int) -> NDArray:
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
