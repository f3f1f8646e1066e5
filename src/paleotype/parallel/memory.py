"""Settings that make a process faster but cannot be undone: only for workers and the command line."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3


def keep_freed_memory(most: int = 2**30) -> None:
    """Keep up to `most` bytes of freed memory. glibc would hand it back, and getting it again is slow."""
    if platform.libc_ver()[0] == "glibc":
        for option in (TRIM_THRESHOLD, MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, most)


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Hide what is loaded meanwhile from the garbage collector. Modules and models never become garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
