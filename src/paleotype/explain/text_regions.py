"""The regions of text on a page, and model inputs that cover all of them.

An answer needs only the best patches of the main text. A map needs the rest as well, and a heading or a
gloss has a size of its own, so each is cut out and read as if it were a small page.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ViewConfig
from paleotype.io.pixels import shrink
from paleotype.io.scan import Grey, Scan
from paleotype.views.inputs import SHARP_ENOUGH, Inputs, cut_inputs
from paleotype.views.patches import patch_step, patches_at
from paleotype.views.text import PAPER_GRAIN, Text, find_text

Mask = NDArray[np.bool_]

LOCAL_VIEWS = ("patches", "crops")  # the others give one answer for the whole page
CELLS = 320  # of a map, along the page's longer side
MOST_INPUTS = 180  # for the main text, which bounds the time that a map takes
MOST_APART, MOST_INPUTS_APART = 5, 4
SMALL_BLOCK = 0.15  # of the largest
INWARD_MOVES = 4
LINE_PIXELS = 16  # enough to tell strokes from paper
# Strokes are counted against those of the main text.
FEWEST_STROKES, FEWEST_STROKES_APART = 0.35, 0.5
LEAST_BANDING = 0.14  # writing has about 0.2 to 0.6, and pictures about 0.05
BANDING_SCALES = (0.5, 0.7, 1.0, 1.4)  # of the page's pitch, at which lines are looked for
BANDING_PITCH = 12  # pixels
VERTICAL_MARGIN = 2  # by which columns must outweigh rows, as frames and page edges look like columns


@dataclass(frozen=True)
class TextRegion:
    """Writing of one size: the main text, or a heading or gloss that stands apart."""

    cells: Mask  # of the whole page
    cuts: list[Inputs]  # one for each size that it may have
    lined: bool = True  # found by its lines; strokes alone may be a picture or a stamp


def find_text_regions(scan: Scan, view: ViewConfig) -> list[TextRegion]:
    """List the page's regions of text, the main text first. A page without text has none."""
    page, text = scan.pixels, find_text(scan.pixels, view.version)
    if text is None:
        return []
    if view.name == "patches" and scan.finer and patch_step(text, view) < SHARP_ENOUGH:
        return find_text_regions(replace(scan.finer(), finer=None), view)
    cell = max(page.shape) / CELLS
    grid = [max(1, round(length / cell)) for length in page.shape[::-1]]
    line = text.pitch / cell
    lined, banded = _lines_of_writing(page, text, view, grid)
    strokes = cv2.resize(_strokes(page, text.pitch), grid, interpolation=cv2.INTER_AREA)
    if not lined.any():
        return []
    strokes = strokes / (np.median(strokes[lined]) + 1e-6)
    inked = _closed(strokes > FEWEST_STROKES, line)
    # The first and last lines have a neighbour on one side only, and so are weak in the density.
    blocks = connected_parts(_without_necks(_closed(_grown(lined, line) & inked, line), line))
    if not blocks or not _holds_words(blocks[0], line / 2):
        return []
    if view.name not in LOCAL_VIEWS:
        return [TextRegion(np.any(blocks, axis=0), [cut_inputs(scan, view)])]

    # Patches of a small block would be half bare paper, so it is cut out like a gloss.
    small = [block for block in blocks if block.sum() < SMALL_BLOCK * blocks[0].sum()]
    islands = [_grown(block, line / 2) for block in small if _holds_words(block, line)]
    main = np.any([*blocks[: len(blocks) - len(small)], *islands[MOST_APART:]], axis=0)
    rest = banded & (strokes > FEWEST_STROKES_APART) & ~_grown(np.any([main, *islands], axis=0), line)
    blots = [
        _grown(blot, line / 2) for blot in connected_parts(_closed(rest, line)) if _holds_words(blot, line)
    ]
    regions = [
        TextRegion(main, [_cover(page, text, main, view, MOST_INPUTS)]),
        *(TextRegion(island, _ways_to_cut(page, text, island, view)) for island in islands[:MOST_APART]),
        *(TextRegion(blot, _ways_to_cut(page, text, blot, view), lined=False) for blot in blots[:MOST_APART]),
    ]
    return [
        replace(region, cuts=cuts)
        for region in regions
        if (
            cuts := [Inputs(cut.pixels, cut.boxes * scan.reduction) for cut in region.cuts if len(cut.pixels)]
        )
    ]


