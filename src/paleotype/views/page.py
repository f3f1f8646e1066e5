"""The published views: `page`, the whole page in a square, and `crops`, squares at random places."""

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ViewConfig
from paleotype.io.scan import Grey
from paleotype.views.patches import FAINTEST_INK


def cut_page(page: Grey, view: ViewConfig, count: int, side: int) -> tuple[Grey, NDArray]:
    """The whole page, squeezed into a square; and as a second input, its mirror image."""
    smooth = np.asarray(cv2.GaussianBlur(page, (3, 3), 0), np.uint8)
    tones = _black_and_white(smooth) if view.threshold else page
    square = cv2.resize(tones, (view.size, view.size), interpolation=cv2.INTER_AREA)
    pixels = np.pad(np.asarray(square, np.uint8), (side - view.size) // 2, mode="edge")
    kept = min(count, 2) if int(np.ptp(smooth)) >= FAINTEST_INK else 0
    return np.stack([pixels, pixels[:, ::-1]])[:kept], np.tile([0.0, 0.0, *page.shape[::-1]], (kept, 1))


def _black_and_white(page: Grey) -> Grey:
    # With a scanner's dark border in the reckoning, the threshold would fall below the ink.
    top, left = (length // 8 for length in page.shape)
    level, _ = cv2.threshold(
        page[top : len(page) - top, left : page.shape[1] - left], 0, 255, cv2.THRESH_OTSU
    )
    return np.asarray(cv2.threshold(page, level, 255, cv2.THRESH_BINARY)[1], np.uint8)


def cut_crops(page: Grey, view: ViewConfig, count: int, side: int) -> tuple[Grey, NDArray]:
    """Squares at random places of the scaled page; the same places each time, and none of bare paper."""
    size = np.maximum(np.round(np.array(page.shape[::-1]) * view.scale), 1).astype(int)
    scaled = np.asarray(cv2.resize(page, size.tolist(), interpolation=cv2.INTER_AREA), np.uint8)
    scaled = np.pad(scaled, [(0, max(0, side - length)) for length in scaled.shape], mode="wrap")
    room = np.array(scaled.shape[::-1]) - side
    # RandomState, unlike Generator, promises the same numbers in every NumPy.
    corners = np.round(np.random.RandomState(0).random_sample((4 * count, 2)) * room).astype(int)
    crops = [scaled[y : y + side, x : x + side] for x, y in corners]
    detail = np.array([np.abs(np.diff(crop[::4].astype(np.int16))).mean() for crop in crops])
    inked = np.array([int(np.ptp(crop)) >= FAINTEST_INK for crop in crops]) & (detail >= 0.6 * detail.max())
    kept = np.flatnonzero(inked)[:count]
    return np.stack(crops)[kept], np.hstack([corners, corners + side])[kept] / view.scale
