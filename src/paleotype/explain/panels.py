"""A panel is one part of an explanation: a section of its page, and a PNG file."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from paleotype.errors import PaleotypeError

SMALL, MEDIUM, LARGE = 96, 136, 288  # sides at which tiles are shown


class InapplicableError(PaleotypeError):
    """A part that cannot be made for this model or this page. The other parts can go on."""


@dataclass(frozen=True)
class Tile:
    pixels: NDArray  # a square, grey or RGB
    caption: str = ""


@dataclass(frozen=True)
class TileRow:
    tiles: Sequence[Tile]
    heading: str = ""


@dataclass(frozen=True)
class Key:
    """An entry in the legend of a map."""

    value: int  # in the map's cells
    sign: str
    colour: str
    name: str
    share: float

    @property
    def amount(self) -> str:
        return f"{self.share:.0%}" if self.share >= 0.005 else "<1%"


@dataclass(frozen=True)
class Panel:
    name: str  # of its file, so never a user's text
    title: str
    caption: str
    rows: Sequence[TileRow] = ()
    side: int = MEDIUM
    picture: Image.Image | None = None  # a map, in place of rows
    keys: Sequence[Key] = ()


def resized(pixels: NDArray, side: int) -> NDArray:
    how = cv2.INTER_AREA if side < len(pixels) else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (side, side), interpolation=how))
