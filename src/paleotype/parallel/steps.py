"""Work in steps, which quick items take side by side.

Decoding, a network and writing a row each push the others out of the processor's caches. On small
images that takes nearly as long as the work itself.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

TURN_SECONDS = 0.01  # of first steps, which bounds the memory that their results hold


@dataclass(frozen=True)
class InSteps:
    """`steps` yields between steps, equally often for each item of a map, and then yields the result."""

    steps: Callable[[Any], Iterator[Any]]

    def __call__(self, item: Any) -> Any:
        return next(self.map([item]))

    def map(self, items: Iterable[Any]) -> Iterator[Any]:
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
