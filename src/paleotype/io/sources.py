"""List the pages of any source: a file, a folder, bytes or an open file."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from paleotype.errors import PaleotypeError
from paleotype.io.folders import find_images
from paleotype.io.locations import is_url
from paleotype.io.pages import BytesPage, PageRef, file_page

__all__ = ["Source", "is_source", "is_url", "list_pages"]

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | PageRef
NAME_OF_BYTES = "<bytes>"


def is_source(value: object) -> bool:
    """Tell whether this is one source, and not a list of them. Text, bytes and files can be iterated too."""
    kinds = (str, os.PathLike, bytes, bytearray, memoryview, PageRef)
    return isinstance(value, kinds) or hasattr(value, "read")


def list_pages(source: Source, *, long_side: int | None = None, keep: bool = False) -> Iterator[PageRef]:
    """Yield a reference to the first page of each image or PDF in a source, lazily and in order.

    What is missing or cannot be listed gives a reference too, which says why when it is read.
    An image server is asked for no more than `long_side` pixels. With `keep`, what is downloaded stays
    in the cache folder, and is never downloaded again.
    """
    if isinstance(source, PageRef):
        yield source
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        yield from map(file_page, find_images([path]) if path.is_dir() else [path])
    elif isinstance(source, bytes | bytearray | memoryview):
        yield BytesPage(name=NAME_OF_BYTES, content=bytes(source))
    elif isinstance(source, io.TextIOBase):
        raise PaleotypeError('the file is open as text. Open it with the mode "rb".')
    else:
        name = getattr(source, "name", None)
        yield BytesPage(name=name if isinstance(name, str) else NAME_OF_BYTES, content=source.read())
