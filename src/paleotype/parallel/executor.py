"""Map a function over items, in order and in bounded memory, through the death of any worker."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Generic, TypeVar

from paleotype.errors import PaleotypeError
from paleotype.parallel.pool import Done, Pool, WorkerDiedError

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_A_POOL = 0.5  # seconds of work done in this process before any other is started
LARGEST_CHUNK = 64


@dataclass(frozen=True)
class Executor:
    workers: int | None = None  # all cores if not given
    scheduler: str | None = None  # a Dask address, in place of local workers

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_crash: Callable[[Item], Result] | None = None,
    ) -> Iterator[Result]:
        """Like the built-in, for a `function` that pickles.

        `on_crash` answers for an item that kills its worker. Without it, short work is done in this process.
        """
        remaining = iter(items)
        if on_crash is None and self.scheduler is None:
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
                yield from workers.map(chain(first, remaining), on_crash)

    @contextmanager
    def start(self, function: Callable[[Item], Result]) -> Iterator["Workers[Item, Result]"]:
        """Keep workers that hold `function`, for several maps, which may be nested."""
        import cloudpickle

        with closing(self._pool(cloudpickle.dumps(function, pickle.HIGHEST_PROTOCOL))) as pool:
            yield Workers(pool)

    def _pool(self, function: bytes) -> Pool:
        if self.scheduler is not None:
            from paleotype.parallel.cluster import ClusterPool

            return ClusterPool(function, self.scheduler)
        from paleotype.parallel.local import LocalPool

        return LocalPool(function, self.workers)


class Workers(Generic[Item, Result]):
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def map(
        self, items: Iterable[Item], on_crash: Callable[[Item], Result] | None = None
    ) -> Iterator[Result]:
        remaining, chunk_size = iter(items), 1
        sent: deque[tuple[list[Item], Future[Done]]] = deque()
        while True:
            while len(sent) < self._pool.window() and (chunk := list(islice(remaining, chunk_size))):
                sent.append((chunk, self._pool.submit(chunk)))
            if not sent:
                return
            chunk, future = sent.popleft()
            try:
                done = self._pool.result(future)
            except WorkerDiedError:
                yield from (self._alone(item, on_crash) for item in chunk)
            else:
                chunk_size = self._fitting_size(done)
                yield from done.unpack()

    def _fitting_size(self, done: Done) -> int:
        """Quick items travel together, so that sending them costs little beside the work."""
        fitting = int(self._pool.chunk_seconds * len(done.results) / max(done.seconds, 1e-6))
        return max(min(fitting, 4 * len(done.results), LARGEST_CHUNK), 1)

    def _alone(self, item: Item, on_crash: Callable[[Item], Result] | None) -> Result:
        """Only an item that also kills a worker of its own is to blame."""
        try:
            return next(self._pool.run_alone([item]).unpack())
        except WorkerDiedError:
            if on_crash is None:
                raise PaleotypeError(
                    f"a worker died twice on {str(item)[:200]}."
                    " Check that file, or use fewer workers to save memory."
                ) from None
            return on_crash(item)
