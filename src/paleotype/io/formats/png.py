"""PNG, by Pillow if it is small and by libvips if not."""

from typing import BinaryIO

from PIL.PngImagePlugin import ChunkStream

from paleotype.io.formats.bitmap import count_pages, facts_of, grey_of, open_header, read_facts
from paleotype.io.pages import PageRef
from paleotype.io.pixels import as_shown, reduction_for
from paleotype.io.scan import Scan

__all__ = ["count_pages", "read", "read_facts"]

SMALL = 256 * 256  # pixels, which Pillow reads before libvips has started
FIRST_CHUNK, BIT_DEPTH = 8, 24  # places in the file


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    """Decode the page."""
    with open_header(file) as image:
        reduction = reduction_for(*image.size, long_side)
        file.seek(BIT_DEPTH)
        # Of 16 bits of colour Pillow keeps the upper 8, which a scanner may have left empty.
        if image.width * image.height <= SMALL and file.read(1)[0] <= 8:
            file.seek(FIRST_CHUNK)
            ChunkStream(file).verify()  # decoding alone passes over the checksums
            return as_shown(grey_of(image, reduction), reduction, facts_of(image))
        facts = facts_of(image)
    from paleotype.io.formats.streamed import stream

    return as_shown(stream(file, "pngload_source", reduction), reduction, facts)
