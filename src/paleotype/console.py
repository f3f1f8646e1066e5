"""Progress bars and remarks on standard error, and counts and lists as they read in a sentence."""

import sys
import threading
from collections.abc import Iterable, Sequence
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


class _Bar(tqdm):
    """tqdm, with settings that leave other users of it in this process alone."""

    # Its own lock spans processes, and is reported as leaked by each worker that is ended.
    _lock = threading.RLock()
    # No watching thread, so that workers can be forked. With `miniters=1` it would have nothing to do.
    monitor_interval = 0


def progress(
    items: Iterable[T] | None, description: str, total: int | None = None, unit: str = "page"
) -> tqdm:
    """Show a bar for work that takes more than a second."""
    # A log file gets a line now and then instead of ten a second.
    interval = 0.1 if sys.stderr.isatty() else 15
    return _Bar(items, description, total, unit=unit, delay=1, mininterval=interval, miniters=1)


def say(message: str) -> None:
    """Print a remark without breaking a progress bar."""
    _Bar.write(message, file=sys.stderr)


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, in the plural if need be."""
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def listed(things: Sequence[object], most: int = 5, separator: str = ", ") -> str:
    """Join the first few things, and count the rest."""
    shown = separator.join(map(str, things[:most]))
    return shown if len(things) <= most else f"{shown} and {len(things) - most:,} more"
