"""PDF, drawn by PDFium at the resolution of the scan on each page."""

import math
from contextlib import closing
from typing import BinaryIO

import numpy as np
import pypdfium2 as pdfium

from paleotype.io.formats.pdf_document import open_document
from paleotype.io.formats.pdf_masks import seems_masked, with_masks_for_pictures
from paleotype.io.formats.pdf_pictures import check_none_is_lost, check_pictures, seems_incomplete
from paleotype.io.pages import PageRef
from paleotype.io.pixels import reduction_for, shrink
from paleotype.io.scan import ImageFacts, Scan, check_size

TYPESET_SIDE = 3000  # pixels along a page that is not a scan
COARSE_SIDE = 2000  # pixels along a scan, below which its ink may be in a finer mask
SCAN_COVER = 0.4  # of the page, for its pictures to count as a scan
INK_COVER = 0.1  # of the page, for finer pictures to count as its ink, and not as a logo
MOST_PIXELS_RENDERED = 100_000_000


def count_pages(file: BinaryIO, ref: PageRef) -> int:
    """Count the document's pages."""
    with open_document(file, ref) as document:
        return len(document)


def read_facts(file: BinaryIO, ref: PageRef) -> ImageFacts:
    """Find the size at which the page is drawn."""
    with open_document(file, ref) as document, closing(document[ref.page - 1]) as sheet:
        size = _natural_size(sheet)
        if max(size) < COARSE_SIDE and _may_have_masks(sheet, _draw(sheet, size, None)):
            with with_masks_for_pictures(document, ref.page) as masks:
                size = max(size, _natural_size(masks))
        return ImageFacts(*size, "RGB", "PDF")


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    """Draw the page, and refuse it if a picture on it cannot be decoded."""
    with open_document(file, ref) as document, closing(document[ref.page - 1]) as sheet:
        size = _natural_size(sheet)
        scan = _draw(sheet, size, long_side)
        # Looking closer costs a second decoding, so it is done only where something may be amiss.
        coarse, doubtful = max(size) < COARSE_SIDE, seems_incomplete(scan.pixels)
        check_pictures(_pictures(sheet), doubtful)
        if doubtful and scan.pixels.min() == 255:
            check_none_is_lost(document, ref.page)
        if (coarse or doubtful) and _may_have_masks(sheet, scan):
            with with_masks_for_pictures(document, ref.page) as masks:
                check_pictures(_pictures(masks), doubtful)
                if coarse and (finer := _natural_size(masks)) > size:
                    return _draw(sheet, finer, long_side)
        return scan


def _pictures(sheet: pdfium.PdfPage) -> list[pdfium.PdfImage]:
    return list(sheet.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE]))


def _draw(sheet: pdfium.PdfPage, size: tuple[int, int], long_side: int | None) -> Scan:
    reduction = reduction_for(*size, long_side)
    # PDFium's own reduction is softer than other formats get, so it is left for huge pages.
    step = reduction if math.prod(size) > MOST_PIXELS_RENDERED else 1
    width, height = (math.ceil(side / step) for side in size)
    with closing(pdfium.PdfBitmap.new_native(width, height, pdfium.raw.FPDFBitmap_Gray)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        pdfium.raw.FPDF_RenderPageBitmap(bitmap, sheet, 0, 0, width, height, 0, 0)
        return Scan(np.array(shrink(bitmap.to_numpy(), reduction // step)), reduction)


def _natural_size(sheet: pdfium.PdfPage) -> tuple[int, int]:
    """Find the page's size in pixels of its scan. The size that it declares in points says nothing."""
    width, height = sheet.get_size()
    placed = []  # the pixels along a point, and the area, of each picture
    for picture in _pictures(sheet):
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
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    check_size(*size)
    return size


def _may_have_masks(sheet: pdfium.PdfPage, drawn: Scan) -> bool:
    """Tell whether a picture that is large enough to hold the page's ink may be drawn through a mask."""
    least = INK_COVER * math.prod(sheet.get_size())
    large = [picture for picture in _pictures(sheet) if _area_on_page(picture) >= least]
    if len(large) != 1:
        return bool(large)
    # A lone picture with a mask leaves most of the page white, or floods it if the mask is damaged.
    sample = drawn.pixels[::8, ::8]
    if np.median(sample) < 255:
        return sample.min() == sample.max()
    is_ink = large[0].get_filters(skip_simple=True) in (["CCITTFaxDecode"], ["JBIG2Decode"])
    return not is_ink and seems_masked(large[0])


def _area_on_page(placed: pdfium.PdfObject | None) -> float:
    """A picture is a unit square, scaled by its own matrix and those of the forms around it."""
    area = 1.0
    while placed is not None:
        matrix = placed.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        placed = placed.container
    return area
