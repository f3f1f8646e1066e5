"""Feeding a network. On a processor, each core makes a few samples and runs the frozen layers on them:
those stay in its cache from layer to layer, and no core waits while another augments."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import cv2
import loky
import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, default_collate

from paleotype.networks.frozen import cut_frozen
from paleotype.networks.network import Network
from paleotype.training.machine import mixed_precision

PIXELS_AT_ONCE = 320_000  # for one core
MOST_KEPT_FEATURES = 10_000  # of one sample; a shallow front's maps would fill the memory
MOST_LOADERS = 8  # for one GPU

Batch = list[torch.Tensor]
Begun = list[Future[Batch]]  # a batch's shares
Batches = Iterable[list[int]]  # the samples' numbers


class CoreThreads(ThreadPoolExecutor):
    """As many as torch would use, each of which computes alone."""

    def __init__(self) -> None:
        self.cores, self._opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
        cv2.setNumThreads(1)
        super().__init__(self.cores, initializer=_compute_alone)

    def __exit__(self, *_: object) -> None:
        self.shutdown(cancel_futures=True)
        torch.set_num_threads(self.cores)
        cv2.setNumThreads(self._opencv_threads)


def _compute_alone() -> None:
    torch.get_num_threads()  # torch sets a thread up on first use, which would undo the next line
    torch.set_num_threads(1)


class Feeder(CoreThreads):
    """`learner` is the part of the network that is left to run on its batches."""

    def __init__(self, network: Network, side: int) -> None:
        super().__init__()
        self.gpu, self.side = torch.cuda.is_available(), side
        lifted = not self.gpu and not next(network.trunk.parameters()).requires_grad
        self.front: nn.Module | None
        self.front, self.learner = cut_frozen(network, side) if lifted else (None, network)
        self.ahead = 4 * self.cores if isinstance(self.learner.trunk, nn.Identity) else 0  # batches
        if self.ahead:
            # Only heads are left. After each of their steps, torch's own threads would spin on the cores.
            torch.set_num_threads(1)

    def loader(
        self, samples: Dataset[Any], batches: Batches, ranks: int = 0, kept: int = 0
    ) -> Iterable[Batch]:
        """The front's output for the last `kept` batches is not computed again.

        On GPUs, that many `ranks` share the cores for their loaders. With none, this process loads.
        """
        if self.front is not None:
            small = self.front(torch.zeros(1, self.side, self.side)).numel() <= MOST_KEPT_FEATURES
            begin = lru_cache(kept if small else 0)(partial(self._begin, samples))
            return _Again(lambda: self._fed(begin, batches))
        workers = max(0, min(MOST_LOADERS, loky.cpu_count() // ranks - 1)) if self.gpu and ranks else 0
        return DataLoader(
            samples,
            batch_sampler=batches,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=self.gpu,
            worker_init_fn=_augment_alone,
            generator=torch.Generator(),  # or starting the loader would draw from dropout's numbers
        )

    def _fed(self, begin: Callable[[tuple[int, ...]], Begun], batches: Batches) -> Iterator[Batch]:
        begun: deque[Begun] = deque()
        for numbers in batches:
            begun.append(begin(tuple(numbers)))
            if len(begun) > self.ahead:
                yield _joined(begun.popleft())
        yield from map(_joined, begun)

    def _begin(self, samples: Dataset[Any], numbers: tuple[int, ...]) -> Begun:
        return [self.submit(self._through_front, samples, share) for share in self._shares(numbers)]

    def _shares(self, numbers: Sequence[int]) -> list[list[int]]:
        """Cores that work ahead take a batch each. Otherwise they split each batch evenly."""
        cores = 1 if self.ahead else self.cores
        count = cores * math.ceil(len(numbers) * self.side**2 / PIXELS_AT_ONCE / cores)
        return [share.tolist() for share in np.array_split(numbers, min(count, len(numbers)))]

    @torch.no_grad()
    def _through_front(self, samples: Dataset[Any], numbers: list[int]) -> Batch:
        assert self.front is not None
        pixels, *others = default_collate([samples[number] for number in numbers])
        with mixed_precision():
            return [self.front(pixels).float(), *others]


def _joined(shares: Begun) -> Batch:
    return [torch.cat(column) for column in zip(*(share.result() for share in shares), strict=True)]


def _augment_alone(_: int) -> None:
    cv2.setNumThreads(1)  # the other loaders have the other cores


class _Again:
    """Lightning goes through a loader once for each check."""

    def __init__(self, batches: Callable[[], Iterator[Batch]]) -> None:
        self.batches = batches

    def __iter__(self) -> Iterator[Batch]:
        return self.batches()
