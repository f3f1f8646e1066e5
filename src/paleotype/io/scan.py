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
    pixels: Grey  # upright, as a viewer shows the file
    reduction: float = 1.0  # pixels of the file for each pixel here, along one side
    finer: Callable[[], "Scan"] | None = None  # decodes it again with half the reduction

    def changed(self, change: Callable[["Scan"], Grey]) -> "Scan":
        """Turned or cut, in a way that its finer decoding follows."""
        finer = self.finer
        return Scan(change(self), self.reduction, (lambda: finer().changed(change)) if finer else None)

    def regions(self, boxes: NDArray) -> list[Grey]:
        """`boxes` are left, top, right and bottom, in the file's pixels."""
        here = (boxes / self.reduction).astype(int).clip(min=0)
        return [self.pixels[top : bottom + 1, left : right + 1] for left, top, right, bottom in here]

    def turned(self, quarters: int) -> "Scan":
        return self.changed(lambda scan: np.ascontiguousarray(np.rot90(scan.pixels, quarters)))


@dataclass(frozen=True, slots=True)
class ImageFacts:
    width: int  # upright, as a viewer shows the file
    height: int
    mode: str  # by Pillow's names: "1", "L", "RGB", "I;16", ...
    format: str


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise UnreadableImageError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(
            f"{width:,} × {height:,} pixels is over the limit of {MAX_PIXELS:,} pixels; reduce the scan"
        )


def check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise UnreadableImageError(f"the file is over the limit of {MAX_PAGES:,} pages; split it")
