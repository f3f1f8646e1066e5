"""Copies of an image that is too small to have local features, such as one glyph.

These are compared whole and strictly. Two drawings of a letter agree as well as two copies do once one
may be bent or moved onto the other, so only rescaling, recompression and recolouring are allowed for.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.io.scan import Grey

LARGEST_AREA = 72 * 72
LEAST_CORRELATION = 0.99


def is_glyph_sized(width: int, height: int) -> bool:
    """Tell whether an image is too small to have local features."""
    return width * height <= LARGEST_AREA


def outline_code(outline: NDArray) -> NDArray[np.uint8]:
    """Hash an outline to 256 bits: the signs of its lowest frequencies."""
    lowest = cv2.dct(outline)[:16, :16]
    return np.packbits(lowest > 0)


def same_glyph(first: NDArray, second: NDArray) -> bool:
    """Tell whether two outlines are of the same drawing."""
    return float(np.vdot(first, second)) >= LEAST_CORRELATION


def outline_of(thumbnail: Grey) -> NDArray[np.float32]:
    """Return the image's strokes at 32×32 and unit length, the same whether the ink is dark or light."""
    small = cv2.resize(thumbnail.astype(np.float32), (32, 32), interpolation=cv2.INTER_AREA)
    # Without the broad shading, in which all small pictures of pages are alike.
    outline = cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 4)
    polarity = 1 if np.median(small) < small.mean() else -1
    return np.asarray(outline * polarity / (np.linalg.norm(outline) + 1e-3), np.float32)
