"""Pillow: the headers of JPEG and PNG, and the whole of JPEG 2000, AVIF, WebP, BMP, GIF and PNM."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from paleotype.io.pages import PageRef
from paleotype.io.pixels import as_shown, band_rows, grey_page, reduction_for, stored_facts
from paleotype.io.scan import Grey, ImageFacts, Scan, check_size

# Pillow knows many more, and starts another program for some.
PLUGINS = ("Jpeg", "Png", "Tiff", "Jpeg2K", "Bmp", "Gif", "Ppm", "WebP", "Avif")
PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")


def count_pages(file: BinaryIO, ref: PageRef) -> int:
    """Return 1: further frames are an animation or previews."""
    return 1


def read_facts(file: BinaryIO, ref: PageRef) -> ImageFacts:
    """Read the page's header."""
    with open_header(file) as image:
        return facts_of(image)


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    """Decode the page."""
    with open_header(file) as image:
        facts, reduction = facts_of(image), reduction_for(*image.size, long_side)
        pixels = _read_wavelets(file, reduction) if image.format == "JPEG2000" else grey_of(image, reduction)
    return as_shown(pixels, reduction, facts)


@contextmanager
def open_header(file: BinaryIO) -> Iterator[ImageFile.ImageFile]:
    """Open an image without decoding it.

    Real scans exceed the limit on size in `Image.open`, and raising it would do so for the caller's whole
    program. So the plugin is called directly, under our own limit.
    """
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    for plugin in PLUGINS:
        importlib.import_module(f"PIL.{plugin}ImagePlugin")
        opener, accepts = Image.OPEN[plugin.upper().replace("2K", "2000")]
        if accepts and accepts(start):
            break
    else:
        raise UnidentifiedImageError
    with warnings.catch_warnings(action="ignore"), opener(file, "") as image:
        check_size(*image.size)
        yield image


def facts_of(image: Image.Image) -> ImageFacts:
    """Describe an image that Pillow has opened."""
    # PNG's own method would decode the whole image to look for EXIF behind it.
    exif, tags = Image.Image.getexif(image), ExifTags.Base
    recorded = [image.info.get(key) for key in ("jfif_density", "dpi", "aspect")]
    recorded.append((exif.get(tags.XResolution), exif.get(tags.YResolution)))
    # A writer fills the fields that it does not use with equal numbers.
    resolution = next((pair for pair in recorded if pair and _are_unequal_numbers(*pair)), ())
    return stored_facts(image.size, image.mode, str(image.format), exif.get(tags.Orientation, 1), resolution)


def grey_of(image: Image.Image, reduction: int) -> Grey:
    """Decode an image to reduced grey pixels, as they are stored."""

    def band(top: int, bottom: int) -> np.ndarray:
        part = image.crop((0, top, image.width, bottom))
        if part.mode not in PLAIN_MODES or "transparency" in part.info:
            part = part.convert("RGBA" if part.has_transparency_data else "RGB")
        return np.asarray(part)

    image.load()
    if reduction == 1 and image.mode == "L" and "transparency" not in image.info:
        return np.array(image)
    return grey_page((band(*rows) for rows in band_rows(*image.size, reduction)), reduction)


def _are_unequal_numbers(one: object, other: object) -> bool:
    return isinstance(one, Real) and isinstance(other, Real) and one != other


def _read_wavelets(file: BinaryIO, reduction: int) -> Grey:
    """Skip as many of the finest resolutions as the file has, which Pillow does not tell."""
    for skipped in range(reduction.bit_length() - 1, 0, -1):
        step = 1 << skipped
        with open_header(file) as image:
            # Pillow rounds the reduced size to the nearest, and fails where its decoder rounds up.
            image._size = (image.width + -image.width % step, image.height + -image.height % step)
            image.reduce = skipped  # type: ignore[assignment, method-assign]
            try:
                return grey_of(image, reduction // step)
            except OSError:
                continue
    with open_header(file) as image:
        return grey_of(image, reduction)
