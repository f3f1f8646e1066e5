"""JPEG, decoded straight to reduced grey by libjpeg-turbo."""

from pathlib import Path

import simplejpeg

from paleotype.imaging.formats.bitmap import count_pages, grey_of, open_header, orientation_of, read_facts
from paleotype.imaging.greying import reduction_for, shrink, upright
from paleotype.imaging.scan import Scan

__all__ = ["count_pages", "is_cut_short", "read", "read_facts"]

MOST_IN_DECODER = 8
# libjpeg only warns of these, and fills what is missing with grey.
LOST_PIXELS = ("premature end", "bad huffman code", "bad arithmetic code", "instead of rst")


def is_cut_short(jpeg: bytes) -> bool:
    """No end marker follows the start of the last scan."""
    return jpeg.rfind(b"\xff\xd9") < jpeg.rfind(b"\xff\xda")


def read(path: Path, page: int, long_side: int | None) -> Scan:
    with open_header(path) as image:
        reduction = reduction_for(*image.size, long_side)
        step = min(reduction, MOST_IN_DECODER)
        width, height = (-(-side // step) for side in image.size)
        content = path.read_bytes()
        try:
            pixels = simplejpeg.decode_jpeg(content, "GRAY", min_height=height, min_width=width)[..., 0]
        except ValueError as error:
            if any(sign in str(error).lower() for sign in LOST_PIXELS):
                raise
            if is_cut_short(content):  # only the first warning is told
                raise ValueError("its end is missing") from error
            # A harmless warning, such as padding between segments, or an unusual layout.
            image.draft("L", (image.width // step, image.height // step))
            pixels = grey_of(image, 1)
        return Scan(upright(shrink(pixels, reduction // step), orientation_of(image)), reduction)
