"""The script at each place on a page."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paleotype.explain.logits import run_all
from paleotype.explain.writing import Passage, find_passages, parts_of
from paleotype.inference.evidence import PLAIN_MARGIN
from paleotype.inference.model_file import EMBEDDING, Head
from paleotype.inference.predictor import Model
from paleotype.io.scan import Scan
from paleotype.views.inputs import Inputs

NO_TEXT, DOUBTFUL, UNFAMILIAR = -1, -2, -3
# In widths of an input: how far it has a say in the script, and in what is familiar. The limit of the
# familiar was set on the mean of several inputs, so that takes more neighbours.
REACH, FAMILIARITY_REACH = 0.3, 0.6
SMALLEST_REGION = 0.4  # of an input's area: within other text, the map cannot resolve less


@dataclass(frozen=True)
class PageMap:
    cells: NDArray  # a grid over the page: the number of a class, or one of the three above
    nearest: NDArray  # the best class of each cell, even of those that are given none
    inputs: Inputs  # all that were read for it

    def shares(self) -> dict[int, float]:
        """Of the text: the classes, largest first, and then the rest."""
        values, counts = np.unique(self.cells[self.cells != NO_TEXT], return_counts=True)
        order = np.lexsort((-counts, values < 0))
        return {int(values[index]): float(counts[index] / counts.sum()) for index in order}


@dataclass(frozen=True)
class _Reading:
    passage: Passage
    inputs: Inputs
    scores: NDArray  # (rows, columns, classes)
    distances: NDArray  # (rows, columns): from the nearest training pages
    input_area: float  # in cells

    @property
    def mean_distance(self) -> float:
        return float(self.distances[self.passage.cells].mean())


def map_page(model: Model, scan: Scan, head: Head) -> PageMap | None:
    """None if no text is found."""
    readings = [
        min(
            (_read(model, scan, head, passage, cut) for cut in passage.cuts),
            key=lambda each: each.mean_distance,
        )
        for passage in find_passages(scan, model.info.view)
    ]
    farthest = model.info.calibration.farthest or np.inf
    # What has no lines and is unfamiliar is most often a picture, a stamp or the leaf's edge.
    readings = [each for each in readings if each.passage.lined or each.mean_distance <= farthest]
    if not readings:
        return None
    first = readings[0]
    main = int(np.bincount(first.scores[first.passage.cells].argmax(axis=1)).argmax())
    plain = _plain_lead(model, head)
    # Neighbouring scripts take turns by chance, so another must lead plainly; by less if it does elsewhere.
    leads = [(each.scores - each.scores[..., [main]])[each.passage.cells].max(axis=0) for each in readings]
    margins = np.where(np.max(leads, axis=0) >= plain, plain / 2, plain)
    cells = nearest = np.full(first.passage.cells.shape, NO_TEXT)
    for reading in reversed(readings):
        cells = np.where(reading.passage.cells, _decide(reading, main, margins, farthest), cells)
        nearest = np.where(reading.passage.cells, reading.scores.argmax(axis=2), nearest)
    inputs = [reading.inputs for reading in readings]
    return PageMap(
        cells,
        nearest,
        Inputs(np.concatenate([each.pixels for each in inputs]), np.vstack([each.boxes for each in inputs])),
    )


def _plain_lead(model: Model, head: Head) -> float:
    """Label smoothing teaches a network never to lead by much, unless its head is fitted again."""
    schedule = model.info.config["schedule"]
    if schedule["ridge"] or not schedule["label_smoothing"]:
        return PLAIN_MARGIN
    taught = np.log1p(len(head.classes) * (1 / schedule["label_smoothing"] - 1))
    return min(PLAIN_MARGIN, 2 / 3 * float(taught))


def _decide(reading: _Reading, main: int, margins: NDArray, farthest: float) -> NDArray:
    text = reading.passage.cells
    best = np.where(reading.distances > farthest, UNFAMILIAR, reading.scores.argmax(axis=2))
    cells = np.full(text.shape, main)
    for value in set(np.unique(best[text]).tolist()) - {main}:
        for region in parts_of(text & (best == value)):
            if region.sum() < min(SMALLEST_REGION * reading.input_area, text.sum() / 4):
                cells[region] = UNFAMILIAR if (best[text] == UNFAMILIAR).mean() > 0.5 else main
            elif value == UNFAMILIAR:
                cells[region] = value
            else:
                lead = reading.scores[region, value] - reading.scores[region, main]
                cells[region] = value if lead.max() >= margins[value] else DOUBTFUL
    return cells


def _read(model: Model, scan: Scan, head: Head, passage: Passage, inputs: Inputs) -> _Reading:
    outputs = run_all(model, inputs.pixels)
    cell = np.divide(scan.pixels.shape, passage.cells.shape)[::-1] * scan.reduction
    corners, ends = np.hsplit(inputs.boxes / np.tile(cell, 2), 2)
    centres, sides = (corners + ends) / 2, ends - corners
    across, down = (
        _say((np.arange(length) + 0.5 - centres[:, [axis]]) / (REACH * sides[:, [axis]]))
        for axis, length in enumerate(passage.cells.shape[::-1])
    )

    def spread(values: NDArray) -> NDArray:
        """From a value for each input to one for each cell."""
        return (down.T * values) @ across / total

    total = down.T @ across
    neighbours = _say((centres[:, None] - centres) / (FAMILIARITY_REACH * sides)).prod(axis=2)
    around = neighbours @ outputs[EMBEDDING] / neighbours.sum(axis=1, keepdims=True)
    return _Reading(
        passage,
        inputs,
        scores=np.stack([spread(scores) for scores in outputs[head.name].T], axis=2),
        distances=spread(_distances(model, around.astype(np.float32))),
        input_area=float(sides[0].prod()),
    )


def _say(distances: NDArray) -> NDArray:
    return np.exp(-np.minimum(distances**2 / 2, 100))  # never quite nothing, so that every cell has a score


def _distances(model: Model, embeddings: NDArray) -> NDArray:
    if not model.landmarks:
        return np.zeros(len(embeddings))
    return np.array([model.landmarks.distance(embedding) for embedding in embeddings])
