"""From decoded samples of any depth and colour to a reduced, upright, grey page."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.io.scan import Grey, ImageFacts, Scan, check_size

BAND_PIXELS = 250_000  # converted at a time: a band stays in the cache, and no scan is held twice
SCANNER_DEPTHS = (8, 10, 12, 14, 16)  # bits that a scanner may leave in a wider sample
FAINTEST_INK = 200
# Resolutions that differ by less are rounding. Those that differ by more are a mistake in the header.
LEAST_STRETCH, MOST_STRETCH = 1.1, 4.05


def reduction_for(width: int, height: int, long_side: int | None) -> int:
    """Return the largest power of two that leaves `long_side` pixels. A strip or a scroll is reduced less."""
    if long_side is None:
        return 1
    spare = min(max(width, height) // long_side, 2 * min(width, height) // long_side)
    return 1 << max(spare.bit_length() - 1, 0)


def band_rows(width: int, height: int, reduction: int) -> Iterator[tuple[int, int]]:
    """Yield the top and bottom of each band. All but the last reduce to whole rows."""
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
    """Reduce and join bands of grey, grey and alpha, RGB or RGBA samples."""
    # One buffer: a list of small arrays would pin the holes that the decoder's large ones leave in the heap.
    samples = bytearray()
    for band in bands:
        reduced = shrink(_without_colour(band), reduction)
        samples += reduced.tobytes()
    page = np.frombuffer(samples, reduced.dtype).reshape(-1, *reduced.shape[1:])
    if page.ndim == 2:
        return _eight_bit(page)
    return _on_paper(_eight_bit(page[..., 0]), _eight_bit(page[..., 1]))


def grey_array(samples: NDArray, reduction: int) -> Grey:
    """Reduce a whole decoded page of grey, grey and alpha, RGB or RGBA samples."""
    height, width = samples.shape[:2]
    return grey_page((samples[top:bottom] for top, bottom in band_rows(width, height, reduction)), reduction)


def stored_facts(
    size: tuple[int, int], mode: str, format: str, orientation: int = 1, resolution: Sequence[float] = ()
) -> ImageFacts:
    """Describe a page from its stored size, its orientation tag and its resolution across and down."""
    check_size(*size)
    across, down = map(float, resolution or (1, 1))
    coarse, fine = sorted((across, down))
    aspect = across / down if coarse > 0 and LEAST_STRETCH <= fine / coarse <= MOST_STRETCH else 1.0
    if is_sideways(orientation):
        size, aspect = size[::-1], 1 / aspect
    return ImageFacts(*size, mode, format, orientation if orientation in range(1, 9) else 1, aspect)


def as_shown(stored: Grey, reduction: int, facts: ImageFacts) -> Scan:
    """Turn decoded pixels upright, and stretch them along their coarser side until they are square."""
    pixels = upright(stored, facts.orientation)
    if (aspect := facts.pixel_aspect) != 1:
        stretched = cv2.resize(pixels, None, fx=max(1 / aspect, 1), fy=max(aspect, 1))
        pixels = np.asarray(stretched, np.uint8)
    return Scan(pixels, reduction)


def rgb_from_cmyk(inks: NDArray) -> NDArray:
    """Convert without a colour profile, which grey text does not need."""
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
    """Tell whether an EXIF or TIFF orientation swaps width and height."""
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
