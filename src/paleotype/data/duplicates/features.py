"""Local features of a page that survive rescaling, recompression, cropping, slight turns and recolouring."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.io.scan import Grey

Detail = NDArray[np.float32]

# Pages are compared at about 512 × 360 pixels, where words are distinct and the grain of a scan is not.
AREA = 512 * 360
LONG_SIDE = 1024  # of a line or strip
MOST_ENLARGEMENT = 2.0
KEYPOINTS = 400
PATCH = 31
FAINTEST_INK = 3.0  # grey levels of local contrast; anything fainter is paper
STROKE = 0.7  # in `even_contrast`


@dataclass(frozen=True)
class Features:
    """The ORB keypoints of a page, and their descriptors."""

    points: NDArray[np.float32]  # (n, 2): x and y at the working size
    codes: NDArray[np.uint8]  # (n, 32): binary descriptors
    stroke_share: float = 1.0  # of the page's pixels; 1 where it was not measured


NO_FEATURES = Features(np.empty((0, 2), np.float32), np.empty((0, 32), np.uint8))


def working_scale(width: int, height: int) -> float:
    """Return the factor that brings a page of this size to the size at which pages are compared."""
    return min((AREA / (width * height)) ** 0.5, LONG_SIDE / max(height, width), MOST_ENLARGEMENT)


def at_working_size(pixels: Grey) -> Grey:
    """Resize a page to the size at which pages are compared, with dark ink on light paper."""
    height, width = pixels.shape
    scale = working_scale(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    page = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    # Ink is the rarer extreme beside its surroundings.
    strokes = cv2.subtract(page, cv2.blur(page, (9, 9)), dtype=cv2.CV_32F)
    light_ink = float(np.vdot(strokes * strokes, strokes)) > 0 and page.mean() < 128
    return np.asarray(255 - page if light_ink else page, np.uint8)


def even_contrast(page: Grey) -> Detail:
    """Return the strokes alone, as strong in a faded corner as beside a black border."""
    grey = page.astype(np.float32)
    strokes = cv2.GaussianBlur(grey, (5, 5), 0.8) - cv2.blur(grey, (11, 11))
    return strokes / (cv2.blur(np.abs(strokes), (25, 25)) + FAINTEST_INK)


def find_features(page: Grey) -> Features:
    """Detect and describe the keypoints of a page that is at the working size."""
    margin = PATCH // 2 + 1  # so that a narrow line still has keypoints
    detail = even_contrast(page)
    share = float((np.abs(detail) > STROKE).mean())
    evened = np.clip(128 + 50 * detail, 0, 255).astype(np.uint8)
    padded = cv2.copyMakeBorder(evened, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=128)
    orb = cv2.ORB.create(
        KEYPOINTS,
        nlevels=5,
        edgeThreshold=margin,
        scoreType=cv2.ORB_FAST_SCORE,
        patchSize=PATCH,
        fastThreshold=35,
    )
    keypoints = orb.detect(padded)
    for keypoint in keypoints:
        keypoint.angle = 0  # pages are upright, and ORB's own angles are unsteady on text
    keypoints, codes = orb.compute(padded, keypoints)
    if codes is None:
        return replace(NO_FEATURES, stroke_share=share)
    return Features(
        np.asarray(cv2.KeyPoint.convert(keypoints), np.float32) - margin, np.asarray(codes, np.uint8), share
    )
