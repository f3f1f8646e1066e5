"""The `glyph` view: one character, dark on white, centred and at one size, however it was framed and lit.

Each step is plain arithmetic, so that the browser demo can do the same.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ViewConfig
from paleotype.io.scan import Grey
from paleotype.views.patches import FAINTEST_INK
from paleotype.views.photograph import isolate_character

FILL = 0.8125  # of the input's side, by the ink's longer side
INK = 0.25  # of the darkest ink; anything fainter does not count towards the box
PAPER = 0.1  # of the darkest ink; anything fainter becomes white
RIM = 0.04  # of the image's side; a mark that lies wholly so near an edge is the line of a form's box
MAIN_PART = 0.2  # of the largest part's area
SPECK = 0.01  # likewise
NEAR = 0.6  # of the main parts' longer side: how far from them a dot or an accent may lie
SHARP = 0.75  # of black to white: the steepest step between pixels of a glyph in focus
SHARPENING, MOST_SHARPENING = 12.0, 2.5  # of the unsharp mask, for each unit that the step falls short

Box = tuple[int, int, int, int]  # left, top, right and bottom


def cut_glyph(image: Grey, view: ViewConfig, count: int, side: int) -> tuple[Grey, NDArray]:
    """Return the image's one input and its box in the image, or neither if there is no ink."""
    ink: NDArray = ink_of(isolate_character(image) if view.isolate else image)
    smooth = cv2.blur(ink, (3, 3), borderType=cv2.BORDER_REPLICATE)
    if smooth.max() < FAINTEST_INK:
        return np.empty((0, side, side), np.uint8), np.empty((0, 4))
    left, top, right, bottom = _ink_box(smooth > INK * smooth.max())
    ink = ink[top:bottom, left:right]
    longer = max(ink.shape)
    grown = max(0, int((view.pen * longer - _stroke_width(ink)) / 2 + 0.5))
    if grown:
        ink = cv2.dilate(np.pad(ink, grown), np.ones((2 * grown + 1,) * 2, np.uint8))

    step = max((longer + 2 * grown) / FILL, view.frame * max(image.shape)) / view.size
    # From a whole pixel, so that a glyph that keeps its size stays sharp.
    x, y = (int(np.floor((length - side * step) / 2)) for length in ink.shape[::-1])
    square = _sampler(ink.shape[0], y, step, side) @ ink @ _sampler(ink.shape[1], x, step, side).T
    levels = np.clip((square / max(square.max(), 1e-6) - PAPER) / (1 - PAPER), 0, 1)
    if not view.pen:
        levels = _sharpened(levels)
    corner = np.array([left - grown + x, top - grown + y], float)
    return (255.5 - 255 * levels).astype(np.uint8)[None], np.hstack([corner, corner + side * step])[None]


def ink_of(image: Grey) -> NDArray[np.float32]:
    """Return how far each pixel is from the paper around it, whether the ink is darker or lighter."""
    window = max(image.shape) // 4 * 2 + 1
    edge = np.sort(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]))
    relief = image.astype(np.float32) - edge[len(edge) // 2]
    relief -= cv2.blur(relief, (window, window), borderType=cv2.BORDER_CONSTANT)
    # Ink is the rarer extreme.
    dark_on_light = 255 - image if np.vdot(relief * relief, relief) > 0 else image
    # Closing wipes out the strokes and leaves the paper, with its shadows.
    ink = cv2.morphologyEx(dark_on_light, cv2.MORPH_BLACKHAT, np.ones((window, window), np.uint8))
    grain = np.partition(ink.ravel(), ink.size // 3)[ink.size // 3]
    return np.maximum(ink.astype(np.float32) - grain, 0)


def _ink_box(inked: NDArray[np.bool_]) -> Box:
    """Around the main parts and their dots, without specks and ruled lines."""
    stats = cv2.connectedComponentsWithStats(inked.view(np.uint8), connectivity=8)[2][1:]
    starts, ends, areas = stats[:, :2], stats[:, :2] + stats[:, 2:4], stats[:, 4]
    if len(stats) > 1:
        size = np.array(inked.shape[::-1])
        ruled = ((ends <= RIM * size) | (starts >= (1 - RIM) * size)).any(axis=1)
        areas = areas if ruled.all() else areas * ~ruled
        main = areas >= MAIN_PART * areas.max()
        start, end = starts[main].min(axis=0), ends[main].max(axis=0)
        gaps = np.maximum(start - ends, starts - end).max(axis=1)
        kept = (areas >= SPECK * areas.max()) & (gaps <= NEAR * (end - start).max())
        starts, ends = starts[kept], ends[kept]
    (left, top), (right, bottom) = starts.min(axis=0).tolist(), ends.max(axis=0).tolist()
    return left, top, right, bottom


def _stroke_width(ink: NDArray) -> float:
    """Twice the area over the outline, which steps along rows and columns overstate by 4/π."""
    inked = np.zeros((ink.shape[0] + 2, ink.shape[1] + 2), bool)
    inked[1:-1, 1:-1] = ink >= ink.max() / 2
    steps = np.count_nonzero(inked[1:] != inked[:-1]) + np.count_nonzero(inked[:, 1:] != inked[:, :-1])
    return 8 / np.pi * int(np.count_nonzero(inked)) / int(steps)


def _sharpened(levels: NDArray) -> NDArray:
    """Where strokes keep their own width, blur would pass for bold."""
    steepest = max(np.abs(np.diff(levels, axis=axis)).max() for axis in (0, 1))
    amount = np.clip((SHARP - steepest) * SHARPENING, 0, MOST_SHARPENING)
    crisp = np.maximum(
        levels + amount * (levels - cv2.blur(levels, (3, 3), borderType=cv2.BORDER_CONSTANT)), 0
    )
    return crisp / max(crisp.max(), 1e-6)


def _sampler(length: int, start: int, step: float, side: int) -> NDArray:
    """Each output pixel's share of each input pixel: by area when reducing, linear when enlarging."""
    width = max(step, 1.0)
    offsets = np.abs(start + (np.arange(side)[:, None] + 0.5) * step - (np.arange(length) + 0.5))
    return np.clip((width + 1) / 2 - offsets, 0, 1) / width
