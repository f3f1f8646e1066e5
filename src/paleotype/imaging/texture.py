"""The `texture` view: one vector of LPQ histograms, of the whole image or of its patches of text."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ViewConfig
from paleotype.imaging.lpq import CODES, lpq_counts
from paleotype.imaging.patches import FAINTEST_INK, cut_patches
from paleotype.imaging.scan import Grey

PATCHES = 12
LARGEST_LINE = 4_000_000  # pixels; a ruler-thin strip would otherwise grow without limit


def cut_texture(image: Grey, view: ViewConfig, count: int, side: int) -> tuple[NDArray, NDArray]:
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
