"""Finds the character in a photograph, and gives it alone on white paper, for the `glyph` view to cut.

The arithmetic is in whole numbers, so that the demo's `photograph.js` gets the same result.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.io.scan import Grey
from paleotype.views.ruling import without_ruling

SMALLEST_PHOTOGRAPH = 128  # pixels on the shorter side; a smaller image is a glyph that is already cut out
# These three are the image's longer side over half the side of a window.
FINE, BROAD, AROUND = 24, 6, 24
SOLID_INK = 160  # of 255; no shadow is as dark, so this is ink however broad it is
FAINTEST_STROKE = 24  # of 255
OUTLINE = 0.3  # of the character's darkest ink
CORE = 0.55  # likewise; a part with nothing as dark is the tip of a shadow, or a smudge
LEAST_PART = 0.02  # of the largest part's area; anything smaller is a speck
WIDEST_GAP = 0.5  # between parts of one character, as a share of its longer side
LONGEST_PART = 3  # times the character's longer side so far
LEAST_SIDE = 0.15  # of the image's longer side: what the first part counts as at least
FILLED = 0.6  # of the image's width and height, by a character that is already cut out


def isolate_character(image: Grey) -> Grey:
    """Return the image with only its character left: no desk, shadows, ruled lines or distant marks."""
    if min(image.shape) < SMALLEST_PHOTOGRAPH:
        return image
    ink, ruled = without_ruling(_ink(255 - image if _is_light_on_dark(image) else image))
    smooth = _smoothed(ink)
    window = _busiest_window(ink)
    darkest = int(smooth[window].max())
    if darkest < FAINTEST_STROKE:
        return np.full_like(image, 255)
    _, parts, stats, _ = cv2.connectedComponentsWithStats((smooth > OUTLINE * darkest).view(np.uint8))
    first = int(np.bincount(parts[window].ravel(), smooth[window].ravel())[1:].argmax())
    dark = np.bincount(parts[smooth > CORE * darkest], minlength=len(stats))[1:] > 0
    kept, sides = _character(stats[1:], first, dark, np.array(image.shape[::-1]))
    if not ruled and (sides >= FILLED * np.array(image.shape[::-1])).all():
        return image
    inked = np.append(False, kept).take(np.asarray(parts, int))
    character = cv2.dilate(inked.view(np.uint8), np.ones((3, 3), np.uint8))
    return 255 - ink * character


def _smoothed(image: Grey) -> Grey:
    return np.asarray(cv2.blur(image, (3, 3), borderType=cv2.BORDER_REPLICATE), np.uint8)


def _paper(image: Grey, fraction: int) -> Grey:
    """The image without its dark strokes. What is dark and goes on past the edge, like a desk, stays."""
    reach = max(image.shape) // fraction
    window = np.ones((2 * reach + 1,) * 2, np.uint8)
    closed = cv2.morphologyEx(np.pad(image, reach, "edge"), cv2.MORPH_CLOSE, window)
    return np.asarray(closed[reach:-reach, reach:-reach], np.uint8)


def _is_light_on_dark(image: Grey) -> bool:
    """Chalk is much lighter than anything broad. A sheet on a dark desk is itself broad."""
    smooth = _smoothed(image)
    lighter = int(smooth.max()) - int((255 - _paper(255 - smooth, FINE // 2)).max())
    darker = int((_paper(smooth, FINE // 2) - smooth).max())
    return 2 * lighter > darker


def _ink(image: Grey) -> Grey:
    """The share of the paper's light that each pixel takes away, from 0 to 255: the same in a shadow."""
    smooth = _smoothed(image)
    dimmest = int(smooth.max()) // 2 + 1  # or the grain of a dark desk would count for much
    papers = (_paper(smooth, fraction).astype(int) for fraction in (FINE, BROAD))
    fine, broad = (255 * np.maximum(paper - image, 0) // np.maximum(paper, dimmest) for paper in papers)
    grain = np.partition(fine.ravel(), fine.size // 2)[fine.size // 2]
    return np.maximum(np.where(broad >= SOLID_INK, broad, fine) - grain, 0).astype(np.uint8)


def _busiest_window(ink: Grey) -> tuple[slice, slice]:
    """Where the ink has most sharp edges, with a liking for the middle of the image."""
    reach = max(ink.shape) // AROUND
    levels = ink.astype(np.float64)
    # Steps across times steps down are small for a lone straight edge, such as the sheet's.
    across, down = (
        cv2.boxFilter(
            np.diff(levels, axis=axis, prepend=levels.take([0], axis)) ** 2,
            -1,
            (2 * reach + 1,) * 2,
            normalize=False,
            borderType=cv2.BORDER_CONSTANT,
        )
        for axis in (1, 0)
    )
    rows, columns = ((np.arange(length) + 1) * (length - np.arange(length)) for length in ink.shape)
    y, x = divmod(int((np.minimum(across, down) * np.outer(rows, columns)).argmax()), ink.shape[1])
    return slice(max(y - reach, 0), y + reach + 1), slice(max(x - reach, 0), x + reach + 1)


def _character(stats: NDArray, first: int, dark: NDArray, size: NDArray) -> tuple[NDArray, NDArray]:
    """Gather the dark parts near the first one. Returns which are kept, and their joint size."""
    starts, ends, areas = stats[:, :2], stats[:, :2] + stats[:, 2:4], stats[:, 4]
    lengths = stats[:, 2:4].max(axis=1)
    inside = ((starts > 0) & (ends < size)).all(axis=1)
    # The first part may be a mere dot. The body of a large character lies over the middle of the image.
    spanning = ((starts == 0) & (ends == size)).any(axis=1)
    central = ((2 * starts <= size) & (2 * ends >= size)).all(axis=1) & (inside | spanning)
    kept = np.arange(len(stats)) == first
    while True:
        start, end = starts[kept].min(axis=0), ends[kept].max(axis=0)
        side = max((end - start).max(), LEAST_SIDE * size.max())
        gaps = np.maximum(start - ends, starts - end).max(axis=1)
        near = (gaps <= WIDEST_GAP * side) & (lengths <= LONGEST_PART * side)
        belongs = (near & (inside | (gaps <= 0))) | (central & (gaps <= WIDEST_GAP * lengths))
        joining = belongs & dark & (areas >= LEAST_PART * areas[kept].max()) & ~kept
        if not joining.any():
            return kept | ((starts >= start) & (ends <= end)).all(axis=1), end - start
        kept |= joining
