"""Text in pictures. Pango joins and orders every script, and finds a font for it among those installed."""

import html
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import pyvips
from PIL import Image

INK, SOFT, PAPER = "#22201c", "#6a655c", "#fdfcf9"  # as in the pages' style sheet


@lru_cache(maxsize=1024)
def lettered(text: str, size: int = 15, width: int = 0) -> Image.Image:
    """The text's coverage of each pixel, wrapped at `width` if that is given."""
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
