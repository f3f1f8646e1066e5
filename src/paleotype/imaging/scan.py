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
