"""Settings of the allocator and the garbage collector that make a process faster."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3
USUAL_KEPT_MEMORY = 2**25  # the size of block up to which glibc comes to keep freed memory by itself


def keep_freed_memory(most: int = 2**30) -> None:
    """Keep up to `most` bytes of freed memory. glibc would hand it back, and getting it again is slow."""
    if platform.libc_ver()[0] == "glibc":
        for option in (TRIM_THRESHOLD, MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, most)


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Keep freed memory only for the block, as suits a process that is the user's."""
    keep_freed_memory()
    try:
        yield
    finally:
        keep_freed_memory(USUAL_KEPT_MEMORY)


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Hide what is loaded meanwhile from the garbage collector. Modules and models never become garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
