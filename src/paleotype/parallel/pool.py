"""What local workers and a cluster have in common."""

import pickle
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

TURN_SECONDS = 0.01  # of first steps, which bounds the memory that their results hold


class WorkerDiedError(Exception):
    """The worker that had a chunk is gone."""


class WorkerStalledError(WorkerDiedError):
    """A worker was ended because its chunk took longer than the time limit."""


@dataclass(frozen=True)
class Done:
    """What a worker sends back for a chunk of items."""

    results: list[Any]
    seconds: float
    error: Exception | None = None  # raised by a later item than the last result's

    def unpack(self) -> Iterator[Any]:
        """Yield the results, and then raise the error if there was one."""
        yield from self.results
        if self.error is not None:
            raise self.error


class Pool(Protocol):
    """Workers that all hold one function. The pool is still of use after a WorkerDiedError."""

    chunk_seconds: float  # of work that is worth one message

    def window(self) -> int:
        """Return how many chunks to have under way."""

    def submit(self, chunk: list[Any]) -> Future[Done]:
        """Queue a chunk of items."""

    def result(self, future: Future[Done], time_limit: float | None) -> Done:
        """Wait for a chunk. Its worker may have died or stalled through the fault of another chunk."""

    def run_alone(self, chunk: list[Any], time_limit: float | None) -> Done:
        """Run a chunk while no other can be to blame for its worker's end."""

    def close(self) -> None:
        """Give up the workers, and any work that is under way."""


def run_chunk(pickled_function: bytes, chunk: list[Any]) -> Done:
    """Apply the function to each item, in a worker."""
    function = _load(pickled_function)
    results, started = [], time.perf_counter()
    try:
        for result in function.map(chunk) if isinstance(function, InSteps) else map(function, chunk):
            results.append(result)
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return Done(results, time.perf_counter() - started, error)
    return Done(results, time.perf_counter() - started)


@lru_cache(maxsize=2)
def _load(pickled_function: bytes) -> Callable[[Any], Any]:
    import cv2

    cv2.setNumThreads(1)  # the other workers have the other cores
    return pickle.loads(pickled_function)


@dataclass(frozen=True)
class InSteps:
    """A function that takes several small items through each of its steps together, which is faster.

    `steps` yields between steps, equally often for each item of a map, and then yields the result.
    """

    steps: Callable[[Any], Iterator[Any]]

    def __call__(self, item: Any) -> Any:
        return next(self.map([item]))

    def map(self, items: Iterable[Any]) -> Iterator[Any]:
        """Yield the result for each item, in order."""
        remaining = iter(items)
        while begun := self._begin(remaining):
            *_, results = zip(*begun, strict=True)
            yield from results

    def _begin(self, items: Iterator[Any]) -> list[Iterator[Any]]:
        begun, started = [], time.perf_counter()
        for steps in map(self.steps, items):
            next(steps)
            begun.append(steps)
            if time.perf_counter() - started > TURN_SECONDS:
                break
        return begun
