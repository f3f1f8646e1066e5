"""Map a function over items, in order and in bounded memory, whichever worker crashes or stalls."""

import os
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Generic, TypeVar

from paleotype.errors import PaleotypeError
from paleotype.parallel.pool import Done, Pool, WorkerDiedError, WorkerStalledError

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_A_POOL = 0.5  # seconds of work done in this process before any other is started
LARGEST_CHUNK = 64
TIME_LIMIT, TIME_LIMIT_VARIABLE = 120.0, "PALEOTYPE_TIME_LIMIT"  # seconds for one item
CRASHED = "the decoder crashed on this file, or memory ran out"


@dataclass(frozen=True)
class Executor:
    """Where work is done: on this machine's cores, or on a Dask cluster."""

    workers: int | None = None  # all cores if not given
    scheduler: str | None = None  # a Dask address, in place of local workers

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_failure: Callable[[Item, str], Result] | None = None,
    ) -> Iterator[Result]:
        """Yield the result of `function`, which must pickle, for each item in order.

        `on_failure` answers for an item that kills its worker or exceeds the time limit, and is given the
        cause in words. Without it there is no time limit, and short work is done in this process.
        """
        remaining = iter(items)
        if on_failure is None and self.scheduler is None:
            spent = 0.0
            for item in remaining:
                started = time.perf_counter()
                result = function(item)
                spent += time.perf_counter() - started
                yield result
                if spent > WORTH_A_POOL and self.workers != 1:
                    break
        if first := list(islice(remaining, 1)):
            with self.start(function) as workers:
                yield from workers.map(chain(first, remaining), on_failure)

    @contextmanager
    def start(self, function: Callable[[Item], Result]) -> Iterator["Workers[Item, Result]"]:
        """Keep workers that hold `function`, for several maps, which may be nested."""
        import cloudpickle

        time_limit = _time_limit()
        with closing(self._pool(cloudpickle.dumps(function, pickle.HIGHEST_PROTOCOL))) as pool:
            yield Workers(pool, time_limit)

    def _pool(self, function: bytes) -> Pool:
        if self.scheduler is not None:
            from paleotype.parallel.cluster import ClusterPool

            return ClusterPool(function, self.scheduler)
        from paleotype.parallel.local import LocalPool

        return LocalPool(function, self.workers)


class Workers(Generic[Item, Result]):
    """Started workers that hold one function."""

    def __init__(self, pool: Pool, time_limit: float) -> None:
        self._pool, self._time_limit = pool, time_limit

    def map(
        self,
        items: Iterable[Item],
        on_failure: Callable[[Item, str], Result] | None = None,
    ) -> Iterator[Result]:
        """Yield the function's result for each item in order, as `Executor.map` does."""
        remaining, chunk_size = iter(items), 1
        sent: deque[tuple[list[Item], Future[Done]]] = deque()
        while True:
            while len(sent) < self._pool.window() and (chunk := list(islice(remaining, chunk_size))):
                sent.append((chunk, self._pool.submit(chunk)))
            if not sent:
                return
            chunk, future = sent.popleft()
            try:
                done = self._pool.result(future, self._time_limit if on_failure else None)
            except WorkerDiedError:  # only an item that also fails in a worker of its own is to blame
                yield from (self.run_alone(item, on_failure) for item in chunk)
            else:
                chunk_size = self._fitting_size(done)
                yield from done.unpack()

    def run_alone(self, item: Item, on_failure: Callable[[Item, str], Result] | None = None) -> Result:
        """Return the function's result for one item, from a worker that has nothing else to do."""
        try:
            return next(self._pool.run_alone([item], self._time_limit if on_failure else None).unpack())
        except WorkerStalledError:
            cause = (
                f"it stalled: there was no answer in {self._time_limit:g} seconds;"
                f" if it is only slow, set {TIME_LIMIT_VARIABLE} to more"
            )
        except WorkerDiedError:
            cause = CRASHED
        if on_failure is None:
            raise PaleotypeError(
                f"a worker died twice on {str(item)[:200]}."
                " Check that file, or use fewer workers to save memory."
            )
        return on_failure(item, cause)

    def _fitting_size(self, done: Done) -> int:
        """Quick items travel together, so that sending them costs little beside the work."""
        fitting = int(self._pool.chunk_seconds * len(done.results) / max(done.seconds, 1e-6))
        return max(min(fitting, 4 * len(done.results), LARGEST_CHUNK), 1)


def _time_limit() -> float:
    given = os.environ.get(TIME_LIMIT_VARIABLE) or TIME_LIMIT
    with suppress(ValueError):
        if 0 < float(given) <= threading.TIMEOUT_MAX:
            return float(given)
    raise PaleotypeError(f"{TIME_LIMIT_VARIABLE} is {given!r}. Give a number of seconds above 0.")
