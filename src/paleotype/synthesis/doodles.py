"""Pictures of what is not a character: scribbles, shapes, blots and bare paper."""

from collections.abc import Callable

import cv2
import numpy as np

from paleotype.io.scan import Grey
from paleotype.synthesis.damage import mottle

SIDE = 64
SUBPIXEL_BITS = 4

Random = np.random.Generator
Strokes = list[np.ndarray]  # each a row of x and y for every point, at any scale


def draw_strokes(strokes: Strokes, random: Random) -> Grey:
    """Draw strokes with a slightly unsteady pen of random width, so that they fill a square picture."""
    lean = np.eye(2) + random.normal(0, 0.1, (2, 2))
    waves, phases = random.normal(0, 3, (2, 2)), random.uniform(0, 7, 2)
    size = np.ptp(np.concatenate(strokes), axis=0).max()
    strokes = [stroke @ lean + 0.025 * size * np.sin(stroke / size @ waves + phases) for stroke in strokes]
    low, high = np.concatenate(strokes).min(axis=0), np.concatenate(strokes).max(axis=0)
    scale = 1.5 * SIDE / (high - low).max()
    lines = [((stroke - (low + high) / 2) * scale + SIDE) * 2**SUBPIXEL_BITS for stroke in strokes]
    picture = np.full((2 * SIDE, 2 * SIDE), 255, np.uint8)
    pen = int(random.integers(2, 11))
    cv2.polylines(
        picture, [line.astype(np.int32) for line in lines], False, 0, pen, cv2.LINE_AA, SUBPIXEL_BITS
    )
    return np.asarray(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA))


def arc(x: float, y: float, radius: float | np.ndarray, start: float = 0, turns: float = 1) -> np.ndarray:
    """Return 80 points around a centre, clockwise from `start`, which is in turns from the right."""
    angles = 2 * np.pi * (start + np.linspace(0, turns, 80))
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


def _turned(strokes: Strokes, random: Random) -> Strokes:
    rotation = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), 1)[:, :2]
    return [stroke @ rotation for stroke in strokes]


def _scribble(random: Random) -> Strokes:
    """Smooth curves through random points."""
    count = int(random.integers(1, 4))
    knots = [random.random((random.integers(7, 20) // count + 2, 2)) for _ in range(count)]
    return [cv2.resize(each, (2, 120), interpolation=cv2.INTER_CUBIC) for each in knots]


def _wandering(random: Random) -> Strokes:
    """A pen that keeps its speed, and turns at random."""
    bends = cv2.resize(random.normal(0, 0.25, (random.integers(6, 25), 1)), (1, 150)).cumsum()
    return _turned([np.column_stack([np.cos(bends), np.sin(bends)]).cumsum(axis=0)], random)


def _tangle(random: Random) -> Strokes:
    return [random.random((random.integers(5, 14), 2))]


def _sticks(random: Random) -> Strokes:
    return list(random.random((random.integers(1, 8), 2, 2)))


def _zigzag(random: Random) -> Strokes:
    count = int(random.integers(5, 14))
    points = np.column_stack([np.linspace(0, random.uniform(0.6, 2), count), np.arange(count) % 2])
    return _turned([points + random.normal(0, 0.08, points.shape)], random)


def _coil(random: Random) -> Strokes:
    """A spiral, or a row of loops."""
    turns = random.uniform(2.2, 4.5) * random.choice([-1, 1])
    if random.random() < 0.5:
        return [arc(0, 0, np.linspace(0.05, 1, 80), random.random(), turns)]
    return _turned([arc(0, 0, 1, 0, turns) + np.linspace((0, 0), (random.uniform(2, 6), 0), 80)], random)


def _grid(random: Random) -> Strokes:
    rows, columns = (np.linspace(0.15, 0.85, random.integers(least, 5)) for least in (2, 0))
    lines = [[(0, y), (1, y)] for y in rows] + [[(x, 0), (x, 1)] for x in columns]
    strokes = list(np.array(lines) + random.normal(0, 0.03, (len(lines), 2, 2)))
    return strokes if random.random() < 0.5 else _turned(strokes, random)


def _polygon(random: Random) -> Strokes:
    corners, skip = [(3, 1), (4, 1), (5, 2), (7, 3)][random.integers(4)]
    angles = 2 * np.pi * skip * np.arange(corners + 1) / corners
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    return _turned([points + random.normal(0, 0.05, points.shape)], random)


def _face(random: Random) -> Strokes:
    apart, eye, mouth = random.uniform((0.25, 0.01, 0.4), (0.45, 0.14, 0.65))
    eyes = [arc(x, -0.3, eye) * (1, random.uniform(1, 1.2)) for x in (-apart, apart)]
    lips = arc(0, 0, mouth, 0.07, 0.36) if random.random() < 0.8 else arc(0, 0.9, mouth, 0.6, 0.3)
    return [*eyes, lips, arc(0, 0, 1)] if random.random() < 0.75 else [*eyes, lips]


def _blots(random: Random) -> Grey:
    fading = np.hypot(*np.mgrid[-2 : 2 : SIDE * 1j, -2 : 2 : SIDE * 1j]) ** 2
    heights = mottle(SIDE, SIDE, int(random.integers(4, 16)), random) - fading
    return np.where(heights > np.quantile(heights, random.uniform(0.8, 0.97)), 0, 255).astype(np.uint8)


def _paper(random: Random) -> Grey:
    """Stained and grainy enough for the view to find ink in it."""
    stains = random.uniform(8, 30) * mottle(SIDE, SIDE, int(random.integers(4, 40)), random)
    grain = random.normal(0, random.uniform(2, 25), stains.shape)
    return np.clip(170 + stains + grain, 0, 255).astype(np.uint8)


def _drawn(strokes: Callable[[Random], Strokes]) -> Callable[[Random], Grey]:
    return lambda random: draw_strokes(strokes(random), random)


# Each gives one picture of its kind.
DOODLES: dict[str, Callable[[Random], Grey]] = {
    "scribble": _drawn(_scribble),
    "wandering": _drawn(_wandering),
    "tangle": _drawn(_tangle),
    "sticks": _drawn(_sticks),
    "zigzag": _drawn(_zigzag),
    "coil": _drawn(_coil),
    "grid": _drawn(_grid),
    "polygon": _drawn(_polygon),
    "face": _drawn(_face),
    "blots": _blots,
    "paper": _paper,
}
