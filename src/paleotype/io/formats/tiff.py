"""TIFF. A page's directory decides which library decodes it; none is tried after another has failed.

tifffile reads nearly every layout, but is slower than libvips for LZW and Group 4, the commonest in archives,
and holds a whole strip, which may be the whole page. So libvips streams the layouts that it knows.
Neither has the JPEG of before 1995, which Pillow's libtiff has.
"""

import os
from dataclasses import replace
from typing import BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.errors import UnreadableImageError
from paleotype.io.formats import tiff_directories as tiff
from paleotype.io.formats.bitmap import grey_of, open_header
from paleotype.io.formats.tiff_directories import Directory, find_pages
from paleotype.io.pages import PageRef
from paleotype.io.pixels import as_shown, band_rows, grey_page, reduction_for, rgb_from_cmyk, stored_facts
from paleotype.io.scan import Grey, ImageFacts, Scan
from paleotype.io.signatures import CAMERA_RAW, format_named

OLD_JPEG, JPEG = 6, 7
# None, the fax codes, LZW, JPEG, Deflate, NeXT, PackBits, ThunderScan, PixarLog, LogLuv and WebP
STREAMED_COMPRESSIONS = {
    1,
    2,
    3,
    4,
    32771,
    5,
    JPEG,
    8,
    32946,
    32766,
    32773,
    32809,
    32909,
    34676,
    34677,
    50001,
}
STREAMED_BITS = (1, 2, 4, 8, 16, 32, 64)
LABS = (tiff.LAB, tiff.ICC_LAB, tiff.ITU_LAB)
MODES = {tiff.RGB: "RGB", tiff.PALETTE: "P", tiff.CMYK: "CMYK", tiff.YCBCR: "RGB"} | dict.fromkeys(
    LABS, "LAB"
)

_last_book: dict[tuple[str, str], list[Directory]] = {}  # or each page would walk the whole book


def count_pages(file: BinaryIO, ref: PageRef) -> int:
    """Count the directories that are pages."""
    return len(_pages(file, ref))


def read_facts(file: BinaryIO, ref: PageRef) -> ImageFacts:
    """Read the page's directory."""
    return _facts_of(_pages(file, ref)[ref.page - 1])


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    """Decode the page."""
    page = _pages(file, ref)[ref.page - 1]
    facts, reduction = _facts_of(page), reduction_for(*page.size, long_side)
    if page.tiles_end > file.seek(0, os.SEEK_END):  # libvips only warns of a missing tile
        raise UnreadableImageError("the file is truncated: some of its tiles are missing")
    if page.compression == OLD_JPEG and page.index is not None:
        with open_header(file) as image:
            image.seek(page.index)
            return as_shown(grey_of(image, reduction), reduction, replace(facts, orientation=1))  # is upright
    if page.index is not None and _can_stream(page):
        from paleotype.io.formats.streamed import stream

        channels = page.channels if len(page.channels) < page.samples else ()
        return as_shown(
            stream(file, "tiffload_source", reduction, channels, page=page.index), reduction, facts
        )
    return as_shown(_read_whole(file, page, reduction), reduction, facts)


def _pages(file: BinaryIO, ref: PageRef) -> list[Directory]:
    if format_named(ref.name) is CAMERA_RAW:  # some makers' files show nothing but their preview
        raise UnreadableImageError(CAMERA_RAW.refusal)
    version = ref.identity, ref.fingerprint
    if (pages := _last_book.get(version)) is None:
        pages = find_pages(file)
        _last_book.clear()
        _last_book[version] = pages
    return pages


def _facts_of(page: Directory) -> ImageFacts:
    grey = "1" if page.bits == 1 else "L" if page.bits <= 8 else f"I;{page.bits}"
    return stored_facts(
        page.size, MODES.get(page.photometric, grey), "TIFF", page.orientation, page.resolution
    )


def _can_stream(page: Directory) -> bool:
    if page.compression not in STREAMED_COMPRESSIONS or page.bits not in STREAMED_BITS:
        return False
    if page.planar and page.tiles_end and page.samples > 1:
        return False
    if page.photometric in LABS:
        return (page.photometric, page.bits, page.samples, page.planar) == (tiff.LAB, 16, 3, False)
    if page.photometric == tiff.YCBCR:  # libvips takes the plain kind for RGB
        return page.subsampled or page.compression == JPEG
    return page.photometric != tiff.PALETTE or len(page.channels) == page.samples


def _read_whole(file: BinaryIO, page: Directory, reduction: int) -> Grey:
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file, name="scan") as book:
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise UnreadableImageError(
                f"TIFF compression {page.compression} is not read; save the scan with LZW or Deflate"
            )
        book.filehandle.seek(page.offset)
        stored = tifffile.TiffPage(book, index=0)
        if max(map(sum, zip(stored.dataoffsets, stored.databytecounts, strict=True))) > book.filehandle.size:
            raise UnreadableImageError("the file is truncated: some of its strips are missing")
        planes, palette = stored.asarray(squeeze=False, maxworkers=1)[:, 0], stored.colormap
    samples = np.moveaxis(planes[..., 0], 0, 2) if len(planes) > 1 else planes[0]
    bands = (
        samples[top:bottom].take(page.channels, axis=2) for top, bottom in band_rows(*page.size, reduction)
    )
    return grey_page((_as_light(band, page, palette) for band in bands), reduction)


def _as_light(band: NDArray, page: Directory, palette: NDArray | None) -> NDArray:
    """Convert stored samples to grey or RGB, with alpha last if there is any."""
    if page.photometric == tiff.PALETTE and palette is not None:
        return palette.T[band[..., 0].astype(int)]
    if page.photometric == tiff.CMYK:
        return rgb_from_cmyk(band)
    if page.photometric == tiff.RGB and page.bits >= 8:
        return band
    white = 2**page.bits - 1 if band.dtype.kind != "f" else 100 if page.photometric in LABS else 1
    light = band.astype(np.float32) / white
    if page.photometric == tiff.WHITE_IS_ZERO:
        light[..., 0] = 1 - light[..., 0]
    elif page.photometric in (*LABS, tiff.YCBCR):
        light = np.delete(light, np.s_[1:3], axis=2)  # the first sample is the lightness
        if page.photometric in LABS:
            light[..., 0] = _grey_from_lightness(light[..., 0])
    elif page.bits >= 8:
        return band  # how many of its bits are used is still to be found
    return np.rint(255 * light).astype(np.uint8)


def _grey_from_lightness(lightness: NDArray) -> NDArray:
    """Convert CIE L* to the grey of sRGB, both from 0 to 1."""
    lab = np.zeros((*lightness.shape, 3), np.float32)
    lab[..., 0] = 100 * lightness
    return cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)[..., 1]
