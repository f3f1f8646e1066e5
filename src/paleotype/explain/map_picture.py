"""A page with its map drawn on it. Each script has a colour and a letter; what has no script is hatched."""

from string import ascii_uppercase

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageColor, ImageDraw

from paleotype.explain.logits import best_classes
from paleotype.explain.panel_picture import BADGE, badge
from paleotype.explain.panels import PAPER, InapplicableError, LegendEntry, Panel, Tile, TileRow
from paleotype.explain.script_map import DOUBTFUL, NO_TEXT, UNFAMILIAR, ScriptMap
from paleotype.explain.subject import Subject
from paleotype.explain.text_regions import LOCAL_VIEWS, Mask, connected_parts
from paleotype.io.scan import Scan
from paleotype.views.text import find_text

LONG_SIDE = 1200
# Okabe and Ito's colours, which colour-blind readers can tell apart. The main script has the quietest.
COLOURS = ("#56b4e9", "#e69f00", "#cc79a7", "#009e73", "#f0e442", "#d55e00", "#0072b2")
GREY = "#8c8c8c"
MAIN_TINT, TINT = 0.3, 0.6
FRAME, POINTER = "#8a4fff", "#ff2a00"
NUMBER, GUTTER = 22, 56  # the side of a frame's number, and the width of the margin that holds them


