"""Less time spent on managing memory."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3


def keep_freed_memory(most: int = 2**30) -> None:
    """glibc hands each large block back to the system, and faulting it in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        for option in (TRIM_THRESHOLD, MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, most)


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Modules and models last as long as the process, so searching them for garbage only slows its start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
