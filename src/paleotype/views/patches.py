"""The `patches` view: squares of text, level, dark on light and at one size of letter."""

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ViewConfig
from paleotype.io.pixels import shrink
from paleotype.io.scan import Grey
from paleotype.views.text import LETTER_SHARE, Text, find_text

GREATEST_ZOOM = 2.5  # beyond it, a patch of a tiny scan would hold nothing but blur
FAINTEST_INK = 14  # grey levels below the paper
LETTER_WEIGHT = 0.5
PAPER = 230  # the grey level of paper in a patch


def cut_patches(page: Grey, view: ViewConfig, count: int, side: int) -> tuple[Grey, NDArray]:
    """Up to `count` patches, each as far as can be from those before it, and their boxes."""
    text = find_text(page, view.version)
    if text is None:
        return np.empty((0, side, side), np.uint8), np.empty((0, 4))
    centres = _spread(text, page.shape, view.size * patch_step(text, view), count, view.version)
    return patches_at(page, text, view, centres, side)


def patch_step(text: Text, view: ViewConfig) -> float:
    """Pixels of the page to one pixel of a patch."""
    # Wide or tight line spacing is the layout's doing, so the letters' own height has an equal say.
    line = text.pitch ** (1 - LETTER_WEIGHT) * (text.letter_height / LETTER_SHARE) ** LETTER_WEIGHT
    return max(line / view.line_height, 1 / GREATEST_ZOOM)


def patches_at(page: Grey, text: Text, view: ViewConfig, centres: NDArray, side: int) -> tuple[Grey, NDArray]:
    """The patches around these centres (x, y) that have any ink, and their boxes."""
    step = patch_step(text, view)
    factor = max(1, min(round(step), min(page.shape)))
    source = shrink(page, factor)
    patches = np.stack(
        [_level(source, centre / factor, step / factor, text.slope, side) for centre in centres]
    )
    patches, inked = stretch(255 - patches if text.light_ink else patches)
    boxes = np.hstack([centres - side * step / 2, centres + side * step / 2])
    return patches[inked], boxes[inked]


def _spread(text: Text, shape: tuple[int, ...], span: float, count: int, version: int) -> NDArray:
    """Centres (x, y) of squares that are full of text."""
    height, width = shape
    cells = 5  # to a square's side
    grid = (int(np.clip(width / span * cells, 1, 400)), int(np.clip(height / span * cells, 1, 400)))
    density = cv2.resize(text.density, grid, interpolation=cv2.INTER_AREA)
    fullness = cv2.blur(density, (cells, cells), borderType=cv2.BORDER_CONSTANT)
    rows, columns = np.nonzero(fullness >= 0.8 * fullness.max())
    worth = fullness[rows, columns] ** 4 + 1e-9
    places = (np.stack([columns, rows], axis=1) + 0.5) * (width / grid[0], height / grid[1])
    reach = np.minimum(span / 2, (width / 2, height / 2))
    places = np.clip(places, reach, (width, height) - reach)

    chosen: list[NDArray] = []
    # Version 1 is content with two squares between neighbours, so its first few can miss half of a page.
    distance = np.full(len(places), 2.0 * span if version == 1 else float(max(shape)))
    while len(chosen) < count and distance.max() > span / 8:
        chosen.append(places[np.argmax(distance * worth)])
        distance = np.minimum(distance, np.abs(places - chosen[-1]).max(axis=1))
    return np.array(chosen)


def _level(page: Grey, centre: NDArray, step: float, slope: float, side: int) -> Grey:
    turn = step * np.array([[1, -slope], [slope, 1]]) / np.hypot(1, slope)
    origin = centre - 0.5 - turn @ np.full(2, (side - 1) / 2)
    # OpenCV warps nothing with a side above 32,767 pixels, so hand it the neighbourhood alone.
    corner = np.maximum(centre - side * step - 2, 0).astype(int)
    end = (centre + side * step + 3).astype(int)
    patch = cv2.warpAffine(
        page[corner[1] : end[1], corner[0] : end[0]],
        np.column_stack([turn, origin - corner]),
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_WRAP,  # stacks a single line into a block of text
    )
    return np.asarray(patch, np.uint8)


def stretch(patches: Grey) -> tuple[Grey, NDArray[np.bool_]]:
    """Each patch between its own ink and paper, and whether it has ink at all."""
    levels = np.sort(patches[:, ::2, ::2].reshape(len(patches), -1), axis=1, kind="stable")
    ink, paper = (levels[:, int(share * levels.shape[1])].astype(np.float32) for share in (0.02, 0.8))
    gain = 215 / np.maximum(paper - ink, FAINTEST_INK)
    stretched = (patches - paper[:, None, None]) * gain[:, None, None] + (PAPER + 0.5)
    return np.clip(stretched, 0, 255).astype(np.uint8), paper - ink >= FAINTEST_INK
