"""Pillow: every header, and the pixels of JPEG 2000, WebP and BMP."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile

from paleotype.io.pages import PageRef
from paleotype.io.pixels import band_rows, grey_page, is_sideways, reduction_for, upright
from paleotype.io.scan import MAX_PIXELS, Grey, ImageFacts, Scan, check_size

# Pillow knows many more, and starts another program for some.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "JPEG2000", "WEBP")
PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")


@contextmanager
def open_header(file: BinaryIO) -> Iterator[ImageFile.ImageFile]:
    """Open an image under our limit on size in place of Pillow's, which real scans exceed."""
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as image:
        check_size(*image.size)
        yield image


def orientation_of(image: Image.Image) -> int:
    # PNG's own method would decode the whole image to look for EXIF behind it.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)


def count_pages(file: BinaryIO, ref: PageRef) -> int:
    return 1


def read_facts(file: BinaryIO, ref: PageRef) -> ImageFacts:
    with open_header(file) as image:
        width, height = image.size[::-1] if is_sideways(orientation_of(image)) else image.size
        return ImageFacts(width, height, image.mode, str(image.format))


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    with open_header(file) as image:
        if image.format != "JPEG2000":
            return scan_of(image, long_side)
        reduction = reduction_for(*image.size, long_side)
        return Scan(upright(_read_wavelets(file, reduction), orientation_of(image)), reduction)


def scan_of(image: Image.Image, long_side: int | None) -> Scan:
    reduction = reduction_for(*image.size, long_side)
    return Scan(upright(grey_of(image, reduction), orientation_of(image)), reduction)


def grey_of(image: Image.Image, reduction: int) -> Grey:
    def band(top: int, bottom: int) -> np.ndarray:
        part = image.crop((0, top, image.width, bottom))
        if part.mode not in PLAIN_MODES or "transparency" in part.info:
            part = part.convert("RGBA" if part.has_transparency_data else "RGB")
        return np.asarray(part)

    image.load()
    if reduction == 1 and image.mode == "L" and "transparency" not in image.info:
        return np.array(image)
    return grey_page((band(*rows) for rows in band_rows(*image.size, reduction)), reduction)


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
