"""A page with its map drawn on it. Each script has a colour and a letter; what has no script is hatched."""

from string import ascii_uppercase

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw

from paleotype.explain.lettering import INK, lettered
from paleotype.explain.page_map import DOUBTFUL, UNFAMILIAR, PageMap
from paleotype.explain.panels import InapplicableError, Key, Panel, Tile, TileRow
from paleotype.explain.subject import Subject
from paleotype.explain.writing import LOCAL_VIEWS, Mask, parts_of
from paleotype.io.scan import Scan
from paleotype.views.text import find_text

LONG_SIDE = 1200
# Okabe and Ito's colours, which colour-blind readers can tell apart. The main script has the quietest.
COLOURS = ("#56b4e9", "#e69f00", "#cc79a7", "#009e73", "#f0e442", "#d55e00", "#0072b2")
GREY = "#8c8c8c"
MAIN_TINT, TINT = 0.3, 0.6
BADGE = 26


def legend(page_map: PageMap, classes: list[str]) -> list[Key]:
    nameless = {DOUBTFUL: ("?", "no clear answer"), UNFAMILIAR: ("×", "unlike the training pages")}
    keys = []
    for rank, (value, share) in enumerate(page_map.shares().items()):
        if value in nameless:
            sign, name = nameless[value]
            votes = np.bincount(page_map.nearest[page_map.cells == value])
            leaning = f" (nearest: {classes[votes.argmax()]})" if votes.max() > 0.6 * votes.sum() else ""
            keys.append(Key(value, sign, GREY, name + leaning, share))
        else:
            sign = ascii_uppercase[rank % 26] + "′" * (rank // 26)
            keys.append(Key(value, sign, COLOURS[rank % len(COLOURS)], classes[value], share))
    return keys


def draw_map(scan: Scan, page_map: PageMap, keys: list[Key], boxes: NDArray) -> Image.Image:
    """`boxes`, in the file's pixels, are numbered."""
    scale = LONG_SIDE / max(scan.pixels.shape)
    size = [max(1, round(length * scale)) for length in scan.pixels.shape[::-1]]
    page = cv2.resize(scan.pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    text = cv2.resize((page_map.cells >= 0).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0
    picture = Image.fromarray(_lightened(page, text)).convert("RGB")
    regions = {key: _smooth(page_map.cells == key.value, size) for key in keys}
    for key, region in regions.items():
        picture = _tinted(picture, region, key, MAIN_TINT if key is keys[0] else TINT)

    pen = ImageDraw.Draw(picture)
    corners = (boxes * scale / scan.reduction).clip(0, np.tile(size, 2) - 1).round().astype(int).tolist()
    for left, top, right, bottom in corners:
        # Edged with white, or it would be lost among the strokes.
        pen.rectangle((left - 2, top - 2, right + 2, bottom + 2), outline="white", width=7)
        pen.rectangle((left, top, right, bottom), outline=INK, width=3)
    for number, (left, top, _, _) in enumerate(corners, start=1):
        picture.paste(badge(str(number), INK, 22), (left, top))
    for key in keys:
        for rank, part in enumerate(parts_of(page_map.cells == key.value)):
            if not rank or part.sum() * (LONG_SIDE / max(part.shape)) ** 2 > BADGE**2:
                picture.paste(badge(key.sign, key.colour), _badge_corner(part, size))
    return picture


def badge(sign: str, colour: str, side: int = BADGE) -> Image.Image:
    coverage = lettered(sign, round(0.65 * side))
    coverage = coverage.crop(coverage.getbbox())
    square = Image.new("RGB", (max(side, coverage.width + 4), side), colour)
    ImageDraw.Draw(square).rectangle((0, 0, square.width - 1, side - 1), outline=INK)
    dark = ImageColor.getcolor(colour, "L") < 100  # type: ignore[operator]
    at = ((square.width - coverage.width) // 2, (side - coverage.height) // 2)
    square.paste("white" if dark else "black", at, coverage)
    return square


def _lightened(page: NDArray, text: Mask) -> NDArray:
    """White paper, so that a colour looks the same on any scan, a negative too."""
    found = find_text(page)
    page = 255 - page if found and found.light_ink else page
    ink, paper = np.percentile((page[text] if text.any() else page.ravel())[::7], [1, 85])
    levels = np.interp(np.arange(256), [0, ink + 0.1, paper + 0.2, 255.3], [0, 40, 248, 255])
    return cv2.LUT(page, levels.astype(np.uint8))


def _smooth(cells: Mask, size: list[int]) -> NDArray:
    soft = cv2.GaussianBlur(cells.astype(np.uint8) * np.uint8(255), (0, 0), 0.8)
    return (cv2.resize(soft, size, interpolation=cv2.INTER_LINEAR) > 127).astype(np.uint8)


def _tinted(picture: Image.Image, region: NDArray, key: Key, strength: float) -> Image.Image:
    colour = np.array(ImageColor.getrgb(key.colour))
    pixels = np.array(picture)
    if key.value < 0:
        rows, columns = np.ogrid[: len(region), : region.shape[1]]
        hatching = (rows + columns) % 9 < 2
        if key.value == UNFAMILIAR:
            hatching |= (rows - columns) % 9 < 2
        region_tinted, strength = region & hatching, TINT
    else:
        region_tinted = region
    # Multiplied, like a highlighter, so that the ink stays legible.
    tinted = cv2.transform(pixels, np.diag(1 - strength * (1 - colour / 255)))
    cv2.copyTo(tinted, region_tinted, pixels)
    outlines, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(pixels, outlines, -1, (0.8 * colour).tolist(), 1 if key.value < 0 else 2, cv2.LINE_AA)
    return Image.fromarray(pixels)


def _badge_corner(part: Mask, size: list[int]) -> tuple[int, int]:
    """Deep inside a large part, and to the left of a thin one, which it would hide."""
    depth = cv2.distanceTransform(np.pad(part, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = divmod(int(depth.argmax()), part.shape[1])
    cell = size[0] / part.shape[1]
    x = column * cell if depth.max() * cell > 1.5 * BADGE else part[row].argmax() * cell - BADGE / 2
    corner = np.array([x, (row + 0.5) * cell]) - BADGE / 2
    left, top = np.clip(corner, 0, np.maximum(np.subtract(size, BADGE), 0)).astype(int).tolist()
    return left, top


def map_panels(subject: Subject) -> list[Panel]:
    page, view = subject.page, subject.model.info.view.name
    if view == "glyph":
        raise InapplicableError("a glyph model reads one character, not a page. Try --show occlusion")
    if subject.page_map is None:
        raise InapplicableError(f"no lines of text were found in {page.name}. Try --show occlusion")
    local = view in LOCAL_VIEWS
    keys = legend(subject.page_map, subject.head.classes)
    picture = draw_map(page.scan, subject.page_map, keys, page.inputs.boxes if local else np.empty((0, 4)))
    caption = "The text that was found is outlined. " + (
        f"It was read in {len(subject.page_map.inputs.pixels)} overlapping {subject.nouns}, and each part"
        " has the letter of its class. The numbered squares gave the page's answer."
        if local
        else "This model reads a page as a whole, so it gives one answer for all of it."
    )
    panels = [Panel("map", "The script at each place", caption, picture=picture, keys=keys)]
    if local:
        answers = subject.outputs[subject.head.name].argmax(axis=1)
        tiles = [
            Tile(pixels, f"{number}: {subject.head.classes[answer]}")
            for number, (pixels, answer) in enumerate(zip(page.inputs.pixels, answers, strict=True), start=1)
        ]
        caption = "The numbered squares of the map as the model saw them, each with its own best guess."
        panels.append(Panel("inputs", f"The {subject.nouns} that were read", caption, [TileRow(tiles)]))
    return panels
