"""Whether two images show one page: lay one on the other, and see whether their ink agrees all over.

Matching features are not enough. Pages of one book share frames, stamps, running heads and sorts of type.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.data.duplicates.features import Detail, Features, even_contrast
from paleotype.io.scan import Grey

LEAST_INLIERS = 10
TOLERANCE = 6.0  # pixels that a warped page may stray from one flat transform
MOST_ZOOM = 4.0
MOST_STRETCH = 2.0  # one way more than the other
TILE = 32
SLACK = 6  # pixels that each tile may slide
LEAST_TILES = 6
TILE_CORRELATION = 0.55
INKED = 0.12  # strength of the strokes in a tile
PARAGRAPH = 150  # marks of ink
# The least overlap, as a share of one image's ink, and the least agreement within it. A scan can show a
# strip of the facing page; and two lines, unlike two paragraphs, can have most of their words in common.
FOR_PAGES = (0.5, 0.65)
FOR_SNIPPETS = (0.9, 0.9)


def find_transform(first: Features, second: Features) -> NDArray | None:
    """Return the affine map from the first page to the second, if enough of their features agree on one."""
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(first.codes, second.codes)
    pairs = np.array([(match.queryIdx, match.trainIdx) for match in matches if match.distance <= 64])
    if len(pairs) < LEAST_INLIERS:
        return None
    source, target = first.points[pairs[:, 0]], second.points[pairs[:, 1]]
    transform, inliers = cv2.estimateAffine2D(source, target, ransacReprojThreshold=TOLERANCE, maxIters=500)
    if transform is None or inliers.sum() < LEAST_INLIERS or not np.isfinite(transform).all():
        return None
    most, least = np.linalg.svd(transform[:, :2], compute_uv=False)
    return transform if least > 1 / MOST_ZOOM and most < min(MOST_ZOOM, MOST_STRETCH * least) else None


def same_page(first: Grey, second: Grey, transform: NDArray) -> bool:
    """Tell whether two pages at the working size show the same ink, once `transform` aligns them."""
    inverse = cv2.invertAffineTransform(transform)
    if abs(np.linalg.det(transform[:, :2])) > 1:  # compare at the coarser of the two scales
        first, second, transform, inverse = second, first, inverse, transform
    fixed = even_contrast(second)
    overlap, marks = max(_overlap(fixed, inverse, first), _overlap(even_contrast(first), transform, second))
    least_overlap, least_agreement = FOR_PAGES if marks >= PARAGRAPH else FOR_SNIPPETS
    return overlap >= least_overlap and _agreement(first, fixed, transform) >= least_agreement


def _overlap(page: Detail, transform: NDArray, other: Grey) -> tuple[float, int]:
    """The share of this page's ink that falls within the other image, and the marks that it makes."""
    _, _, stats, centres = cv2.connectedComponentsWithStats((page < -0.8).astype(np.uint8))
    places = centres[1:] @ transform[:, :2].T + transform[:, 2]
    inside = ((places >= 0) & (places < other.shape[::-1])).all(axis=1)
    ink = stats[1:, cv2.CC_STAT_AREA]
    return float(ink[inside].sum() / max(ink.sum(), 1)), int((ink[inside] >= 8).sum())


def _agreement(page: Grey, fixed: Detail, transform: NDArray) -> float:
    """Of the ink that either image has where they overlap, the share that lies in tiles that correlate."""
    size = fixed.shape[::-1]
    moved = np.asarray(cv2.warpAffine(page, transform, size, borderMode=cv2.BORDER_REPLICATE), np.uint8)
    covered = cv2.warpAffine(np.ones_like(page), transform, size)
    correlations, inks = _tile_correlations(_strokes(even_contrast(moved)), _strokes(fixed), covered)
    if len(inks) < LEAST_TILES:
        return 0.0
    return float(np.average(correlations > TILE_CORRELATION, weights=inks))


def _strokes(page: Detail) -> Detail:
    """Without long lines either way: any two pages of a book agree on their rows of text and their edges."""
    across = cv2.Sobel(page, cv2.CV_32F, 1, 0, scale=1 / 8)
    return np.asarray(across - cv2.blur(across, (1, 15)), np.float32)


def _tile_correlations(moved: Detail, fixed: Detail, covered: NDArray) -> tuple[NDArray, NDArray]:
    padded = np.pad(fixed, SLACK)
    correlations, inks = [], []
    for top in range(0, moved.shape[0] - TILE + 1, TILE):
        for left in range(0, moved.shape[1] - TILE + 1, TILE):
            tile = np.s_[top : top + TILE, left : left + TILE]
            ink = cv2.norm(moved[tile]) / TILE, cv2.norm(fixed[tile]) / TILE
            if max(ink) > INKED and covered[tile].all():
                window = padded[top : top + TILE + 2 * SLACK, left : left + TILE + 2 * SLACK]
                best = cv2.matchTemplate(window, moved[tile], cv2.TM_CCORR_NORMED).max()
                correlations.append(best if min(ink) > INKED / 10 else 0)
                inks.append(sum(ink))
    return np.array(correlations), np.array(inks)
