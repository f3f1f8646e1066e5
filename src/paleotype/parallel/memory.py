"""Keeping freed memory for the next piece of work."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3


def keep_freed_memory(most: int = 2**30) -> None:
    """glibc hands each large block back to the system, and faulting it in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        for option in (TRIM_THRESHOLD, MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, most)
