"""The `texture` view: histograms of local phase quantisation (Ojansivu and Heikkilä, 2008).

A window about each pixel is Fourier transformed at its four lowest frequencies, and the signs of the real
and imaginary parts make an 8-bit code. A symmetric blur leaves those phases, and so the codes, as they were.
The optional decorrelation is left out.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ViewConfig
from paleotype.io.scan import Grey
from paleotype.views.patches import FAINTEST_INK, cut_patches

CODES = 256
ROUNDING = 0.02  # grey levels; a coefficient that is truly zero must not take the sign of its rounding error
PATCHES = 12
LARGEST_LINE = 4_000_000  # pixels; a ruler-thin strip would otherwise grow without limit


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


def cut_texture(image: Grey, view: ViewConfig, count: int, side: int) -> tuple[NDArray, NDArray]:
    """Return the LPQ histograms of an image, and the boxes that they come from."""
    if view.region == "patches":
        patches, boxes = cut_patches(image, view, PATCHES, view.size)
        pieces = list(patches)
    else:
        whole = _as_line(image, view.size) if view.region == "line" else image
        pieces = [_dark_on_light(whole)] if np.ptp(cv2.blur(image, (3, 3))) >= FAINTEST_INK else []
        boxes = np.array([[0.0, 0.0, *image.shape[::-1]]])
    if not pieces:
        return np.empty((0, feature_count(view)), np.float32), np.empty((0, 4))
    box = np.hstack([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])
    return texture_features(pieces, view)[None], box[None]


def texture_features(pieces: Sequence[Grey], view: ViewConfig) -> NDArray[np.float32]:
    """Of dark-on-light images, taken together."""
    if view.threshold:
        pieces = [_black_and_white(piece) for piece in pieces]
    counts = np.array([sum(lpq_counts(piece, window) for piece in pieces) for window in view.windows], float)
    counts[:, 0] = 0  # bare paper, which tells of the margins and not of the writing
    # Roots make the plain distance between two histograms Hellinger's.
    return np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.float32).ravel()


def feature_count(view: ViewConfig) -> int:
    """Return the length of this view's histograms, end to end."""
    return CODES * len(view.windows)


def _as_line(image: Grey, height: int) -> Grey:
    scale = min(height / len(image), (LARGEST_LINE / image.size) ** 0.5)
    size = [max(1, round(side * scale)) for side in image.shape[::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)


def _black_and_white(image: Grey) -> Grey:
    return np.asarray(cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)[1], np.uint8)


def _dark_on_light(image: Grey) -> Grey:
    """The paper is the tone that has more of the image's edge."""
    tones = _black_and_white(image)
    return (
        image
        if np.concatenate([tones[0], tones[-1], tones[:, 0], tones[:, -1]]).mean() >= 128
        else 255 - image
    )
