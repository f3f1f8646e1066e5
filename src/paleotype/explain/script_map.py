"""The script at each place on a page, from overlapping inputs that cover all its text."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paleotype.explain.logits import best_classes, leads_over, run_in_batches
from paleotype.explain.text_regions import Mask, TextRegion, connected_parts, find_text_regions
from paleotype.heads import Head
from paleotype.inference.evidence import PLAIN_MARGIN
from paleotype.inference.model_file import EMBEDDING
from paleotype.inference.predictor import Model
from paleotype.io.scan import Scan
from paleotype.views.inputs import Inputs

NO_TEXT, DOUBTFUL, UNFAMILIAR = -1, -2, -3
# In widths of an input: how far its logits count, and its embedding. The limit for
# out-of-distribution was set on the mean of several inputs, so that takes more neighbours.
REACH, FAMILIARITY_REACH = 0.3, 0.6
SMALLEST_REGION = 0.4  # of an input's area: within other text, the map cannot resolve less


@dataclass(frozen=True)
class ScriptMap:
    """A grid over a page, with the class of each cell."""

    cells: NDArray  # the number of a class, or NO_TEXT, DOUBTFUL or UNFAMILIAR
    nearest: NDArray  # the best class of each cell, even of those that are given none
    inputs: Inputs  # all that were read for it

    def shares(self) -> dict[int, float]:
        """Return each value's share of the text: the classes, largest first, and then the rest."""
        values, counts = np.unique(self.cells[self.cells != NO_TEXT], return_counts=True)
        order = np.lexsort((-counts, values < 0))
        return {int(values[index]): float(counts[index] / counts.sum()) for index in order}


@dataclass(frozen=True)
class _Reading:
    """What the model makes of one region. The arrays have a row for each of its cells."""

    region: TextRegion
    inputs: Inputs
    logits: NDArray
    distances: NDArray  # from the nearest training pages
    input_area: float  # in cells

    def on_grid(self, values: NDArray, elsewhere: float = NO_TEXT) -> NDArray:
        grid = np.full(self.region.cells.shape, elsewhere, values.dtype)
        grid[self.region.cells] = values
        return grid


def map_scripts(model: Model, scan: Scan, head: Head) -> ScriptMap | None:
    """Map the classes of a head over a page. Returns None if no text is found."""
    readings = [
        min((_read(model, scan, head, region, cut) for cut in region.cuts), key=lambda r: r.distances.mean())
        for region in find_text_regions(scan, model.info.view)
    ]
    farthest = model.info.calibration.farthest_for(is_line=False) or np.inf
    # What has no lines and is unfamiliar is most often a picture, a stamp or the leaf's edge.
    readings = [each for each in readings if each.region.lined or each.distances.mean() <= farthest]
    best = [best_classes(model, head, each.logits) for each in readings]
    is_writing = np.array([model.taxonomy.is_writing(name) for name in head.classes])
    votes = (np.bincount(classes, minlength=len(is_writing)) * is_writing for classes in best)
    main = next((int(counts.argmax()) for counts in votes if counts.any()), None)
    if main is None:
        return None
    plain = _plain_margin(model, head)
    # Neighbouring scripts take turns by chance, so another must lead plainly; by less if it does elsewhere.
    leads = [leads_over(model, head, each.logits, main) for each in readings]
    margins = np.where(np.vstack(leads).max(axis=0) >= plain, plain / 2, plain)
    cells = nearest = np.full(readings[0].region.cells.shape, NO_TEXT)
    for reading, classes, lead in reversed(list(zip(readings, best, leads, strict=True))):
        values = np.where(
            is_writing[classes], np.where(reading.distances > farthest, UNFAMILIAR, classes), NO_TEXT
        )
        is_plain = lead[np.arange(len(classes)), classes] >= margins[classes]
        decided = _decide(reading, reading.on_grid(values), reading.on_grid(is_plain, False), main)
        cells = np.where(reading.region.cells, decided, cells)
        nearest = np.where(reading.region.cells, reading.on_grid(classes), nearest)
    if (cells == NO_TEXT).all():
        return None
    inputs = [reading.inputs for reading in readings]
    pixels, boxes = (
        np.concatenate([each.pixels for each in inputs]),
        np.vstack([each.boxes for each in inputs]),
    )
    return ScriptMap(cells, nearest, Inputs(pixels, boxes))


def _plain_margin(model: Model, head: Head) -> float:
    """Return the lead that counts as plain. Label smoothing teaches a network never to lead by much."""
    # Read as plain data, since checking a config takes a library that prediction goes without.
    schedule = model.info.config.get("schedule", {})
    is_probe = model.info.config.get("probe") or schedule.get("ridge")  # the latter in format 1
    if is_probe or not schedule.get("label_smoothing"):
        return PLAIN_MARGIN
    taught = np.log1p(len(head.classes) * (1 / schedule["label_smoothing"] - 1))
    return min(PLAIN_MARGIN, 2 / 3 * float(taught))


def _decide(reading: _Reading, values: NDArray, is_plain: Mask, main: int) -> NDArray:
    """Give a region the main class, but for parts that are large enough and plainly something else."""
    text = reading.region.cells
    commonest = next((value for value in (UNFAMILIAR, NO_TEXT) if (values[text] == value).mean() > 0.5), main)
    cells = np.full(text.shape, main)
    for value in set(np.unique(values[text]).tolist()) - {main}:
        for part in connected_parts(text & (values == value)):
            if part.sum() < min(SMALLEST_REGION * reading.input_area, text.sum() / 4):
                cells[part] = commonest
            else:
                cells[part] = value if value < 0 or is_plain[part].any() else DOUBTFUL
    return cells


def _read(model: Model, scan: Scan, head: Head, region: TextRegion, inputs: Inputs) -> _Reading:
    outputs = run_in_batches(model, inputs.pixels)
    cell = np.divide(scan.pixels.shape, region.cells.shape)[::-1] * scan.reduction
    corners, ends = np.hsplit(inputs.boxes / np.tile(cell, 2), 2)
    centres, sides = (corners + ends) / 2, ends - corners
    across, down = (
        _gaussian((np.arange(length) + 0.5 - centres[:, [axis]]) / (REACH * sides[:, [axis]]))
        for axis, length in enumerate(region.cells.shape[::-1])
    )
    total = (down.T @ across)[region.cells]

    def interpolated(values: NDArray) -> NDArray:
        """From a value for each input to one for each cell."""
        return ((down.T * values) @ across)[region.cells] / total

    neighbours = _gaussian((centres[:, None] - centres) / (FAMILIARITY_REACH * sides)).prod(axis=2)
    around = (neighbours @ outputs[EMBEDDING] / neighbours.sum(axis=1, keepdims=True)).astype(np.float32)
    distances = [model.references.distance(embedding) if model.references else 0.0 for embedding in around]
    logits = np.stack([interpolated(column) for column in outputs[head.name].T], axis=1)
    return _Reading(region, inputs, logits, interpolated(np.array(distances)), float(sides[0].prod()))


def _gaussian(distances: NDArray) -> NDArray:
    return np.exp(-np.minimum(distances**2 / 2, 100))  # never quite nothing, so that every cell has logits
