"""JPEG, decoded straight to reduced grey by libjpeg-turbo."""

import re
from io import BytesIO
from typing import BinaryIO

import numpy as np
import simplejpeg

from paleotype.io.formats.bitmap import count_pages, facts_of, grey_of, open_header, read_facts
from paleotype.io.pages import PageRef
from paleotype.io.pixels import as_shown, reduction_for, shrink
from paleotype.io.scan import Grey, Scan

__all__ = ["check_whole", "count_pages", "lacks_its_end", "read", "read_facts"]

MOST_IN_DECODER = 8
SCAN_START, END = b"\xff\xda", b"\xff\xd9"
SCAN_HEADER = re.compile(rb"\xff\xda\0(\x08\x01.{5}|\x0a\x02.{7}|\x0c\x03.{9}|\x0e\x04.{11})", re.DOTALL)
COEFFICIENTS = 64  # in a block of one component
OWN_ZEROS = 16  # bytes that a scan's data may end with
FILLER = bytes(range(255)) * 16  # holds no marker
# libjpeg only warns of these, and fills what is missing with grey.
LOST_PIXELS = ("premature end of data", "bad huffman code", "bad arithmetic code", "instead of rst")


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    """Decode the page."""
    with open_header(file) as image:
        size, facts = image.size, facts_of(image)
    reduction = reduction_for(*size, long_side)
    step = min(reduction, MOST_IN_DECODER)
    file.seek(0)
    return as_shown(shrink(_decode(file.read(), size, step), reduction // step), reduction, facts)


def check_whole(jpeg: bytes) -> None:
    """Raise an error if some of a JPEG's pixels are missing, by the cheapest decoding that shows it."""
    with open_header(BytesIO(jpeg)) as image:
        _decode(jpeg, image.size, min(MOST_IN_DECODER, *image.size))


def lacks_its_end(jpeg: bytes) -> bool:
    """Tell whether no end marker follows the start of the last scan."""
    return jpeg.rfind(END) < jpeg.rfind(SCAN_START)


def _decode(jpeg: bytes, size: tuple[int, int], step: int) -> Grey:
    width, height = (-(-side // step) for side in size)
    try:
        return simplejpeg.decode_jpeg(jpeg, "GRAY", min_height=height, min_width=width)[..., 0]
    except ValueError as error:
        if any(sign in str(error).lower() for sign in LOST_PIXELS):
            raise
    if lacks_its_end(jpeg):
        closed = _closed(jpeg)
        _decode_leniently(closed, step)  # an arithmetic decoder never warns that its data ran out
        return _decode(closed, size, step)
    # A harmless warning, such as padding between segments, or an unusual layout.
    return _decode_leniently(jpeg, step)


def _closed(jpeg: bytes) -> bytes:
    """Add the end marker, which some writers leave out, unless whole scans are missing too."""
    headers = SCAN_HEADER.findall(jpeg.rpartition(END)[2])  # an earlier end is a thumbnail's
    # A header ends with its first and last coefficient, and the number of their bits left for later scans.
    finished = sum(header[1] * (header[-2] - header[-3] + 1) for header in headers if not header[-1] & 0x0F)
    with open_header(BytesIO(jpeg)) as image:
        if finished < COEFFICIENTS * len(image.getbands()):
            raise ValueError("its end is missing")
    # The zeros of an unfinished copy would decode as pixels.
    return jpeg[: len(jpeg.rstrip(b"\0")) + OWN_ZEROS] + END


def _decode_leniently(jpeg: bytes, step: int) -> Grey:
    """libjpeg tells only its first warning, so whether pixels are missing is found by trial."""

    def decoded(content: bytes) -> Grey:
        with open_header(BytesIO(content)) as image:
            image.draft("L", (image.width // step, image.height // step))
            return grey_of(image, 1)

    pixels = decoded(jpeg)
    # A whole picture has no use for bytes added before its end marker.
    if not np.array_equal(pixels, decoded(jpeg.rpartition(END)[0].rstrip(b"\xff") + FILLER + END)):
        raise ValueError("it ends before its last pixel")
    return pixels
