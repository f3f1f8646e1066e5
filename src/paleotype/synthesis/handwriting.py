"""A printed glyph written again with a pen, along its skeleton. Lengths are in pixels of the drawn glyph."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from skimage.morphology import skeletonize

from paleotype.io.scan import Grey
from paleotype.synthesis.damage import mottle
from paleotype.synthesis.drawing import EM

CANVAS = 128
SLANT, TILT, STRETCH = 0.16, 0.07, 0.16  # standard deviations: shear, radians, log of the aspect
STROKE_SHIFT, STROKE_GROWTH = 0.022 * EM, 0.1
STROKES_HOLD_WITHIN = 0.045 * EM  # a moved stroke drags what lies this near, so that joins mostly hold
WAVES = ((1.1 * EM, 0.028 * EM), (0.45 * EM, 0.009 * EM))  # length and height, of the elastic warp
OVERSHOOT, LEVEL_OVERSHOOT = 0.03 * EM, 0.11 * EM
PEN_RADIUS = (0.013, 0.058)  # as a share of the glyph's longer side
ROUNDING = 0.12  # of an em: how far from a corner the pen starts to turn
PARTS, PART_REACH, PART_CHANGE = (
    4,
    (0.15, 0.45),
    0.45,
)  # how many parts change, their size in ems, and how much
MOST_INK = 0.36  # of the room around a glyph; an intricate one would become a blot


@dataclass(frozen=True)
class End:
    """The free end of a stroke, where the pen may stop short or run on."""

    point: int
    direction: np.ndarray
    distances: np.ndarray  # of every point from this one; infinite for those of other strokes
    spread: float


@dataclass(frozen=True)
class Skeleton:
    """The centre lines of a glyph, as points that belong to strokes."""

    points: np.ndarray  # x and y, about the middle
    pulls: np.ndarray  # how far each point follows each stroke
    centres: np.ndarray
    ends: list[End]


def handwritten(
    ink: Grey, size: int, random: np.random.Generator, freedom: float = 0
) -> Iterator[np.ndarray]:
    """Yield endless pictures of a drawn glyph, each as another hand might write it.

    With a `freedom` of up to 1, corners are also rounded, and parts change their size and place.
    """
    skeleton = _skeleton(ink)
    while True:
        points = _jittered(skeleton, random)
        if freedom:
            points = _loosened(points, freedom, random)
        points = _warped(points, random)
        yield 255 - cv2.resize(_penned(points, random), (size, size), interpolation=cv2.INTER_AREA)


def _skeleton(ink: Grey) -> Skeleton:
    solid = np.pad(ink > ink.max() // 2, 2)
    thin = skeletonize(solid)
    # Serifs and corners leave spurs, no longer than the stroke is thick, which no pen would draw.
    thickness = 2 * np.median(cv2.distanceTransform(solid.astype(np.uint8), cv2.DIST_L2, 3)[thin])
    strokes, neighbours = _strokes(thin)
    by_junction = cv2.dilate((neighbours > 2).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    spurs = set(strokes[neighbours == 1]) & set(strokes[by_junction])
    short = [stroke for stroke in spurs if (strokes == stroke).sum() < 0.7 * thickness]
    thin = skeletonize(thin & ~np.isin(strokes, short))
    strokes, neighbours = _strokes(thin)

    points = np.argwhere(thin)[:, ::-1] - np.array(thin.shape[::-1]) / 2
    stroke_of = strokes[thin]
    members = [points[stroke_of == stroke] for stroke in np.unique(stroke_of[stroke_of > 0])] or [points]
    gaps = np.stack([np.linalg.norm(points[:, None] - each, axis=2).min(axis=1) for each in members], axis=1)
    pulls = np.exp(-((gaps / STROKES_HOLD_WITHIN) ** 2)) + 1e-9
    ends = [_end(points, stroke_of, point) for point in np.flatnonzero(neighbours[thin] == 1).tolist()]
    centres = np.array([each.mean(axis=0) for each in members])
    return Skeleton(points, pulls / pulls.sum(axis=1, keepdims=True), centres, [end for end in ends if end])


def _strokes(thin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the runs between junctions from 1, and count each point's neighbours."""
    neighbours = (cv2.boxFilter(thin.astype(np.uint8), -1, (3, 3), normalize=False) - 1) * thin
    return cv2.connectedComponents((thin & (neighbours <= 2)).astype(np.uint8))[1], neighbours


