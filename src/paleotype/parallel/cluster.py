"""Workers of a Dask cluster."""

import math
import pickle
import time
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from paleotype.console import say
from paleotype.errors import PaleotypeError
from paleotype.parallel.pool import Done, WorkerDiedError, WorkerStalledError, run_chunk

try:
    import distributed
except ImportError:
    raise PaleotypeError("--scheduler needs Dask. Install paleotype with its `dask` extra.") from None

CHUNKS_A_THREAD = 3
RECOUNT_AFTER = 5.0  # seconds: a batch queue hands out workers bit by bit
WATCH_EVERY = 1.0  # seconds of waiting for a result
SILENT_AFTER = 10.0  # seconds without a heartbeat, as from a worker whose decoder holds the interpreter


class ClusterPool:
    """A `Pool` of the workers of a running scheduler."""

    chunk_seconds = 1.0

    def __init__(self, function: bytes, address: str) -> None:
        self._address = address
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PaleotypeError(
                f"no Dask scheduler answers at {address} ({error}). Start one, or leave out --scheduler."
            ) from error
        # A task, not scattered data, so that the scheduler can make it again when its worker is lost.
        with warnings.catch_warnings(action="ignore"):  # about its size
            self._function = self._client.submit(bytes, function, pure=False)
        self._under_way: WeakSet[distributed.Future] = WeakSet()
        self._running_since: dict[tuple[str, str], float] = {}  # by task and worker
        self._stalled: set[str] = set()
        self._threads, self._counted = 0, -RECOUNT_AFTER
        if not self._count_threads():
            say(f"Waiting for workers to join {address}.")

    def window(self) -> int:
        return CHUNKS_A_THREAD * max(self._count_threads(), 1)

    def submit(self, chunk: list[Any]) -> Any:
        # Pickled here, as Dask would search a list for its own keys and tasks.
        future = self._client.submit(_run, self._function, pickle.dumps(chunk), pure=False)
        self._under_way.add(future)
        return future

    def result(self, future: Any, time_limit: float | None) -> Done:
        try:
            while future.key not in self._stalled:
                with suppress(TimeoutError):
                    return future.result(WATCH_EVERY if time_limit else None)
                self._end_stalled(time_limit or math.inf)
            raise WorkerStalledError
        except distributed.KilledWorker as error:
            raise WorkerDiedError from error
        except (CancelledError, distributed.client.FutureCancelledError, OSError) as error:
            raise PaleotypeError(
                f"the Dask scheduler at {self._address} is gone. Start it and run the same command to go on."
            ) from error

    def run_alone(self, chunk: list[Any], time_limit: float | None) -> Done:
        # Dask blames every task on a worker that dies, so the others must be over first.
        for future in list(self._under_way):
            with suppress(WorkerDiedError):
                self.result(future, time_limit)
        return self.result(self.submit(chunk), time_limit)

    def close(self) -> None:
        self._client.close()

    def _end_stalled(self, time_limit: float) -> None:
        """Cancel chunks that have run too long, and restart their workers. Queueing is not counted."""

        def running(keys: list[str], dask_scheduler: Any) -> list[tuple[str, str]]:
            # Nested, so that it is sent whole: the scheduler need not have paleotype.
            tasks = (dask_scheduler.tasks[key] for key in keys if key in dask_scheduler.tasks)
            return [
                (task.key, worker.address)
                for task in tasks
                if (worker := task.processing_on)
                and (task in worker.executing or time.time() - worker.last_seen > SILENT_AFTER)
            ]

        futures, now = {future.key: future for future in self._under_way}, time.monotonic()
        places = map(tuple, self._client.run_on_scheduler(running, list(futures)))
        self._running_since = {place: self._running_since.get(place, now) for place in places}
        for (key, worker), since in self._running_since.items():
            if now - since > time_limit:
                self._stalled.add(key)
                futures[key].cancel()
                try:
                    self._client.restart_workers([worker], raise_for_error=False)
                except ValueError:  # it has no nanny, and must not be given more work
                    self._client.retire_workers([worker], close_workers=True)

    def _count_threads(self) -> int:
        if time.monotonic() - self._counted > RECOUNT_AFTER:
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return self._threads


def _run(function: bytes, chunk: bytes) -> Done:
    return run_chunk(function, pickle.loads(chunk))
