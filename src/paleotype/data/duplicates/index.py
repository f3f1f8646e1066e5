"""Which pages share many similar codes, in time that grows as n log n.

Codes are sorted by a random choice of their bits, several times over. Similar codes often land side
by side, so only neighbours in each order are compared.
"""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.data.duplicates.features import Features

ORDERS = 24
NEIGHBOURS = 2
MOST_DIFFERENT_BITS = 56  # of 256
CELL = 32  # pixels; the features of one repeated word fall in few cells
LEAST_CELLS = 4
CANDIDATES = 3  # kept for each page

Pair = tuple[int, int]  # positions in the sequence that was given


def candidate_pages(pages: Sequence[Features]) -> list[Pair]:
    """Find the pairs of pages with similar features in several places, in the same arrangement on both."""
    if not any(len(page.codes) for page in pages):
        return []
    owners = np.repeat(np.arange(len(pages)), [len(page.codes) for page in pages])
    points = np.concatenate([page.points for page in pages])
    matches = _matches(np.concatenate([page.codes for page in pages]), owners)
    pairs = owners[matches[:, 0]] * len(pages) + owners[matches[:, 1]]
    order = np.argsort(pairs, kind="stable")
    pairs, starts, counts = np.unique(pairs[order], return_index=True, return_counts=True)
    ranked = defaultdict(list)
    for place in np.flatnonzero(counts >= LEAST_CELLS):
        first, second = matches[order[starts[place] : starts[place] + counts[place]]].T
        if (cells := _cells_in_agreement(points[first], points[second])) >= LEAST_CELLS:
            pair = divmod(int(pairs[place]), len(pages))
            for page in pair:
                ranked[page].append((cells, pair))
    return sorted({pair for found in ranked.values() for _, pair in sorted(found)[-CANDIDATES:]})


def candidate_codes(codes: NDArray[np.uint8]) -> list[Pair]:
    """Find the pairs of images with similar codes, where each image has one code."""
    return [(first, second) for first, second in _matches(codes, np.arange(len(codes))).tolist()]


def _cells_in_agreement(source: NDArray, target: NDArray) -> int:
    transform, inliers = cv2.estimateAffinePartial2D(
        source, target, ransacReprojThreshold=CELL / 2, maxIters=50, refineIters=0
    )
    if transform is None or not (
        0.25 < transform[0, 0] < 4 and abs(transform[0, 1]) < 0.35 * transform[0, 0]
    ):
        return 0  # zoomed or turned too far for these features to have matched but by chance
    return len({(x, y) for x, y in (source[inliers.ravel() > 0] // CELL).tolist()})


def _matches(codes: NDArray[np.uint8], owners: NDArray[np.int64]) -> NDArray[np.int64]:
    """Rows of two positions in `codes`, the lower first."""
    nearest = _nearest_elsewhere(codes, owners)
    own = np.arange(len(codes))
    mutual = nearest[nearest] == own
    kept = (nearest >= 0) & ~(mutual & (nearest < own))
    return np.sort(np.column_stack([own[kept], nearest[kept]]), axis=1)


def _nearest_elsewhere(codes: NDArray[np.uint8], owners: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each code, the most similar one that was met on another page, or -1."""
    words = codes.view(np.uint64)
    nearest = np.full(len(codes), -1)
    distances = np.full(len(codes), MOST_DIFFERENT_BITS + 1, np.uint16)
    random = np.random.default_rng(0)
    for _ in range(ORDERS):
        chosen = codes[:, random.permutation(codes.shape[1])[:8]]
        order = np.argsort(np.ascontiguousarray(chosen).view(np.uint64).ravel())
        ordered = np.take(words, order, axis=0)
        for step in range(1, NEIGHBOURS + 1):
            bits = np.bitwise_count(ordered[step:] ^ ordered[:-step]).astype(np.uint16)
            apart = bits[:, 0] + bits[:, 1] + bits[:, 2] + bits[:, 3]
            close = np.flatnonzero(apart <= MOST_DIFFERENT_BITS)
            close = close[owners[order[close]] != owners[order[close + step]]]
            for this, other in ((order[close], order[close + step]), (order[close + step], order[close])):
                better = apart[close] < distances[this]
                nearest[this[better]], distances[this[better]] = other[better], apart[close][better]
    return nearest
