"""The masks in which a layered PDF keeps its ink. PDFium draws them, but has no call that describes them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pypdfium2 as pdfium

from paleotype.io.formats.pdf_document import saved_alone

MASKED_PICTURE = re.compile(rb"\n(\d+) 0 obj\s*<<[^\n]*?/S?Mask (\d+) 0 R")
REFERENCE = re.compile(rb"(?<= )\d+(?= 0 R)")


def seems_masked(picture: pdfium.PdfImage) -> bool:
    """Tell whether parts of a picture are not drawn, by decoding it."""
    try:
        bitmap = picture.get_bitmap(render=True)
    except pdfium.PdfiumError:
        return False
    return bool(bitmap.to_numpy()[2:-2, 2:-2, 3].min(initial=255) < 255)


@contextmanager
def with_masks_for_pictures(document: pdfium.PdfDocument, page: int) -> Iterator[pdfium.PdfPage]:
    """Give a copy of a page on which each masked picture is replaced by its mask."""
    # Objects will shift. Without the pointer to their index, PDFium finds them anew.
    content = saved_alone(document, page).rpartition(b"startxref")[0]
    masks = dict(MASKED_PICTURE.findall(content))
    with pdfium.PdfDocument(REFERENCE.sub(lambda found: masks.get(found[0], found[0]), content)) as copy:
        yield copy[0]
