"""Rubs the lines of ruled or squared paper out of a map of ink, and keeps the strokes that cross them.

The arithmetic is in whole numbers, so that the demo's `ruling.js` gets the same result.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

SLOPES = 128  # tried between level and 45°, each way
RIDGE = 12  # levels of ink by which a line stands out from the paper on both sides
SHORTEST_LINE = 0.4  # of the image's width
EVEN_LENGTH = 0.6  # of the longest line; a shorter one is a stroke
MANY_LINES = 4
FAINT_LINE = 0.5  # of the darkest ink
WHOLE_WIDTH, PALER_LINE = 0.95, 0.85  # a line from edge to edge need only be this much of the darkest ink
ON_LINE = 1.25  # of a line's ink; anything darker was written over it


@dataclass(frozen=True)
class Line:
    """A straight line across the image."""

    rows: NDArray  # where it crosses each column
    length: int  # the columns in which it shows
    level: int  # of its ink


def without_ruling(ink: NDArray) -> tuple[NDArray, bool]:
    """Return the ink without ruled lines in either direction, and whether there were any."""
    reach = max(ink.shape) // 128 + 2  # from the middle of a line to clear paper
    darkest, ruled = int(cv2.blur(ink, (3, 3), borderType=cv2.BORDER_REPLICATE).max()), False
    for _ in range(2):
        lines = _ruled(_straight_lines(ink, reach), ink.shape[1], darkest)
        ink = np.ascontiguousarray(_rubbed_out(ink, lines, reach).T)
        ruled |= bool(lines)
    return ink, ruled


def _straight_lines(ink: NDArray, reach: int) -> list[Line]:
    """Find long thin lines within 45° of level, by a Hough transform of the ridges of the ink."""
    height, width = ink.shape
    padded = np.pad(ink.astype(int), ((reach, reach), (0, 0)), "edge")
    far_above, above, level, below, far_below = (
        padded[reach + step :][:height] for step in (-reach, -1, 0, 1, reach)
    )
    ridge = (level > above) & (level >= below) & (level - np.maximum(far_above, far_below) >= RIDGE)
    ys, xs = np.nonzero(ridge)
    # A line is known by its slope, and by its row in the middle column, which may be outside the image.
    rises = (
        np.arange(-SLOPES, SLOPES + 1)[:, None] * (np.arange(width) - width // 2) + SLOPES // 2
    ) // SLOPES
    votes = np.array([np.bincount(ys - rise[xs] + width, minlength=height + 2 * width) for rise in rises])
    votes = votes + np.roll(votes, 1, axis=1) + np.roll(votes, -1, axis=1)
    lengths, lines = votes.max(axis=0), []
    while lengths[middle := int(lengths.argmax())] >= SHORTEST_LINE * width:
        rows = middle - width + rises[votes[:, middle].argmax()]
        near = np.abs(ys - rows[xs]) <= 1
        levels = np.sort(ink[ys[near], xs[near]])
        lines.append(Line(rows, len(levels), int(levels[3 * len(levels) // 4])))
        lengths[max(middle - reach, 0) : middle + reach + 1] = 0
    return lines


def _ruled(lines: list[Line], width: int, darkest: int) -> list[Line]:
    """A character's own headline is straight too, but is as dark as the rest of it, and has few like it."""
    lines = [line for line in lines if line.length >= EVEN_LENGTH * lines[0].length]
    if len(lines) >= MANY_LINES:
        return lines
    return [
        line
        for line in lines
        if line.level < darkest * (PALER_LINE if line.length >= WHOLE_WIDTH * width else FAINT_LINE)
    ]


def _rubbed_out(ink: NDArray, lines: list[Line], reach: int) -> NDArray:
    """Ink on a line stays if it is darker than the line, or if a stroke goes on at both sides of it."""
    columns, last = np.arange(ink.shape[1]), len(ink) - 1
    beside, rubbed = cv2.dilate(ink, np.ones((1, 3), np.uint8)), ink.copy()
    for line in lines:
        above, below = (beside[np.clip(line.rows + step, 0, last), columns] for step in (-reach, reach))
        rows = np.clip(line.rows + np.arange(1 - reach, reach)[:, None], 0, last)
        band = rubbed[rows, columns]
        crossing = np.minimum(band, np.minimum(above, below))
        rubbed[rows, columns] = np.where(band > ON_LINE * line.level, band, crossing)
    return rubbed
