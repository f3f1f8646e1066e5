"""Cut regions and lines out of a page. Points that come with a page are in its pixels."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.io.layout.document import NO_POINTS, Points
from paleotype.io.scan import Grey
from paleotype.views.text import PAPER_GRAIN

ABOVE_BASELINE, BELOW_BASELINE = 0.8, 0.35  # line pitches, that a line without an outline is given
LINES_A_PAGE = 30  # assumed where no other baseline shows the pitch
ELONGATED = 3  # an outline with this ratio of its sides shows the direction of its line
SLOPES = np.linspace(-0.05, 0.05, 21)  # tried for a line that has no baseline
# The body of a line is the band that its small letters fill. These are in heights of the body.
HEIGHT = 3.0  # of the picture; 2.4 and 3.5 gave fewer safe answers on lines of the training corpus
REACH = 1.15  # of ascenders, accents and descenders beyond the body
LEAST_BODY = 0.25  # of the height of the line's outline


def cut_region(page: Grey, outlines: Sequence[Points]) -> Grey:
    """Cut the box around the outlines, with paper in place of what lies outside them. It may be empty."""
    corners = [outline.clip(0, page.shape[::-1]).round().astype(np.int32) for outline in outlines]
    (left, top), (right, bottom) = np.concatenate(corners).min(axis=0), np.concatenate(corners).max(axis=0)
    box = page[top:bottom, left:right]
    if not box.size:
        return page[:0]
    inside = _mask(box.shape, [each - (left, top) for each in corners])
    return np.where(inside, box, np.uint8(np.median(box[inside]))) if inside.any() else page[:0]


def outline_from_baseline(baseline: Points, others: Sequence[Points], page_side: float) -> Points:
    """Make an outline for a line that has only a baseline, as tall as the nearest of `others` allows."""
    if len(baseline) < 2 or not np.ptp(baseline, axis=0).any():
        return NO_POINTS
    axes = _axes(baseline[-1] - baseline[0])
    own = _in_order(baseline @ axes.T)
    gaps = []
    for other in (_in_order(each @ axes.T) for each in others if len(each) > 1):
        start, end = max(own[0, 0], other[0, 0]), min(own[-1, 0], other[-1, 0])
        if start < end:
            gaps.append(abs(np.interp((start + end) / 2, *other.T) - np.interp((start + end) / 2, *own.T)))
    usual = page_side / LINES_A_PAGE
    pitch = min((gap for gap in gaps if usual / 8 < gap < 3 * usual), default=usual)
    return (
        np.concatenate([own - (0, ABOVE_BASELINE * pitch), own[::-1] + np.array([0, BELOW_BASELINE * pitch])])
        @ axes
    )


def line_thickness(outline: Points) -> float:
    """Return the shorter side of the smallest box, at any angle, around an outline."""
    return min(cv2.minAreaRect(outline.astype(np.float32))[1])


def cut_line(page: Grey, outline: Points, baseline: Points) -> Grey:
    """Cut a line out: straight, level, and without its neighbours' ink. It may be empty.

    Its height is set by the size of its letters, so a tight outline and a loose one give the same picture.
    A line that runs down the page stays a column, as its letters may be upright.
    """
    outline, baseline = (each.clip(0, page.shape[::-1]) for each in (outline, baseline))
    if line_thickness(outline) < 2:
        return page[:0]
    has_baseline = len(baseline) > 1 and np.hypot(*(baseline[-1] - baseline[0])) > line_thickness(outline)
    direction = baseline[-1] - baseline[0] if has_baseline else _long_side(outline)
    if abs(direction[1]) > abs(direction[0]):
        return cut_region(page, [outline])
    axes = _axes(direction)
    course = _in_order(baseline @ axes.T) if has_baseline else np.zeros((1, 2))
    strip, inside = _straighten(page, outline, axes, course)
    if not has_baseline and (slope := _slope(_strokes(strip, inside))):
        ends = np.array([0.0, sum(page.shape)])
        strip, inside = _straighten(page, outline, axes, np.column_stack([ends, slope * ends]))
    return _isolate(strip, inside) if inside.any() else page[:0]


def _mask(shape: tuple[int, ...], polygons: Sequence[NDArray]) -> NDArray[np.bool_]:
    mask = np.zeros(shape, np.uint8)
    for polygon in polygons:  # one by one, or their overlaps would cancel
        cv2.fillPoly(mask, [polygon.round().astype(np.int32)], 1)
    return mask.astype(bool)


def _axes(direction: Points) -> NDArray:
    """Unit vectors along a line, to the right, and across it, downwards."""
    x, y = direction / np.hypot(*direction) * (-1 if direction[0] < 0 else 1) if direction.any() else (1, 0)
    return np.array([[x, y], [-y, x]])


def _in_order(points: Points) -> Points:
    return points[points[:, 0].argsort()]


def _long_side(outline: Points) -> Points:
    corners = cv2.boxPoints(cv2.minAreaRect(outline.astype(np.float32))).astype(float)
    short, long = sorted([corners[1] - corners[0], corners[2] - corners[1]], key=lambda side: np.hypot(*side))
    return long if np.hypot(*long) >= ELONGATED * np.hypot(*short) else np.array([1.0, 0.0])


def _straighten(page: Grey, outline: Points, axes: NDArray, course: Points) -> tuple[Grey, NDArray[np.bool_]]:
    """Sample a strip that follows `course`, with room above and below, and mark what the outline holds."""
    along, across = (outline @ axes.T).T
    across = across - np.interp(along, *course.T)
    margin = np.ptp(across) / 4
    columns = np.arange(np.floor(along.min()), along.max() + 1)
    rows = np.arange(np.floor(across.min() - margin), across.max() + margin + 1)
    offsets = (rows[:, None] + np.interp(columns, *course.T)).astype(np.float32)
    x, y = (columns.astype(np.float32) * float(ahead) + offsets * float(down) for ahead, down in axes.T)
    strip = cv2.remap(page, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    corner = outline.min(axis=0).astype(int)
    held = _mask(tuple(np.ptp(outline, axis=0).astype(int)[::-1] + 2), [outline - corner]).astype(np.uint8)
    inside = cv2.remap(held, x - float(corner[0]), y - float(corner[1]), cv2.INTER_NEAREST)
    return np.asarray(strip, np.uint8), inside.astype(bool)


def _strokes(strip: Grey, inside: NDArray[np.bool_]) -> NDArray:
    """How strong an upright edge each pixel is. Rules and underlining have none."""
    edges = np.abs(np.diff(strip.astype(np.float32), axis=1, append=strip[:, -1:]))
    return np.maximum(edges - PAPER_GRAIN, 0) * inside


def _slope(strokes: NDArray) -> float:
    """The slope at which the strokes gather in the fewest rows. A short line shows none."""
    height, width = strokes.shape
    if width < ELONGATED * height:
        return 0.0
    parts = cv2.resize(strokes, (16, height), interpolation=cv2.INTER_AREA).T
    rows, middles = np.arange(height), (np.arange(16) - 7.5) * width / 16

    def sharpness(slope: float) -> float:
        shifted = (
            np.interp(rows + round(slope * x), rows, part, 0, 0)
            for x, part in zip(middles, parts, strict=True)
        )
        return float(np.square(sum(shifted)).sum())

    return float(max(sorted(SLOPES, key=abs), key=sharpness))


def _body(strokes: NDArray, inside: NDArray[np.bool_]) -> tuple[int, int]:
    """The first row of the line's body, and the row after its last."""
    rows, held = np.arange(len(strokes)), inside.sum(axis=1)
    middle, thickness = np.average(rows, weights=held), held.sum() / held.max()
    profile = cv2.blur(strokes.mean(axis=1)[:, None], (1, round(thickness / 8) | 1)).ravel()
    # A loose box also holds parts of the lines above and below.
    peak = int(np.argmax(profile * np.exp(-2 * ((rows - middle) / thickness * 1.5) ** 2)))
    weak = np.flatnonzero(profile < profile[peak] / 2)
    top, bottom = weak[weak < peak].max(initial=-1) + 1, weak[weak > peak].min(initial=len(rows))
    lacking = max(0, round((LEAST_BODY * thickness - (bottom - top)) / 2))
    return max(0, top - lacking), min(len(rows), bottom + lacking)


