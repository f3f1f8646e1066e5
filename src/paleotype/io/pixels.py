"""From decoded samples of any depth and colour to a reduced, upright, grey page."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.io.scan import Grey

BAND_PIXELS = 250_000  # converted at a time: a band stays in the cache, and no scan is held twice
SCANNER_DEPTHS = (8, 10, 12, 14, 16)  # bits that a scanner may leave in a wider sample
FAINTEST_INK = 200


def reduction_for(width: int, height: int, long_side: int | None) -> int:
    """The largest power of two that leaves `long_side` pixels. A strip or a scroll is reduced less."""
    if long_side is None:
        return 1
    spare = min(max(width, height) // long_side, 2 * min(width, height) // long_side)
    return 1 << max(spare.bit_length() - 1, 0)


def band_rows(width: int, height: int, reduction: int) -> Iterator[tuple[int, int]]:
    """Top and bottom of each band. All but the last reduce to whole rows."""
    rows = max(BAND_PIXELS // (width * reduction), 1) * reduction
    return ((top, min(top + rows, height)) for top in range(0, height, rows))


def shrink(pixels: NDArray, reduction: int) -> NDArray:
    """Average each square of pixels, rounding the size up, as a JPEG decoder does."""
    if reduction == 1:
        return pixels
    below, beside = (-side % reduction for side in pixels.shape[:2])
    if below or beside:
        pixels = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    size = (pixels.shape[1] // reduction, pixels.shape[0] // reduction)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def grey_page(bands: Iterable[NDArray], reduction: int) -> Grey:
    """Join bands of grey, grey and alpha, RGB or RGBA samples."""
    # One buffer: a list of small arrays would pin the holes that the decoder's large ones leave in the heap.
    samples = bytearray()
    for band in bands:
        reduced = shrink(_without_colour(band), reduction)
        samples += reduced.tobytes()
    page = np.frombuffer(samples, reduced.dtype).reshape(-1, *reduced.shape[1:])
    if page.ndim == 2:
        return _eight_bit(page)
    return _on_paper(_eight_bit(page[..., 0]), _eight_bit(page[..., 1]))


def rgb_from_cmyk(inks: NDArray) -> NDArray:
    white = np.iinfo(inks.dtype).max
    return cv2.multiply(white - inks[..., :3], np.repeat(white - inks[..., 3:4], 3, axis=2), scale=1 / white)


def upright(pixels: Grey, orientation: int) -> Grey:
    """Apply an EXIF or TIFF orientation."""
    if is_sideways(orientation):
        pixels = pixels.T
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def is_sideways(orientation: int) -> bool:
    return orientation in (5, 6, 7, 8)


def _without_colour(band: NDArray) -> NDArray:
    """Grey alone, or grey already multiplied by alpha beside that alpha."""
    if band.dtype == bool:
        band = (band != 0) * np.uint8(255)
    elif band.dtype not in (np.uint8, np.uint16):
        band = np.nan_to_num(band.astype(np.float32), posinf=0).clip(min=0)
    band = np.atleast_3d(band)
    channels = band.shape[2]
    grey = band[..., 0] if channels < 3 else cv2.cvtColor(band[..., :4], cv2.COLOR_RGB2GRAY)
    if channels not in (2, 4):
        return grey
    alpha = band[..., -1]
    opaque = np.iinfo(band.dtype).max if band.dtype.kind == "u" else _white(float(alpha.max()), band.dtype)
    return np.dstack([cv2.multiply(grey, alpha, scale=1 / opaque), alpha])


def _eight_bit(samples: NDArray) -> Grey:
    if samples.dtype == np.uint8:
        return samples
    # Headers do not say how many of the bits a scanner used; the brightest samples do, hot pixels aside.
    white = _white(float(np.percentile(samples[::2, ::2], 99.9)), samples.dtype)
    return np.asarray(cv2.convertScaleAbs(samples, alpha=255 / white), np.uint8)


def _white(brightest: float, kind: np.dtype) -> float:
    if kind.kind == "f" and brightest < 2:
        return 1.0
    return next((2**depth - 1 for depth in SCANNER_DEPTHS if 2**depth - 1 >= brightest), brightest)


def _on_paper(grey: Grey, alpha: Grey) -> Grey:
    on_white = np.asarray(cv2.add(grey, 255 - alpha), np.uint8)
    # Light ink on a clear ground would vanish on white: the alpha channel is then the picture.
    return 255 - alpha if on_white.min() > FAINTEST_INK and alpha.mean() < 128 else on_white
