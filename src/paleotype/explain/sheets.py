"""A panel as one picture, with its title, captions and legend."""

import math

from PIL import Image, ImageDraw

from paleotype.explain.lettering import INK, PAPER, SOFT, lettered
from paleotype.explain.map_picture import BADGE, badge
from paleotype.explain.panels import Panel, TileRow, resized

MARGIN, GAP = 24, 10
NARROWEST, WIDEST = 640, 1200
LEGEND = 300  # its width
RULE = "#ddd7cb"


def draw_sheet(panel: Panel, source: str) -> Image.Image:
    """`source` names the page and the model, so that the picture can travel alone."""
    parts = (
        [_map_with_legend(panel, panel.picture)]
        if panel.picture
        else [_row(row, panel.side) for row in panel.rows]
    )
    width = max(NARROWEST, *(part.width for part in parts))
    parts = [
        _text(panel.title, 22, width),
        _text(panel.caption, 14, width),
        *parts,
        _text(source, 12, width, SOFT),
    ]
    sheet = _stacked(parts, 2 * GAP)
    framed = Image.new("RGB", (sheet.width + 2 * MARGIN, sheet.height + 2 * MARGIN), PAPER)
    framed.paste(sheet, (MARGIN, MARGIN))
    return framed


def _text(text: str, size: int, width: int, colour: str = INK) -> Image.Image:
    coverage = lettered(text, size, width)
    picture = Image.new("RGB", coverage.size, PAPER)
    picture.paste(colour, mask=coverage)
    return picture


def _stacked(parts: list[Image.Image], gap: int) -> Image.Image:
    height = sum(part.height + gap for part in parts) - gap
    stack, top = Image.new("RGB", (max(part.width for part in parts), height), PAPER), 0
    for part in parts:
        stack.paste(part, (0, top))
        top += part.height + gap
    return stack


def _abreast(parts: list[Image.Image], gap: int) -> Image.Image:
    turned = [part.transpose(Image.Transpose.TRANSPOSE) for part in parts]
    return _stacked(turned, gap).transpose(Image.Transpose.TRANSPOSE)


def _row(row: TileRow, side: int) -> Image.Image:
    cells = []
    for tile in row.tiles:
        picture = Image.fromarray(resized(tile.pixels, side)).convert("RGB")
        ImageDraw.Draw(picture).rectangle((0, 0, side - 1, side - 1), outline=RULE)
        cells.append(_stacked([picture, _text(tile.caption, 12, side, SOFT)], 4))
    columns = math.ceil(len(cells) / math.ceil(len(cells) / (WIDEST // (side + GAP))))  # lines of even length
    lines = [_abreast(cells[start : start + columns], GAP) for start in range(0, len(cells), columns)]
    return _stacked([_text(row.heading, 15, WIDEST), *lines] if row.heading else lines, GAP)


def _map_with_legend(panel: Panel, picture: Image.Image) -> Image.Image:
    entries = [
        _abreast([badge(key.sign, key.colour), _text(f"{key.amount}  {key.name}", 17, LEGEND - BADGE)], GAP)
        for key in panel.keys
    ]
    return _abreast([picture, _stacked(entries, GAP)], MARGIN)