def legend(script_map: ScriptMap, classes: list[str]) -> list[LegendEntry]:
    """Give each class on the map a letter and a colour, and name what has no class."""
    nameless = {DOUBTFUL: ("?", "no clear answer"), UNFAMILIAR: ("×", "unlike the training pages")}
    entries = []
    for rank, (value, share) in enumerate(script_map.shares().items()):
        if value in nameless:
            sign, name = nameless[value]
            votes = np.bincount(script_map.nearest[script_map.cells == value])
            leaning = f" (nearest: {classes[votes.argmax()]})" if votes.max() > 0.6 * votes.sum() else ""
            entries.append(LegendEntry(value, sign, GREY, name + leaning, share))
        else:
            sign = ascii_uppercase[rank % 26] + "′" * (rank // 26)
            entries.append(LegendEntry(value, sign, COLOURS[rank % len(COLOURS)], classes[value], share))
    return entries


def draw_map(scan: Scan, script_map: ScriptMap, entries: list[LegendEntry]) -> Image.Image:
    """Draw the page with each region tinted, outlined and lettered."""
    scale = LONG_SIDE / max(scan.pixels.shape)
    size = [max(1, round(length * scale)) for length in scan.pixels.shape[::-1]]
    page = cv2.resize(scan.pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    text = cv2.resize((script_map.cells >= 0).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0
    page = _lightened(page, text)
    picture = Image.fromarray(page).convert("RGB")
    for entry in entries:
        region = _smooth(script_map.cells == entry.value, size)
        picture = _tinted(picture, region, entry, MAIN_TINT if entry is entries[0] else TINT)
    paper = cv2.blur(page, (BADGE, BADGE))
    for entry in entries:
        for rank, part in enumerate(connected_parts(script_map.cells == entry.value)):
            if not rank or part.sum() * (LONG_SIDE / max(part.shape)) ** 2 > BADGE**2:
                picture.paste(badge(entry.sign, entry.colour), _badge_corner(part, script_map, paper))
    return picture


def _with_frames(picture: Image.Image, subject: Subject) -> Image.Image:
    """Frame the inputs, and mark the place that was pointed at. The lines pass under the ink."""
    scan, size = subject.page.scan, np.array(picture.size)
    scale = max(size) / max(scan.pixels.shape) / scan.reduction

    def placed(boxes: NDArray) -> list:
        return (boxes * scale).clip(0, np.tile(size, 2) - 1).round().astype(int).tolist()

    frames = placed(subject.page.inputs.boxes)
    height = max(picture.height, NUMBER + 2)
    # Frames that lie side by side get their leaders at different heights.
    leaders = [(right, top + (bottom - top) * left // picture.width) for left, top, right, bottom in frames]
    corners = _number_corners([level for _, level in leaders], picture.width, height)
    sheet = Image.new("RGB", (max(corners)[0] + NUMBER + 6, height), PAPER)
    sheet.paste(picture)
    marks = Image.new("RGB", sheet.size, "white")
    pen = ImageDraw.Draw(marks)
    for number, (x, y) in enumerate(corners, start=1):
        frame, (right, level) = frames[number - 1], leaders[number - 1]
        pen.rectangle(frame, outline=FRAME, width=2)
        pen.point([(dot, level) for dot in range(right, picture.width, 3)], FRAME)
        pen.line([(picture.width, level), (x, y + NUMBER // 2)], FRAME)
        sheet.paste(badge(str(number), PAPER, NUMBER), (x, y))
    if subject.at or subject.patch:
        pen.rectangle(placed(subject.focus.box), outline=POINTER, width=5)
    if subject.at:
        x, y = (size * subject.at / 100).tolist()
        pen.ellipse((x - 12, y - 12, x + 12, y + 12), outline=POINTER, width=5)
        pen.line([(x - 26, y), (x + 26, y)], POINTER, 3)
        pen.line([(x, y - 26), (x, y + 26)], POINTER, 3)
    return ImageChops.darker(sheet, marks)


def _number_corners(levels: list[int], left: int, height: int) -> list[tuple[int, int]]:
    """Give each frame's number the free place in the margin that is nearest to its leader."""
    rows, step = height // (NUMBER + 2), NUMBER + 2
    free = [
        (left + GUTTER * (1 + n // rows) - step - 4, step * (n % rows)) for n in range(len(levels) + rows)
    ]
    corners = []
    for level in levels:
        corners.append(min(free, key=lambda place: (place[0], abs(place[1] + NUMBER / 2 - level))))
        free.remove(corners[-1])
    return corners


def _lightened(page: NDArray, text: Mask) -> NDArray:
    """Make the paper white, so that a colour looks the same on any scan, a negative too."""
    found = find_text(page)
    page = 255 - page if found and found.light_ink else page
    ink, paper = np.percentile((page[text] if text.any() else page.ravel())[::7], [1, 85])
    levels = np.interp(np.arange(256), [0, ink + 0.1, paper + 0.2, 255.3], [0, 40, 248, 255])
    return cv2.LUT(page, levels.astype(np.uint8))


def _smooth(cells: Mask, size: list[int]) -> NDArray:
    soft = cv2.GaussianBlur(cells.astype(np.uint8) * np.uint8(255), (0, 0), 0.8)
    return (cv2.resize(soft, size, interpolation=cv2.INTER_LINEAR) > 127).astype(np.uint8)


def _tinted(picture: Image.Image, region: NDArray, entry: LegendEntry, strength: float) -> Image.Image:
    colour = np.array(ImageColor.getrgb(entry.colour))
    pixels = np.array(picture)
    if entry.value < 0:
        rows, columns = np.ogrid[: len(region), : region.shape[1]]
        hatching = (rows + columns) % 9 < 2
        if entry.value == UNFAMILIAR:
            hatching |= (rows - columns) % 9 < 2
        region_tinted, strength = region & hatching, TINT
    else:
        region_tinted = region
    # Multiplied, like a highlighter, so that the ink stays legible.
    tinted = cv2.transform(pixels, np.diag(1 - strength * (1 - colour / 255)))
    cv2.copyTo(tinted, region_tinted, pixels)
    outlines, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    lines = np.full_like(pixels, 255)
    cv2.drawContours(lines, outlines, -1, (0.8 * colour).tolist(), 1 if entry.value < 0 else 2, cv2.LINE_AA)
    return Image.fromarray(np.minimum(pixels, lines))


def _badge_corner(part: Mask, script_map: ScriptMap, paper: NDArray) -> tuple[int, int]:
    """Choose the barest place that touches the part, and if possible no other text."""
    size = paper.shape[::-1]
    reach = np.ones((round(BADGE * part.shape[1] / size[0]) | 1,) * 2, np.uint8)
    others = (script_map.cells != NO_TEXT) & ~part
    near, near_others = (cv2.dilate(cells.astype(np.uint8), reach) > 0 for cells in (part, others))
    bareness = cv2.resize(paper, part.shape[::-1], interpolation=cv2.INTER_AREA) // 8 + 64.0 * ~near_others
    row, column = divmod(int(np.where(near, bareness, -1).argmax()), part.shape[1])
    corner = (np.array([column, row]) + 0.5) * size / part.shape[::-1] - BADGE / 2
    left, top = np.clip(corner, 0, np.maximum(np.subtract(size, BADGE), 0)).astype(int).tolist()
    return left, top


def map_panels(subject: Subject) -> list[Panel]:
    """Make the map of the page, and a panel of the inputs that gave the answer."""
    page, view = subject.page, subject.model.info.view.name
    if view == "glyph":
        raise InapplicableError("a glyph model reads one character, not a page. Try --show occlusion")
    if subject.script_map is None:
        raise InapplicableError(f"no lines of text were found in {page.name}. Try --show occlusion")
    local = view in LOCAL_VIEWS
    entries = legend(subject.script_map, subject.head.classes)
    picture = draw_map(page.scan, subject.script_map, entries)
    if local:
        picture = _with_frames(picture, subject)
    caption = "The text that was found is outlined. " + (
        f"It was read in {len(subject.script_map.inputs.pixels)} overlapping {subject.nouns}, and each part"
        " has the letter of its class. The violet squares, numbered in the margin, gave the page's answer."
        if local
        else "This model reads a page as a whole, so it gives one answer for all of it."
    )
    if local and (subject.at or subject.patch):
        cross = " The red cross is the place that was asked about." if subject.at else ""
        caption += f"{cross} The red square is {subject.focus.name}, which is looked into below."
    panels = [Panel("map", "The script at each place", caption, picture=picture, legend=entries)]
    if local:
        answers = best_classes(subject.model, subject.head, subject.outputs[subject.head.name])
        tiles = [
            Tile(pixels, f"{number}: {subject.head.classes[answer]}")
            for number, (pixels, answer) in enumerate(zip(page.inputs.pixels, answers, strict=True), start=1)
        ]
        caption = "The numbered squares of the map as the model saw them, each with its own best guess."
        panels.append(Panel("inputs", f"The {subject.nouns} that were read", caption, [TileRow(tiles)]))
    return panels