def _isolate(strip: Grey, inside: NDArray[np.bool_]) -> Grey:
    """Put paper in place of the neighbours' ink, and centre the line in a picture of the right height."""
    top, bottom = _body(_strokes(strip, inside), inside)
    body = bottom - top
    own = inside.copy()
    own[: max(0, round(top - REACH * body))] = own[round(bottom + REACH * body) :] = False
    # Paper is what the line's surroundings mostly are, whether the ink is dark or light.
    threshold, _ = cv2.threshold(strip[inside], 0, 255, cv2.THRESH_OTSU)
    light = strip > threshold
    ink = ~light if light[inside].mean() >= 0.5 else light
    paper = int(np.median(strip[inside & ~ink]))
    # A mark that comes in from outside and never reaches the body is a neighbour's. An accent does neither.
    marks = np.asarray(cv2.connectedComponents(ink.astype(np.uint8))[1], np.int32)
    foreign = np.zeros(marks.max() + 1, np.uint8)
    foreign[marks[~own]] = 1
    foreign[marks[top:bottom]] = foreign[0] = 0
    own &= cv2.dilate(foreign[marks], np.ones((3, 3), np.uint8)) == 0
    height = round(HEIGHT * body)
    padded = np.pad(np.where(own, strip, np.uint8(paper)), ((height, height), (0, 0)), constant_values=paper)
    start = height + (top + bottom - height) // 2
    return padded[start : start + height]
