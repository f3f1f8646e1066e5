"""Local phase quantisation (Ojansivu and Heikkilä, 2008), without its optional decorrelation.

A window about each pixel is Fourier transformed at its four lowest frequencies, and the signs of the real
and imaginary parts make an 8-bit code. A symmetric blur leaves those phases, and so the codes, as they were.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

CODES = 256
ROUNDING = 0.02  # grey levels; a coefficient that is truly zero must not take the sign of its rounding error


def lpq_codes(image: NDArray, window: int) -> NDArray[np.uint8]:
    """For each whole window. Bits 2k and 2k+1 are set where frequency k is positive, real and imaginary.

    The frequencies, across and down in cycles a window, are (1, 0), (0, 1), (1, 1) and (1, -1).
    """
    one, cos, sin = _waves(window)
    # Each wave is a product of one across and one down, so 3 passes along rows serve all 8 down columns.
    centred = image.astype(np.float32) - np.float32(128)
    by_one, by_cos, by_sin = (cv2.filter2D(centred, -1, wave[None]) for wave in (one, cos, sin))

    def down(rows: NDArray, wave: NDArray) -> NDArray:
        return cv2.filter2D(rows, -1, wave[:, None])

    cc, ss, cs, sc = down(by_cos, cos), down(by_sin, sin), down(by_cos, sin), down(by_sin, cos)
    parts = (down(by_cos, one), down(by_sin, one), down(by_one, cos), down(by_one, sin))
    codes = np.zeros(image.shape, np.uint8)
    for bit, part in enumerate((*parts, cc - ss, sc + cs, cc + ss, sc - cs)):
        codes |= (part > ROUNDING).view(np.uint8) * np.uint8(1 << bit)
    reach = window // 2
    return codes[reach:-reach, reach:-reach]


def lpq_counts(image: NDArray, window: int) -> NDArray[np.int64]:
    """How often each code occurs."""
    return np.bincount(lpq_codes(image, window).ravel(), minlength=CODES)


@cache
def _waves(window: int) -> tuple[NDArray, ...]:
    """A constant, and the real and imaginary parts of one cycle of exp(-2πix)."""
    angles = 2 * np.pi * (np.arange(window) - window // 2) / window
    return tuple(wave.astype(np.float32) for wave in (np.ones(window), np.cos(angles), -np.sin(angles)))