def _end(points: np.ndarray, stroke_of: np.ndarray, point: int) -> End | None:
    own = stroke_of == stroke_of[point]
    if own.sum() < 0.04 * EM:
        return None  # a dot has no direction
    distances = np.where(own, np.linalg.norm(points - points[point], axis=1), np.inf)
    direction = points[point] - points[distances < 0.08 * EM].mean(axis=0)
    direction /= np.linalg.norm(direction)
    # Headlines and crossbars are struck in one quick movement, and vary most.
    return End(point, direction, distances, LEVEL_OVERSHOOT if abs(direction[0]) > 0.97 else OVERSHOOT)


def _jittered(skeleton: Skeleton, random: np.random.Generator) -> np.ndarray:
    """Move and resize each stroke a little on its own, and lengthen or shorten its free ends."""
    shifts = random.normal(0, STROKE_SHIFT, skeleton.centres.shape)
    growths = random.normal(0, STROKE_GROWTH, skeleton.centres.shape)
    points = skeleton.points * (1 + skeleton.pulls @ growths)
    points += skeleton.pulls @ (shifts - growths * skeleton.centres)
    kept, added = np.ones(len(points), bool), []
    for end in skeleton.ends:
        length = random.normal(0.3, 1) * end.spread
        if length > 0:
            added.append(points[end.point] + np.arange(length)[:, None] * end.direction)
        else:
            kept &= end.distances >= min(-length, 0.4 * np.isfinite(end.distances).sum())
    return np.concatenate([points[kept], *added])


def _loosened(points: np.ndarray, freedom: float, random: np.random.Generator) -> np.ndarray:
    """Round the corners, then swell or shrink a few parts, such as a loop, and push them aside."""
    reach = random.uniform(0.01, ROUNDING * freedom + 0.01) * EM
    anchors = points[::3]
    nearness = np.exp(-cdist(points, anchors, "sqeuclidean").astype(np.float32) / reach**2) + 1e-12
    points = (points + nearness @ anchors / nearness.sum(axis=1, keepdims=True)) / 2
    for _ in range(PARTS):
        offsets = points - points[random.integers(len(points))]
        reach = random.uniform(*PART_REACH) * EM
        growth, push = np.clip(random.normal(0, PART_CHANGE * freedom, (2, 2)), -0.7, 0.7)
        pull = np.exp(-np.square(offsets / reach).sum(axis=1, keepdims=True))
        points = points + pull * (offsets * growth + push * reach / 2)
    return points


def _warped(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    for length, height in WAVES:
        phases = points @ random.normal(0, 2 * np.pi / length, (2, 3)) + random.uniform(0, 2 * np.pi, 3)
        points = points + np.sin(phases) @ random.normal(0, height / 2**0.5, (3, 2))
    slant, tilt, stretch = random.normal(0, (SLANT, TILT, STRETCH))
    return points @ np.array([[np.exp(stretch), tilt], [-tilt - slant, 1]])


def _penned(points: np.ndarray, random: np.random.Generator) -> Grey:
    """Ink everything within the pen's radius of the points. The pressure drifts across the glyph."""
    low, high = points.min(axis=0), points.max(axis=0)
    # A full stop must not be blown up to fill the picture.
    side = min(CANVAS * random.uniform(0.66, 0.8), 1.4 * max((high - low).max(), 1))
    columns, rows = ((points - (low + high) / 2) * side / max((high - low).max(), 1) + CANVAS / 2).T
    away = np.ones((CANVAS, CANVAS), np.uint8)
    away[rows.astype(int), columns.astype(int)] = 0
    pen = max(side, 0.6 * CANVAS) * np.exp(random.uniform(*np.log(PEN_RADIUS)))
    room = (np.ptp(rows) + 0.2 * CANVAS) * (np.ptp(columns) + 0.2 * CANVAS)
    pen = min(pen, MOST_INK * room / (2 * np.count_nonzero(away == 0)))
    radius = pen * (1 + random.uniform(0, 0.16) * mottle(CANVAS, CANVAS, 4, random))
    covered = np.clip(radius + 0.9 - cv2.distanceTransform(away, cv2.DIST_L2, 5), 0, 1)
    return cv2.GaussianBlur((255 * covered).astype(np.uint8), (0, 0), random.uniform(0.5, 1.4))
