"""A panel is one part of an explanation: a section of its page, and a PNG file."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from paleotype.errors import PaleotypeError

INK, SOFT, PAPER = "#22201c", "#6a655c", "#fdfcf9"  # as in the pages' style sheet
SMALL, MEDIUM, LARGE = 96, 136, 288  # sides at which tiles are shown


class InapplicableError(PaleotypeError):
    """A part that cannot be made for this model or this page. The other parts can go on."""


@dataclass(frozen=True)
class Tile:
    """One small picture and its caption."""

    pixels: NDArray  # a square, grey or RGB
    caption: str = ""


@dataclass(frozen=True)
class TileRow:
    """Tiles that belong together."""

    tiles: Sequence[Tile]
    heading: str = ""


@dataclass(frozen=True)
class LegendEntry:
    """What a colour and a sign on a map stand for, and its share of the text."""

    value: int  # in the map's cells
    sign: str
    colour: str
    name: str
    share: float

    @property
    def amount(self) -> str:
        """The share, in words."""
        return f"{self.share:.0%}" if self.share >= 0.005 else "<1%"


@dataclass(frozen=True)
class Panel:
    """A title and a caption, with rows of tiles or a map."""

    name: str  # of its file, so never a user's text
    title: str
    caption: str
    rows: Sequence[TileRow] = ()
    side: int = MEDIUM
    picture: Image.Image | None = None  # a map, in place of rows
    legend: Sequence[LegendEntry] = ()


def resized(pixels: NDArray, side: int) -> NDArray:
    """Scale a picture to a square."""
    how = cv2.INTER_AREA if side < len(pixels) else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (side, side), interpolation=how))
