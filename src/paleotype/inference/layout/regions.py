"""Cut each text region out of its scan and classify it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.inference.layout.document import Layout, LayoutError, Sheet
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import count_pages, read_scan
from paleotype.io.pages import PageRef
from paleotype.io.scan import Grey, Scan

SHAPE_TOLERANCE = 0.03  # between the proportions of the scan and of the page that the file describes
PAPER_SHARE = 50  # percentile of a region's pixels that is paper, whether the ink is dark or light


def annotate(layout: Layout, image: PageRef, model: Model) -> Iterator[tuple[str, Prediction]]:
    """Record each region's answer in `layout`. A region that has no script to name is left as it was."""
    sheets, pages = layout.sheets(), count_pages(image)
    if len(sheets) != pages:
        raise LayoutError(f"it describes {len(sheets)} pages, and the scan has {pages}")
    for page, sheet in enumerate(sheets, 1):
        scan = read_scan(image.at_page(page), model.long_side)
        for region in sheet.regions:
            part = scan.changed(partial(_cut, sheet, region.outline))
            if part.pixels.size:
                prediction = model.classify_scan(part)
            else:
                prediction = Prediction("blank", message="the region covers none of the scan")
            if prediction.status in ("ok", "uncertain"):
                layout.record(region, prediction)
            yield region.name, replace(prediction, page=page)


def _pixels_a_unit(sheet: Sheet, scan: Scan) -> tuple[float, float]:
    """By the page's declared size, which serves any unit, and a scan at another resolution."""
    if sheet.size is None:
        return 1 / scan.reduction, 1 / scan.reduction
    height, width = scan.pixels.shape
    across, down = width / sheet.size[0], height / sheet.size[1]
    if not math.isclose(across, down, rel_tol=SHAPE_TOLERANCE):
        raise LayoutError(
            f"it describes a page of {sheet.size[0]:g} × {sheet.size[1]:g}, and the scan has another shape"
        )
    return across, down


def _cut(sheet: Sheet, outline: NDArray[np.float64], scan: Scan) -> Grey:
    """The outline's box, with paper in place of whatever lies outside the outline. It may be empty."""
    page, outline = scan.pixels, outline * _pixels_a_unit(sheet, scan)
    if len(outline) < 3:
        return page[:0]
    corners = outline.clip(0, page.shape[::-1]).round().astype(np.int32)
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    box = page[top:bottom, left:right]
    if not box.size:
        return page[:0]
    inside = cv2.fillPoly(np.zeros(box.shape, np.uint8), [corners - (left, top)], 1).astype(bool)
    if not inside.any():
        return page[:0]
    return np.where(inside, box, np.uint8(np.percentile(box[inside], PAPER_SHARE)))
