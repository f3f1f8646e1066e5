"""Read any scan as grey, upright pixels, or say why it cannot be read whole."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from types import ModuleType
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, UnidentifiedImageError

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.io.pages import PageRef
from paleotype.io.pixels import grey_array, reduction_for
from paleotype.io.scan import ImageFacts, Scan, check_size
from paleotype.io.signatures import LONGEST, PDF, format_named, format_of


def count_pages(ref: PageRef) -> int:
    """Count the pages of the file that this page is in."""
    with _reader(ref.at_page(1)) as (reader, file):
        return reader.count_pages(file, ref)


def image_facts(ref: PageRef) -> ImageFacts:
    """Read a page's size and kind from its header."""
    with _reader(ref) as (reader, file):
        return reader.read_facts(file, ref)


def read_scan(ref: PageRef, long_side: int | None = None) -> Scan:
    """Decode a page. With `long_side`, reduce it by a power of two that leaves at least so many pixels."""
    with _reader(ref) as (reader, file):
        scan = reader.read(file, ref, long_side)
    return _refinable(scan, partial(read_scan, ref), long_side)


def scan_from_array(array: ArrayLike | Image.Image, long_side: int | None = None) -> Scan:
    """Make a page of a Pillow image, or of an array of grey, grey and alpha, RGB or RGBA samples."""
    again = partial(scan_from_array, array)
    if isinstance(array, Image.Image):
        from paleotype.io.formats.bitmap import grey_of

        check_size(*array.size)
        reduction = reduction_for(*array.size, long_side)
        return _refinable(Scan(grey_of(array, reduction), reduction), again, long_side)
    samples = np.asarray(array)
    if (
        samples.dtype.kind not in "buif"
        or samples.ndim < 2
        or samples.shape[2:] not in ((), (1,), (2,), (3,), (4,))
    ):
        raise UnreadableImageError(
            f"an array of shape {samples.shape} and type {samples.dtype} is not an image;"
            " give numbers by height and width, with up to four channels last"
        )
    height, width = samples.shape[:2]
    check_size(width, height)
    reduction = reduction_for(width, height, long_side)
    return _refinable(Scan(grey_array(samples, reduction), reduction), again, long_side)


def _refinable(scan: Scan, decode: Callable[[int], Scan], long_side: int | None) -> Scan:
    return (
        replace(scan, finer=cache(partial(decode, 2 * long_side)))
        if long_side and scan.reduction > 1
        else scan
    )


@contextmanager
def _reader(ref: PageRef) -> Iterator[tuple[ModuleType, BinaryIO]]:
    try:
        with ref.open() as file:
            reader = importlib.import_module(f"paleotype.io.formats.{_reader_name(file, ref.name)}")
            if ref.page != 1 and not 1 <= ref.page <= (count := reader.count_pages(file, ref)):
                raise UnreadableImageError(f"there is no page {ref.page}: the file has {count}")
            yield reader, file
    except (PaleotypeError, ImportError):
        raise
    except Exception as error:  # decoders raise nearly any type on damaged input
        raise UnreadableImageError(_cause(error)) from error


def _reader_name(file: BinaryIO, name: str) -> str:
    """Choose by the content, as suffixes are often wrong. The suffix only speaks for unknown content."""
    start = file.read(LONGEST)
    if not start:
        raise UnreadableImageError("the file is empty")
    found = format_of(start)
    if found is None:
        claimed = format_named(name)
        if claimed is None or (claimed.reader and claimed is not PDF):
            return "bitmap"  # Pillow knows some rarer headers
        found = claimed
    if found.reader is None:
        raise UnreadableImageError(found.refusal)
    return found.reader


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"the file cannot be read: {error.strerror}"
    if isinstance(error, MemoryError):
        return "there is not enough memory to decode it; use fewer workers"
    if isinstance(error, Image.DecompressionBombError):
        return "the image has too many pixels for its format's decoder; reduce the scan"
    if isinstance(error, UnidentifiedImageError):
        return "the file is not an image in a known format, or its header is truncated or damaged"
    detail = (getattr(error, "detail", "") or str(error)).strip().partition("\n")[0]
    return f"the file is truncated or damaged ({detail or type(error).__name__})"
