"""Open PDFs with PDFium, and keep the last one parsed, so that a page of a long book costs no more."""

import atexit
import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import pypdfium2 as pdfium

from paleotype.errors import UnreadableImageError
from paleotype.io.pages import PageRef
from paleotype.io.scan import check_pages

HEADER, END_MARK = b"%PDF-", b"%%EOF"
OBJECT = re.compile(rb"\d \d+ obj\b|\bendobj\b")
SEARCHED = 2**20  # bytes: all that may come before the header, and a step in looking for the end
MOST_KEPT = 16 * 2**20  # bytes: PDFium holds all that it has read until the document is closed

_one_thread = threading.Lock()  # PDFium is not thread-safe, even between documents
_last: dict[tuple[str, str], tuple[pdfium.PdfDocument, "_Window"]] = {}


@contextmanager
def open_document(file: BinaryIO, ref: PageRef) -> Iterator[pdfium.PdfDocument]:
    """Give the use of a PDF to one thread. No file stays open afterwards."""
    version = ref.identity, ref.fingerprint
    with _one_thread:
        if version not in _last:
            _forget()
            _last[version] = _parse(file)
        document, window = _last[version]
        window.file = file
        try:
            check_pages(len(document))
            yield document
        finally:
            window.file = io.BytesIO()
            if window.failure or window.bytes_read > MOST_KEPT:
                _forget()
            if window.failure:
                raise window.failure


def saved_alone(document: pdfium.PdfDocument, page: int) -> bytes:
    """Make an unlocked PDF of one page. Its entries are plain text, and none refers to a lost object."""
    with pdfium.PdfDocument.new() as alone:
        alone.import_pages(document, [page - 1])
        alone.save(saved := io.BytesIO())
    return saved.getvalue()


@atexit.register  # or pypdfium2 complains of the document that is still open
def _forget() -> None:
    while _last:
        document, _ = _last.popitem()[1]
        document.close()


class _Window(io.RawIOBase):
    """A PDF without the junk around it, in whichever stream holds it now."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self._start, self._end = file, _find_start(file), _find_end(file)
        self.bytes_read = self._position = 0
        self.failure: Exception | None = None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._end - self._start)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        try:
            self.file.seek(self._start + self._position)
            count = self.file.readinto(buffer)  # type: ignore[attr-defined]
        except Exception as error:  # PDFium would draw the page without what it could not read
            self.failure, count = error, 0
        self._position += count
        self.bytes_read += count
        return count


def _parse(file: BinaryIO) -> tuple[pdfium.PdfDocument, _Window]:
    window = _Window(file)
    try:
        document = pdfium.PdfDocument(window)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableImageError("the PDF is locked with a password; save a copy without one") from None
        raise window.failure or error from None
    window.bytes_read = 0  # mending a file's index reads all of it, but keeps little
    return document, window


def _find_start(file: BinaryIO) -> int:
    file.seek(0)
    if file.read(len(HEADER)) == HEADER:
        return 0
    file.seek(0)
    if (start := file.read(SEARCHED).find(HEADER)) < 0:
        raise UnreadableImageError("the file is not an image or a PDF, or its header is damaged")
    return start


def _find_end(file: BinaryIO) -> int:
    """Find the last end mark. PDFium would mend a cut file, and show what is left of its pages."""
    end, step = file.seek(0, io.SEEK_END), io.DEFAULT_BUFFER_SIZE
    while end > 0:
        start = file.seek(max(end - step, 0))
        before, mark, after = file.read(end - start + len(END_MARK)).rpartition(END_MARK)
        if OBJECT.search(after):  # a mark before these ends only the first page, or an earlier version
            break
        if mark:
            return start + len(before) + len(mark)
        end, step = start, SEARCHED
    raise UnreadableImageError("the file is truncated: the end of the PDF is missing")
