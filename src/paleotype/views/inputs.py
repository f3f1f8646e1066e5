"""Views turn one scan into a model's fixed-size inputs. Training and prediction both come here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ViewConfig
from paleotype.io.scan import Grey, Scan
from paleotype.views.glyph import cut_glyph
from paleotype.views.lpq import cut_texture
from paleotype.views.page import cut_crops, cut_page
from paleotype.views.patches import cut_patches
from paleotype.views.text import has_writing

SHARP_ENOUGH = 0.85  # pixels of the scan to a pixel of a patch


@dataclass(frozen=True)
class Inputs:
    """What a model is shown of one page. A blank page gives none."""

    pixels: NDArray  # (inputs, side, side) of grey; for `texture`, (inputs, features)
    boxes: NDArray  # (inputs, 4): left, top, right and bottom, in the file's pixels
    is_line: bool = False  # the image is one cut-out line

    def first(self, count: int) -> "Inputs":
        """Return only the first so many."""
        return replace(self, pixels=self.pixels[:count], boxes=self.boxes[:count])


@dataclass(frozen=True)
class View:
    """How to cut a scan into inputs and their boxes."""

    cut: Callable[[Grey, ViewConfig, int, int], tuple[NDArray, NDArray]]

    long_side: int | None  # the least that a scan may be reduced to while decoding


def cut_inputs(scan: Scan, view: ViewConfig, *, training: bool = False) -> Inputs:
    """Cut a page into a model's inputs. For training there are more of them, with a margin for zooming."""
    count, side = (view.training_inputs, training_side(view)) if training else (view.inputs, view.size)
    if view.version > 1 and view.name != "glyph" and not has_writing(scan.pixels):
        return Inputs(np.empty((0, side, side), np.uint8), np.empty((0, 4)))
    pixels, boxes = VIEWS[view.name].cut(scan.pixels, view, count, side)
    enlarged = len(boxes) and boxes[0, 2] - boxes[0, 0] < SHARP_ENOUGH * side
    if (view.name == "patches" or view.isolate) and enlarged and scan.finer:
        # Letters too small for the reduced scan, as on a large spread. Once is enough for any of them.
        return cut_inputs(replace(scan.finer(), finer=None), view, training=training)
    # A patch is several lines high, so one that is twice as high as the image holds a single line.
    is_line = view.name == "patches" and len(boxes) > 0 and boxes[0, 3] - boxes[0, 1] > 2 * len(scan.pixels)
    return Inputs(pixels, boxes * scan.reduction, bool(is_line))


def training_side(view: ViewConfig) -> int:
    """Return the side of a cached input, with its margin for zooming."""
    return view.size + 2 * round(view.size * view.margin / 2)


VIEWS = {
    "patches": View(cut_patches, long_side=1200),
    "page": View(cut_page, long_side=1400),
    "crops": View(cut_crops, long_side=None),
    "glyph": View(cut_glyph, long_side=256),
    "texture": View(cut_texture, long_side=1200),
}
