"""A panel as one picture, with its title, captions and legend."""

import html
import math
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageColor, ImageDraw

from paleotype.explain.panels import INK, PAPER, SOFT, Panel, TileRow, resized

BADGE = 26  # its side
MARGIN, GAP = 24, 10
NARROWEST, WIDEST = 640, 1200
LEGEND = 300  # its width
RULE = "#ddd7cb"


def draw_panel(panel: Panel, source: str) -> Image.Image:
    """Draw a panel. `source` names the page and the model, so that the picture can travel alone."""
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


def badge(sign: str, colour: str, side: int = BADGE) -> Image.Image:
    """Draw a sign on a coloured square."""
    coverage = text_mask(sign, round(0.65 * side))
    coverage = coverage.crop(coverage.getbbox())
    square = Image.new("RGB", (max(side, coverage.width + 4), side), colour)
    ImageDraw.Draw(square).rectangle((0, 0, square.width - 1, side - 1), outline=INK)
    dark = ImageColor.getcolor(colour, "L") < 100  # type: ignore[operator]
    at = ((square.width - coverage.width) // 2, (side - coverage.height) // 2)
    square.paste("white" if dark else "black", at, coverage)
    return square


@lru_cache(maxsize=1024)
def text_mask(text: str, size: int = 15, width: int = 0) -> Image.Image:
    """Draw text as a mask, wrapped at `width` if that is given.

    Pango joins and orders every script, and finds a font for it among those installed.
    """
    import pyvips

    legible = text.encode(errors="backslashreplace").decode()  # a file's name need not be valid text
    legible = "".join(letter if letter >= " " or letter == "\n" else " " for letter in legible)
    if not legible.strip():
        return Image.new("L", (1, 1))
    try:
        drawn = pyvips.Image.text(
            html.escape(legible), font=f"DejaVu Sans {size}", fontfile=_font(), width=width, wrap="word-char"
        )
    except pyvips.Error:  # nothing but invisible characters
        return Image.new("L", (1, 1))
    # libvips crops to the ink. With the top put back, texts that stand side by side share a baseline.
    coverage = Image.new("L", (drawn.width, max(drawn.yoffset, 0) + drawn.height))
    coverage.paste(Image.fromarray(drawn.numpy()), (0, max(drawn.yoffset, 0)))
    return coverage


@lru_cache
def _font() -> str:
    """A machine may have no fonts at all. matplotlib brings one, and is too slow to import for its path."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return str(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")


def _text(text: str, size: int, width: int, colour: str = INK) -> Image.Image:
    coverage = text_mask(text, size, width)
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


def _side_by_side(parts: list[Image.Image], gap: int) -> Image.Image:
    turned = [part.transpose(Image.Transpose.TRANSPOSE) for part in parts]
    return _stacked(turned, gap).transpose(Image.Transpose.TRANSPOSE)


def _row(row: TileRow, side: int) -> Image.Image:
    cells = []
    for tile in row.tiles:
        picture = Image.fromarray(resized(tile.pixels, side)).convert("RGB")
        ImageDraw.Draw(picture).rectangle((0, 0, side - 1, side - 1), outline=RULE)
        cells.append(_stacked([picture, _text(tile.caption, 12, side, SOFT)], 4))
    columns = math.ceil(len(cells) / math.ceil(len(cells) / (WIDEST // (side + GAP))))  # lines of even length
    lines = [_side_by_side(cells[start : start + columns], GAP) for start in range(0, len(cells), columns)]
    return _stacked([_text(row.heading, 15, WIDEST), *lines] if row.heading else lines, GAP)


def _map_with_legend(panel: Panel, picture: Image.Image) -> Image.Image:
    entries = [
        _side_by_side(
            [badge(entry.sign, entry.colour), _text(f"{entry.amount}  {entry.name}", 17, LEGEND - BADGE)], GAP
        )
        for entry in panel.legend
    ]
    return _side_by_side([picture, _stacked(entries, GAP)], MARGIN)
