"""PNG, by Pillow if it is small and by libvips if not."""

from typing import BinaryIO

from PIL.PngImagePlugin import ChunkStream

from paleotype.io.formats.bitmap import count_pages, open_header, read_facts, scan_of
from paleotype.io.pages import PageRef
from paleotype.io.scan import Scan

__all__ = ["count_pages", "read", "read_facts"]

SMALL = 256 * 256  # pixels, which Pillow reads before libvips has started
FIRST_CHUNK, BIT_DEPTH = 8, 24  # places in the file


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    with open_header(file) as image:
        file.seek(BIT_DEPTH)
        # Of 16 bits of colour Pillow keeps the upper 8, which a scanner may have left empty.
        if image.width * image.height <= SMALL and file.read(1)[0] <= 8:
            file.seek(FIRST_CHUNK)
            ChunkStream(file).verify()  # decoding alone passes over the checksums
            return scan_of(image, long_side)
    from paleotype.io.formats.streamed import stream

    return stream(file, "pngload_source", long_side)
