"""Workers of a Dask cluster."""

import pickle
import time
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from paleotype.console import say
from paleotype.errors import PaleotypeError
from paleotype.parallel.pool import Done, WorkerDiedError, run_chunk

try:
    import distributed
except ImportError:
    raise PaleotypeError("--scheduler needs Dask. Install paleotype with its `dask` extra.") from None

CHUNKS_A_THREAD = 3
RECOUNT_AFTER = 5.0  # seconds: a batch queue hands out workers bit by bit


class ClusterPool:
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

    def result(self, future: Any) -> Done:
        try:
            return future.result()
        except distributed.KilledWorker as error:
            raise WorkerDiedError from error
        except (CancelledError, distributed.client.FutureCancelledError) as error:
            raise PaleotypeError(
                f"the Dask scheduler at {self._address} is gone. Start it and run the same command to go on."
            ) from error

    def run_alone(self, chunk: list[Any]) -> Done:
        # Dask blames every task on a worker that dies, so the others must be over first.
        for future in list(self._under_way):
            with suppress(WorkerDiedError):
                self.result(future)
        return self.result(self.submit(chunk))

    def close(self) -> None:
        self._client.close()

    def _count_threads(self) -> int:
        if time.monotonic() - self._counted > RECOUNT_AFTER:
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return self._threads


def _run(function: bytes, chunk: bytes) -> Done:
    return run_chunk(function, pickle.loads(chunk))
