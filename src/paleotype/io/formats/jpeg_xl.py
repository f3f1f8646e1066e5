"""JPEG XL, by libjxl in imagecodecs. It tells no size before it decodes, so the header is read here."""

import os
import struct
from typing import BinaryIO

import imagecodecs

from paleotype.io.formats.bitmap import count_pages
from paleotype.io.pages import PageRef
from paleotype.io.pixels import as_shown, grey_array, reduction_for, stored_facts
from paleotype.io.scan import ImageFacts, Scan

__all__ = ["count_pages", "read", "read_facts"]

CODESTREAM = b"\xff\x0a"
HEADER_BYTES = 12  # hold the size and the orientation
SIDE_BITS = (9, 13, 18, 30)
RATIOS = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))  # of width to height


def read_facts(file: BinaryIO, ref: PageRef) -> ImageFacts:
    """Read the size and orientation: SizeHeader and the start of ImageMetadata in ISO/IEC 18181-1."""
    _seek_header(file)
    unread = int.from_bytes(file.read(HEADER_BYTES), "little")

    def bits(count: int) -> int:
        nonlocal unread
        unread, value = divmod(unread, 1 << count)
        return value

    def side() -> int:
        return 8 * (bits(5) + 1) if in_eights else bits(SIDE_BITS[bits(2)]) + 1

    in_eights = bits(1)
    height = side()
    ratio = RATIOS[bits(3)]
    width = height * ratio[0] // ratio[1] if ratio else side()
    has_orientation = not bits(1) and bits(1)  # not all defaults, and with extra fields
    return stored_facts((width, height), "RGB", "JPEG XL", bits(3) + 1 if has_orientation else 1)


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    """Decode the first frame."""
    facts = read_facts(file, ref)
    reduction = reduction_for(facts.width, facts.height, long_side)
    file.seek(0)
    samples = imagecodecs.jpegxl_decode(file.read(), index=0, keeporientation=True, numthreads=1)
    return as_shown(grey_array(samples, reduction), reduction, facts)


def _seek_header(file: BinaryIO) -> None:
    """Move to just after the codestream's signature, which may lie in a box of a container."""
    file.seek(place := 0)
    while file.read(2) != CODESTREAM:
        file.seek(place)
        length, kind = struct.unpack(">I4s", file.read(8))
        if length == 1:
            length = int.from_bytes(file.read(8))
        if kind in (b"jxlc", b"jxlp"):
            file.seek(len(CODESTREAM) + 4 * (kind == b"jxlp"), os.SEEK_CUR)  # parts are numbered
            return
        file.seek(place := place + max(length, 8))
