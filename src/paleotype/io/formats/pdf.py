"""PDF, rendered by PDFium at the resolution of the scan on each page."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pypdfium2 as pdfium

from paleotype.errors import UnreadableImageError
from paleotype.io.formats.jpeg import is_cut_short
from paleotype.io.pages import PageRef
from paleotype.io.pixels import reduction_for, shrink
from paleotype.io.scan import ImageFacts, Scan, check_pages, check_size

TYPESET_SIDE = 3000  # pixels along a page that is not a scan
SCAN_COVER = 0.4  # of the page, for its pictures to count as a scan
MOST_PIXELS_RENDERED = 100_000_000
END_SEARCHED = 4096  # bytes

_one_thread = threading.Lock()  # PDFium is not thread-safe, even between documents


def count_pages(file: BinaryIO, ref: PageRef) -> int:
    with _open(file) as document:
        return len(document)


def read_facts(file: BinaryIO, ref: PageRef) -> ImageFacts:
    with _open(file) as document:
        return ImageFacts(*_natural_size(document[ref.page - 1]), "RGB", "PDF")


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    with _open(file) as document:
        sheet = document[ref.page - 1]
        width, height = _natural_size(sheet)
        _refuse_truncated_pictures(sheet)
        reduction = reduction_for(width, height, long_side)
        # PDFium's own reduction is softer than other formats get, so it is left for huge pages.
        step = reduction if width * height > MOST_PIXELS_RENDERED else 1
        size = (math.ceil(width / step), math.ceil(height / step))
        bitmap = pdfium.PdfBitmap.new_native(*size, pdfium.raw.FPDFBitmap_Gray)
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, *size)
        pdfium.raw.FPDF_RenderPageBitmap(bitmap, sheet, 0, 0, *size, 0, 0)
        pixels = np.array(shrink(bitmap.to_numpy(), reduction // step))
        bitmap.close()
    return Scan(pixels, reduction)


@contextmanager
def _open(file: BinaryIO) -> Iterator[pdfium.PdfDocument]:
    with _one_thread:
        # PDFium would mend a cut file and show what is left of its pages.
        file.seek(max(file.seek(0, os.SEEK_END) - END_SEARCHED, 0))
        if b"%%EOF" not in file.read():
            raise UnreadableImageError("the file is truncated: the end of the PDF is missing")
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise UnreadableImageError(
                    "the PDF is locked with a password; save a copy without one"
                ) from None
            raise
        try:
            check_pages(len(document))
            yield document
        finally:
            document.close()


def _pictures(sheet: pdfium.PdfPage) -> Iterator[pdfium.PdfImage]:
    return sheet.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE])


def _natural_size(sheet: pdfium.PdfPage) -> tuple[int, int]:
    """The page's size in pixels of its scan. The size that it declares in points says nothing."""
    width, height = sheet.get_size()
    placed = []  # the area and the pixels of each picture
    for picture in _pictures(sheet):
        check_size(*picture.get_px_size())
        placed.append((_area_on_page(picture), math.prod(picture.get_px_size())))
    if sum(area for area, _ in placed) >= SCAN_COVER * width * height:
        largest = max(area for area, _ in placed)
        # A layered scan keeps its ink in the finest layer.
        scale = math.sqrt(max(pixels / area for area, pixels in placed if area >= largest / 2))
    else:
        scale = TYPESET_SIDE / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    check_size(*size)
    return size


def _area_on_page(placed: pdfium.PdfObject | None) -> float:
    """A picture is a unit square, scaled by its own matrix and those of the forms around it."""
    area = 1.0
    while placed is not None:
        matrix = placed.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        placed = placed.container
    return area


def _refuse_truncated_pictures(sheet: pdfium.PdfPage) -> None:
    for picture in _pictures(sheet):
        if picture.get_filters(skip_simple=True) == ["DCTDecode"]:
            jpeg = bytes(picture.get_data(decode_simple=True))
            if is_cut_short(jpeg):
                raise UnreadableImageError("the scan on this page of the PDF is truncated")
