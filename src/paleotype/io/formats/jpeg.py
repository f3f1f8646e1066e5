"""JPEG, decoded straight to reduced grey by libjpeg-turbo."""

from io import BytesIO
from typing import BinaryIO

import numpy as np
import simplejpeg

from paleotype.io.formats.bitmap import count_pages, grey_of, open_header, orientation_of, read_facts
from paleotype.io.pages import PageRef
from paleotype.io.pixels import reduction_for, shrink, upright
from paleotype.io.scan import Grey, Scan

__all__ = ["count_pages", "is_cut_short", "read", "read_facts"]

MOST_IN_DECODER = 8
SCAN_START, END = b"\xff\xda", b"\xff\xd9"
FILLER = bytes(range(255)) * 16  # holds no marker
# libjpeg only warns of these, and fills what is missing with grey.
LOST_PIXELS = ("premature end", "bad huffman code", "bad arithmetic code", "instead of rst")


def is_cut_short(jpeg: bytes) -> bool:
    """No end marker follows the start of the last scan."""
    return jpeg.rfind(END) < jpeg.rfind(SCAN_START)


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    with open_header(file) as image:
        reduction = reduction_for(*image.size, long_side)
        step = min(reduction, MOST_IN_DECODER)
        width, height = (-(-side // step) for side in image.size)
        file.seek(0)
        content = file.read()
        try:
            pixels = simplejpeg.decode_jpeg(content, "GRAY", min_height=height, min_width=width)[..., 0]
        except ValueError as error:
            if any(sign in str(error).lower() for sign in LOST_PIXELS):
                raise
            # A harmless warning, such as padding between segments, or an unusual layout.
            pixels = _read_leniently(content, step)
        return Scan(upright(shrink(pixels, reduction // step), orientation_of(image)), reduction)


def _read_leniently(jpeg: bytes, step: int) -> Grey:
    """libjpeg tells only its first warning, so whether pixels are missing is found by trial."""

    def decoded(content: bytes) -> Grey:
        with open_header(BytesIO(content)) as image:
            image.draft("L", (image.width // step, image.height // step))
            return grey_of(image, 1)

    if is_cut_short(jpeg):
        raise ValueError("its end is missing")
    pixels = decoded(jpeg)
    # A whole picture has no use for bytes added before its end marker.
    if not np.array_equal(pixels, decoded(jpeg.rpartition(END)[0].rstrip(b"\xff") + FILLER + END)):
        raise ValueError("it ends before its last pixel")
    return pixels