def _strokes(page: Grey, pitch: float) -> NDArray:
    """Measure where edges run both ways, as in letters but not in rules or the edges of a leaf."""
    factor = max(1, min(int(pitch / LINE_PIXELS), min(page.shape) // 8))
    small = shrink(page, factor)
    window = (round(pitch / factor) | 1, round(0.5 * pitch / factor) | 1)
    edges = (np.abs(cv2.Sobel(small, cv2.CV_32F, x, 1 - x, scale=1 / 8)) for x in (0, 1))
    down, across = (cv2.blur(np.sqrt(np.maximum(edge - PAPER_GRAIN, 0)), window) for edge in edges)
    return np.minimum(down, across)


def _lines_of_writing(page: Grey, text: Text, view: ViewConfig, grid: list[int]) -> tuple[Mask, Mask]:
    """Mark the cells with regular lines of writing, and those with any. Lines may run across or down."""
    ways = [(page, text, grid)]
    vertical = find_text(transposed := np.ascontiguousarray(page.T), view.version)
    if vertical and vertical.pitch >= LINE_PIXELS:  # closer columns are hatching
        ways.append((transposed, vertical, grid[::-1]))
    found = []
    for pixels, lines, size in ways:
        banding = _banding(pixels, lines.pitch, lines.slope, size)
        regular = cv2.resize(lines.density, size, interpolation=cv2.INTER_LINEAR) > 0.5
        masks = (regular & (banding > LEAST_BANDING), banding > LEAST_BANDING)
        amount = banding[masks[0]].sum()
        found.append(
            (amount, masks) if pixels is page else (amount / VERTICAL_MARGIN, (masks[0].T, masks[1].T))
        )
    return max(found, key=lambda way: way[0])[1]


def _banding(page: Grey, pitch: float, slope: float, grid: list[int]) -> NDArray:
    """Measure, for each cell, the share of its strokes that lie in bands with bare paper between them.

    A woodcut has as many strokes as writing, and its hatching may repeat, but it has no such bands.
    """
    found = []
    for scale in BANDING_SCALES:
        step = min(pitch * scale, BANDING_PITCH)
        size = [max(1, round(length * step / (pitch * scale))) for length in page.shape[::-1]]
        small = cv2.resize(page, size, interpolation=cv2.INTER_AREA)
        edges = np.maximum(np.abs(cv2.Sobel(small, cv2.CV_32F, 1, 0, scale=1 / 8)) - PAPER_GRAIN / 2, 0)
        along = cv2.filter2D(edges, -1, _sloping_bar(5 * step, step / 4, slope))
        gap = max(1, round(step / 2))
        ridges = np.maximum(along - np.maximum(np.roll(along, gap, 0), np.roll(along, -gap, 0)), 0)
        window = (round(2 * step) | 1, round(3 * step) | 1)
        share = cv2.blur(ridges, window) / (cv2.blur(along, window) + 0.3)
        found.append(cv2.resize(share, grid, interpolation=cv2.INTER_AREA))
    return np.max(found, axis=0)


def _sloping_bar(length: float, thickness: float, slope: float) -> NDArray:
    """Return a kernel that averages along a line of writing."""
    across, down = round(length / 2), round(abs(slope) * length / 2 + thickness / 2)
    y, x = np.ogrid[-down : down + 1, -across : across + 1]
    bar = np.abs(y - slope * x) <= max(thickness / 2, 0.5)
    return bar.astype(np.float32) / bar.sum()


def _square(side: float) -> NDArray:
    return np.ones((round(side) | 1,) * 2, np.uint8)


def _grown(cells: Mask, reach: float) -> Mask:
    return cv2.dilate(cells.astype(np.uint8), _square(reach)) > 0


def _closed(cells: Mask, gap: float) -> Mask:
    rim = round(gap) + 1  # or a narrow margin would be closed as well
    return (
        cv2.morphologyEx(np.pad(cells, rim).astype(np.uint8), cv2.MORPH_CLOSE, _square(gap))[
            rim:-rim, rim:-rim
        ]
        > 0
    )


def _without_necks(cells: Mask, line: float) -> Mask:
    """One long descender should not join a gloss to the text above it."""
    word = np.ones((1, round(1.5 * line) | 1), np.uint8)
    return cv2.morphologyEx(cells.astype(np.uint8), cv2.MORPH_OPEN, word) > 0


def connected_parts(cells: Mask) -> list[Mask]:
    """Split a mask into its connected parts, largest first."""
    _, numbers, facts, _ = cv2.connectedComponentsWithStats(cells.astype(np.uint8))
    return [numbers == 1 + number for number in np.argsort(-facts[1:, cv2.CC_STAT_AREA], kind="stable")]


def _holds_words(cells: Mask, line: float) -> bool:
    return bool(cells.sum() >= 2 * line**2 and cells.any(axis=0).sum() >= 2.5 * line)


def _ways_to_cut(page: Grey, text: Text, cells: Mask, view: ViewConfig) -> list[Inputs]:
    """Cut a small region in three ways: alone at the main text's scale, alone at its own, and in place."""
    x, y, width, height = cv2.boundingRect(cells.astype(np.uint8))
    cell = np.divide(page.shape[::-1], cells.shape[::-1])
    left, top, right, bottom = np.multiply([[x, y], [x + width, y + height]], cell).round().astype(int).flat
    part = np.ascontiguousarray(page[top:bottom, left:right])
    own = find_text(part, view.version) if part.size else None
    sizes = (text, own) if own and view.name == "patches" else ()
    cuts = [
        _cover(part, size, cells[y : y + height, x : x + width], view, MOST_INPUTS_APART) for size in sizes
    ]
    in_place = _cover(page, text, cells, view, MOST_INPUTS_APART)
    return [*(Inputs(cut.pixels, cut.boxes + np.tile([left, top], 2)) for cut in cuts), in_place]


def _cover(page: Grey, text: Text, cells: Mask, view: ViewConfig, most: int) -> Inputs:
    if view.name == "patches":
        centres = _centres(cells, page.shape, view.size * patch_step(text, view), most)
        return Inputs(*patches_at(page, text, view, centres, view.size))
    span = round(view.size / view.scale)
    corners = np.maximum(_centres(cells, page.shape, span, most) - span / 2, 0).astype(int)
    crops = [cut_inputs(Scan(page[y : y + span, x : x + span]), replace(view, inputs=1)) for x, y in corners]
    return Inputs(
        np.concatenate([crop.pixels for crop in crops]),
        np.concatenate(
            [crop.boxes + np.tile(corner, 2) for crop, corner in zip(crops, corners, strict=True)]
        ),
    )


def _centres(cells: Mask, shape: tuple[int, ...], span: float, most: int) -> NDArray:
    """Place overlapping squares, one in the middle of the writing in each tile of a grid."""
    size = np.array(shape[::-1])
    cell = size / cells.shape[::-1]
    places = (np.argwhere(cells)[:, ::-1] + 0.5) * cell
    tile = span / 2
    while True:
        columns, rows = ((places - places.min(axis=0)) // tile).astype(int).T
        _, tiles, counts = np.unique(
            rows * (columns.max() + 1) + columns, return_inverse=True, return_counts=True
        )
        full = counts >= 0.3 * counts.max()
        if full.sum() <= most:
            break
        tile *= 1.1
    centres = np.stack([np.bincount(tiles, along) / counts for along in places.T], axis=1)[full]
    centres = _inwards(centres / cell, cells, span / cell) * cell
    reach = np.minimum(span, size) / 2
    return np.clip(centres, reach, size - reach)


def _inwards(centres: NDArray, cells: Mask, span: NDArray) -> NDArray:
    """Move centres to the middle of the writing around them, as a model has seen few half-bare patches."""
    rows, columns = np.indices(cells.shape) + 0.5
    window = [int(length) | 1 for length in span]
    writing, *moments = (
        cv2.blur(cells * weights, window, borderType=cv2.BORDER_CONSTANT) for weights in (1.0, columns, rows)
    )
    middles = np.stack(moments, axis=2) / np.maximum(writing, 1e-6)[..., None]
    for _ in range(INWARD_MOVES):
        at = tuple(centres.astype(int).T[::-1])
        centres = np.where(writing[at][:, None] > 1e-6, middles[at], centres)
    return centres
