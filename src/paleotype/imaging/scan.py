"""A decoded page."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]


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
