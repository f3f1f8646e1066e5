"""Find the pictures on a page of a PDF that PDFium could not decode, of which it says nothing."""

import re
import zlib
from contextlib import suppress
from itertools import groupby

import numpy as np
import pypdfium2 as pdfium

from paleotype.errors import UnreadableImageError
from paleotype.io.formats import jpeg
from paleotype.io.formats.pdf_document import saved_alone
from paleotype.io.scan import Grey

LEAST_INK = 0.01  # of a page's pixels
INK_CONTRAST = 48  # grey levels from the paper
LONGEST_GAP = 0.15  # of a page's side
STORED_DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24)  # bits a pixel
SHORTEST_SEGMENT, UNKNOWN_LENGTH = 11, 0xFFFFFFFF  # in JBIG2
DEFLATED = re.compile(rb"/FlateDecode[^\n]*stream\r\n(.*?)endstream", re.DOTALL)
DRAWN = re.compile(rb"(/[\w.+-]+)\s+Do\b")
MOST_INFLATED = 2**22  # bytes of a stream that are searched
DAMAGED = "a picture on this page of the PDF is truncated or damaged"


def check_pictures(pictures: list[pdfium.PdfImage], thoroughly: bool) -> None:
    """Refuse a page with a picture that is not whole. To check `thoroughly` is to decode each again."""
    with suppress(ValueError, OSError, SyntaxError, pdfium.PdfiumError):
        if all(_is_whole(picture, thoroughly) for picture in pictures):
            return
    raise UnreadableImageError(DAMAGED)


def check_none_is_lost(document: pdfium.PdfDocument, page: int) -> None:
    """Refuse a page that draws a picture which is not in the file, as after a disk has lost a sector."""
    content = saved_alone(document, page)
    for stream in DEFLATED.findall(content):
        with suppress(zlib.error):
            for name in set(DRAWN.findall(zlib.decompressobj().decompress(stream, MOST_INFLATED))):
                if not re.search(re.escape(name) + rb" \d+ 0 R", content):
                    raise UnreadableImageError(DAMAGED)


def _is_whole(picture: pdfium.PdfImage, thoroughly: bool) -> bool:
    """Return false, or raise the decoder's error, if the picture is damaged."""
    codec = "".join(picture.get_filters(skip_simple=True))
    if not thoroughly and codec not in ("DCTDecode", "JPXDecode"):
        return True
    data = bytes(picture.get_data(decode_simple=True))
    if codec == "DCTDecode" and (thoroughly or jpeg.lacks_its_end(data)):
        jpeg.check_whole(data)
    if codec == "JPXDecode" and jpeg.END not in data:  # JPEG 2000 ends alike
        return False
    if not thoroughly:
        return True
    bitmap = picture.get_bitmap()
    if codec == "CCITTFaxDecode":
        return 8 * len(data) >= bitmap.height  # a row takes at least a bit
    if codec == "JBIG2Decode":
        return _holds_whole_segments(data)
    return bool(codec) or _holds_every_row(data, bitmap, picture.get_metadata().bits_per_pixel)


def _holds_every_row(data: bytes, decoded: pdfium.PdfBitmap, decoded_bits: int) -> bool:
    """PDFium tells the depth that it decodes to. A picture that is stored in fewer bits has fewer bytes."""

    def spare_bytes(bits: int) -> int:
        return len(data) - decoded.height * -(-decoded.width * bits // 8)

    shades = len(np.unique(decoded.to_numpy()[::4, ::4]))
    depths = (bits for bits in STORED_DEPTHS if shades <= 3 * 2**bits)
    return spare_bytes(decoded_bits) >= 0 or any(0 <= spare_bytes(bits) <= 2 for bits in depths)


def _holds_whole_segments(jbig2: bytes) -> bool:
    """Follow the segment headers of ITU-T T.88, section 7.2. PDFium takes a broken one for the end."""
    place = 0
    while place + SHORTEST_SEGMENT <= len(jbig2):
        number, flags, referred = (
            int.from_bytes(jbig2[place : place + 4]),
            jbig2[place + 4],
            jbig2[place + 5] >> 5,
        )
        if referred == 7:  # the long form
            referred = int.from_bytes(jbig2[place + 5 : place + 9]) % 2**29
            place += 4 + referred // 8
        place += (
            6 + referred * (1 if number <= 2**8 else 2 if number <= 2**16 else 4) + (4 if flags & 64 else 1)
        )
        length = int.from_bytes(jbig2[place : place + 4])
        if length == UNKNOWN_LENGTH:
            return True
        place += 4 + length
    return 0 < place <= len(jbig2)


def seems_incomplete(drawn: Grey) -> bool:
    """Tell whether a page has no ink, or a wide flat band, as PDFium leaves where it cannot decode."""
    drawn = np.ascontiguousarray(drawn[::8, ::8])
    if (np.abs(drawn - np.median(drawn)) > INK_CONTRAST).mean() < LEAST_INK:
        return True
    for lines in (drawn, drawn.T):
        flat = lines.min(axis=1) == lines.max(axis=1)
        if any(is_flat and len(list(run)) > LONGEST_GAP * len(flat) for is_flat, run in groupby(flat)):
            return True
    return False
