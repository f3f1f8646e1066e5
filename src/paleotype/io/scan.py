"""A decoded page, what its header says of it, and the limits on its size.

The limits are above what archives hold, and are checked before any pixel is decoded.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paleotype.errors import UnreadableImageError

Grey = NDArray[np.uint8]
MAX_PIXELS = 1_000_000_000
MAX_PAGES = 20_000


@dataclass(frozen=True)
class Scan:
    """A decoded page: grey, upright, with square pixels, and perhaps reduced."""

    pixels: Grey  # upright, as a viewer shows the file
    reduction: float = 1.0  # pixels of the file for each pixel here, along the side where they are finer
    finer: Callable[[], "Scan"] | None = None  # decodes it again with half the reduction

    def changed(self, change: Callable[["Scan"], Grey]) -> "Scan":
        """Apply a change, such as a turn or a cut, to the page and to its finer decodings."""
        finer = self.finer
        return Scan(change(self), self.reduction, (lambda: finer().changed(change)) if finer else None)

    def regions(self, boxes: NDArray) -> list[Grey]:
        """Cut out boxes, given as left, top, right and bottom in the page's pixels before reduction."""
        here = (boxes / self.reduction).astype(int).clip(min=0)
        return [self.pixels[top : bottom + 1, left : right + 1] for left, top, right, bottom in here]

    def turned(self, quarters: int) -> "Scan":
        """Turn the page anticlockwise by quarter turns."""
        return self.changed(lambda scan: np.ascontiguousarray(np.rot90(scan.pixels, quarters)))


@dataclass(frozen=True, slots=True)
class ImageFacts:
    """What a page's header says of it."""

    width: int  # in the file's own pixels, once it is upright
    height: int
    mode: str  # by Pillow's names: "1", "L", "RGB", "I;16", ...
    format: str
    orientation: int = 1  # the EXIF or TIFF tag that makes the stored pixels upright
    pixel_aspect: float = 1.0  # the height of an upright pixel over its width


def check_size(width: int, height: int) -> None:
    """Refuse a page with no pixels or too many."""
    if width < 1 or height < 1:
        raise UnreadableImageError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(
            f"{width:,} × {height:,} pixels is over the limit of {MAX_PIXELS:,} pixels; reduce the scan"
        )


def check_pages(count: int) -> None:
    """Refuse a file with too many pages."""
    if count > MAX_PAGES:
        raise UnreadableImageError(f"the file is over the limit of {MAX_PAGES:,} pages; split it")
