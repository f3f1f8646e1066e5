"""Worker processes on this machine."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import loky
import psutil
from loky.process_executor import ShutdownExecutorError

from paleotype.parallel.memory import keep_freed_memory
from paleotype.parallel.pool import Done, WorkerDiedError, WorkerStalledError, run_chunk

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
CHUNKS_A_WORKER = 4
KEPT_MEMORY = 96 * 2**20  # bytes: what decoding a large progressive JPEG takes

_function = b""  # in a worker: sent once, as it may hold a whole model


class LocalPool:
    """A `Pool` of processes, and one more in which to try a suspect item."""

    chunk_seconds = 0.1

    def __init__(self, function: bytes, workers: int | None) -> None:
        self._size = workers or loky.cpu_count()
        self._all = _Processes(function, self._size)
        self._solitary = _Processes(function, 1)

    def window(self) -> int:
        return CHUNKS_A_WORKER * self._size

    def submit(self, chunk: list[Any]) -> Future[Done]:
        return self._all.submit(chunk)

    def result(self, future: Future[Done], time_limit: float | None) -> Done:
        return self._all.result(future, time_limit)

    def run_alone(self, chunk: list[Any], time_limit: float | None) -> Done:
        return self._solitary.result(self._solitary.submit(chunk, once_started=True), time_limit)

    def close(self) -> None:
        self._all.close()
        self._solitary.close()


class _Processes:
    """Started when first needed, and again after one has died."""

    def __init__(self, function: bytes, size: int) -> None:
        self._function, self._size = function, size
        self._pool: loky.ProcessPoolExecutor | None = None

    def submit(self, chunk: list[Any], once_started: bool = False) -> Future[Done]:
        """With `once_started`, first wait for a new worker to load the function, which is no item's time."""
        if self._pool is not None:
            try:
                return self._pool.submit(_run, chunk)
            except BrokenProcessPool:
                self.close()
        # Failing a fork, loky starts new interpreters which, unlike spawn, rerun no caller's script.
        forked = _can_fork()
        self._pool = loky.ProcessPoolExecutor(
            self._size,
            context=multiprocessing.get_context("fork") if forked else None,
            initializer=_start_worker,
            initargs=(self._function, os.getpid(), forked),
            env=ONE_THREAD,
        )
        if once_started:
            self.result(self._pool.submit(_run, []), None)
        return self._pool.submit(_run, chunk)

    def result(self, future: Future[Done], time_limit: float | None) -> Done:
        try:
            return future.result(time_limit)
        except (BrokenProcessPool, ShutdownExecutorError) as error:
            raise WorkerDiedError from error
        except TimeoutError:
            self.close(wait=False)  # a process that is stuck in a read may be slow to end
            raise WorkerStalledError from None

    def close(self, wait: bool = True) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait, kill_workers=True)
            self._pool = None


def _can_fork() -> bool:
    """A fork need import nothing, but would inherit the locks of other threads, and torch's state."""
    return sys.platform == "linux" and "torch" not in sys.modules and psutil.Process().num_threads() == 1


def _start_worker(function: bytes, parent: int, forked: bool) -> None:
    global _function
    _function = function
    if forked:
        gc.freeze()  # the parent's garbage, such as a temporary folder, is not this process's to clear
        # loky replaces a worker that has grown, which would be a fork from a parent that now has threads.
        loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    # Or loky enables faulthandler, which ends the worker if the caller's stderr is not a real file.
    os.environ.setdefault("PYTHONFAULTHANDLER", "")
    keep_freed_memory(KEPT_MEMORY)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    threading.Thread(target=_end_with_parent, args=(parent,), daemon=True).start()


def _end_with_parent(parent: int) -> None:
    if os.name == "posix":  # where an orphan is given a new parent
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)


def _run(chunk: list[Any]) -> Done:
    return run_chunk(_function, chunk)
