"""PDF, drawn by PDFium at the resolution of the scan on each page."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import numpy as np
import pypdfium2 as pdfium

from paleotype.io.formats.pdf_document import open_document
from paleotype.io.formats.pdf_pictures import check_pictures, has_finer_mask, largest_mask
from paleotype.io.pages import PageRef
from paleotype.io.pixels import reduction_for, shrink
from paleotype.io.scan import ImageFacts, Scan, check_size

TYPESET_SIDE = 3000  # pixels along a page that is not a scan
COARSE_SIDE = 2000  # pixels along a scan, below which its ink may be in a finer mask
SCAN_COVER = 0.4  # of the page, for its pictures to count as a scan
INK_COVER = 0.03  # of the page, for finer pictures to count as its ink, and not as a logo
MOST_PIXELS_RENDERED = 100_000_000


def count_pages(file: BinaryIO, ref: PageRef) -> int:
    """Count the document's pages."""
    with open_document(file, ref) as document:
        return len(document)


def read_facts(file: BinaryIO, ref: PageRef) -> ImageFacts:
    """Find the size at which the page is drawn."""
    with _open_page(file, ref) as (sheet, pictures):
        size = _natural_size(sheet, pictures)
        if max(size) < COARSE_SIDE:
            size = _size_with_masks(sheet, ref.page, pictures, _draw(sheet, size, None)) or size
        return ImageFacts(*size, "RGB", "PDF")


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    """Draw the page, and refuse it if a picture on it cannot be decoded."""
    with _open_page(file, ref) as (sheet, pictures):
        size = _natural_size(sheet, pictures)
        scan = _draw(sheet, size, long_side)
        if max(size) < COARSE_SIDE and (finer := _size_with_masks(sheet, ref.page, pictures, scan)):
            scan = _draw(sheet, finer, long_side)
        check_pictures(pictures, scan.pixels)
        return scan


@contextmanager
def _open_page(file: BinaryIO, ref: PageRef) -> Iterator[tuple[pdfium.PdfPage, list[pdfium.PdfImage]]]:
    with open_document(file, ref) as document, closing(document[ref.page - 1]) as sheet:
        yield sheet, list(sheet.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE]))


def _draw(sheet: pdfium.PdfPage, size: tuple[int, int], long_side: int | None) -> Scan:
    reduction = reduction_for(*size, long_side)
    # PDFium's own reduction is softer than other formats get, so it is left for huge pages.
    step = reduction if math.prod(size) > MOST_PIXELS_RENDERED else 1
    width, height = (math.ceil(side / step) for side in size)
    with closing(pdfium.PdfBitmap.new_native(width, height, pdfium.raw.FPDFBitmap_Gray)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        pdfium.raw.FPDF_RenderPageBitmap(bitmap, sheet, 0, 0, width, height, 0, 0)
        return Scan(np.array(shrink(bitmap.to_numpy(), reduction // step)), reduction)


def _natural_size(sheet: pdfium.PdfPage, pictures: list[pdfium.PdfImage]) -> tuple[int, int]:
    """Find the page's size in pixels of its scan. The size that it declares in points says nothing."""
    width, height = sheet.get_size()
    placed = []  # the pixels along a point, and the area, of each picture
    for picture in pictures:
        check_size(*picture.get_px_size())
        if area := _area_on_page(picture):
            placed.append((math.sqrt(math.prod(picture.get_px_size()) / area), area))
    placed.sort(reverse=True)
    areas = np.array([area for _, area in placed])
    if areas.sum() < SCAN_COVER * width * height:
        scale = TYPESET_SIDE / max(width, height)
    else:
        # A layered scan keeps its ink in the finest layer, which may be cut into many pieces.
        scale = placed[np.argmax(areas >= areas.max() / 2)][0]
        if scale * max(width, height) < COARSE_SIDE:
            scale = max(scale, placed[np.argmax(areas.cumsum() >= INK_COVER * width * height)][0])
    return _scaled(sheet, scale)


def _size_with_masks(
    sheet: pdfium.PdfPage, number: int, pictures: list[pdfium.PdfImage], drawn: Scan
) -> tuple[int, int] | None:
    """Find the page's size in pixels of a mask that is finer than its pictures, if it has one."""
    # Looking for a mask takes a second decoding. A lone picture with one leaves most of the page white.
    if len(pictures) == 1 and np.median(drawn.pixels[::8, ::8]) < 255:
        return None
    if not (area := max(map(_area_on_page, filter(has_finer_mask, pictures)), default=0)):
        return None
    size = _scaled(sheet, math.sqrt(largest_mask(sheet.pdf, number) / area))
    return size if max(size) > max(drawn.pixels.shape) * drawn.reduction else None


def _scaled(sheet: pdfium.PdfPage, scale: float) -> tuple[int, int]:
    width, height = (max(round(side * scale), 1) for side in sheet.get_size())
    check_size(width, height)
    return width, height


def _area_on_page(placed: pdfium.PdfObject | None) -> float:
    """A picture is a unit square, scaled by its own matrix and those of the forms around it."""
    area = 1.0
    while placed is not None:
        matrix = placed.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        placed = placed.container
    return area
