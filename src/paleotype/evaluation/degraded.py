"""Fixed degraded copies of pages, which show how a model holds up on worse scans than its collection has.

They imitate how such scans come about, and share no code with the training augmenter, so that a model
cannot score well by having learned the augmenter's habits. A page always gets the same copies.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from paleotype.console import progress
from paleotype.data.collection import Item
from paleotype.errors import UnreadableImageError
from paleotype.evaluation.metrics import Outcome
from paleotype.files import value_digest
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import read_scan
from paleotype.io.scan import Grey, Scan
from paleotype.parallel import Executor

VERSION = 1  # goes up whenever the copies change, as scores on them then cannot be compared
WORKING_SIDE = 1500  # a larger page is damaged at this size, so its resolution does not protect it
MOST_COPIES = 500  # with more pages than this allows, each page gets fewer kinds, down to one


def microfilm(page: Grey, random: Generator) -> Grey:
    """Imitate a worn film: soft focus, uneven exposure, hard contrast, grain and scratches."""
    exposed = cv2.GaussianBlur(page, (0, 0), 1.0) * _uneven_light(page, random, 0.2)
    ink, paper = np.percentile(exposed[::4, ::4], [2, 70]).tolist()
    developed = 125 + 100 * np.tanh(3.0 * (exposed - (0.45 * ink + 0.55 * paper)) / max(paper - ink, 20))
    grain = cv2.GaussianBlur(random.standard_normal(page.shape, np.float32), (0, 0), 0.7)
    developed[:, random.random(page.shape[1]) < 0.004] -= 70
    return _grey(developed + 35 * grain)


def bilevel(page: Grey, random: Generator) -> Grey:
    """Imitate a copier or fax: each pixel black or white, against the brightness around it."""
    sensed = _grey(page + 4 * random.standard_normal(page.shape, np.float32))
    return np.asarray(cv2.adaptiveThreshold(sensed, 255, cv2.ADAPTIVE_THRESH_MEAN_C, 0, 51, 14), np.uint8)


def low_resolution(page: Grey, random: Generator) -> Grey:
    """Imitate a preview from a library's website, at half the size."""
    return _as_jpeg(_scaled(page, 0.5), 75)


def hard_jpeg(page: Grey, random: Generator) -> Grey:
    """Compress the page until its blocks show."""
    return _as_jpeg(page, 8)


def photograph(page: Grey, random: Generator) -> Grey:
    """Imitate a phone in a reading room: askew, unevenly lit, a little shaken, noisy and compressed."""
    height, width = page.shape
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    seen = corners + (random.uniform(-0.04, 0.04, (4, 2)) * (width, height)).astype(np.float32)
    askew = cv2.warpPerspective(
        page, cv2.getPerspectiveTransform(corners, seen), (width, height), borderMode=cv2.BORDER_REPLICATE
    )
    shake = np.eye(3, dtype=np.float32)[:: random.choice([1, -1])] / 3
    lit = cv2.filter2D(askew, -1, shake) * _uneven_light(page, random, 0.45)
    return _as_jpeg(_grey(lit + 5 * random.standard_normal(page.shape, np.float32)), 70)


DEGRADATIONS: dict[str, Callable[[Grey, Generator], Grey]] = {
    "microfilm": microfilm,
    "bilevel": bilevel,
    "low_resolution": low_resolution,
    "hard_jpeg": hard_jpeg,
    "photograph": photograph,
}


def degrade(page: Grey, kind: str, key: str) -> Grey:
    """Return the copy of this kind for the page with this key."""
    random = np.random.default_rng(int(value_digest([kind, key]), 16))
    scale = min(1.0, WORKING_SIDE / max(page.shape))
    # Enlarged again, as the `crops` view goes by the scan's own scale.
    return _scaled(DEGRADATIONS[kind](_scaled(page, scale), random), 1 / scale)


def degraded_outcomes(
    model: Model, items: Sequence[Item], executor: Executor = Executor()
) -> dict[str, list[Outcome]]:
    """Classify degraded copies of the pages, and return the outcomes of each kind of copy.

    Up to 100 pages get every kind. More pages take the kinds in turn, so the work stays bounded.
    """
    kinds = list(DEGRADATIONS)
    each = min(len(kinds), max(1, MOST_COPIES // max(1, len(items))))
    ordered = sorted(items, key=lambda item: (item.group, item.key))
    tasks = [
        (item, [kinds[(number * each + turn) % len(kinds)] for turn in range(each)])
        for number, item in enumerate(ordered)
    ]
    outcomes: dict[str, list[Outcome]] = {}
    answers = executor.map(partial(_classify_copies, model), tasks)
    for copies in progress(answers, "scoring degraded copies", len(tasks)):
        for kind, outcome in copies.items():
            outcomes.setdefault(kind, []).append(outcome)
    return outcomes


def _classify_copies(model: Model, task: tuple[Item, list[str]]) -> dict[str, Outcome]:
    item, kinds = task
    try:
        scan = read_scan(item.ref, model.long_side and WORKING_SIDE)
    except UnreadableImageError as error:
        return dict.fromkeys(kinds, Outcome(item, Prediction("unreadable", message=str(error))))
    answers = {kind: model.classify_scan(Scan(degrade(scan.pixels, kind, item.key))) for kind in kinds}
    return {kind: Outcome(item, replace(answers[kind], path=item.ref.name, page=item.page)) for kind in kinds}


def _uneven_light(page: Grey, random: Generator, depth: float) -> NDArray:
    """Return a smooth field of factors between 1 - `depth` and 1."""
    coarse = 1 - depth * random.random((3, 3), np.float32)
    return cv2.resize(coarse, page.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _scaled(page: Grey, scale: float) -> Grey:
    size = [max(1, round(side * scale)) for side in page.shape[::-1]]
    method = cv2.INTER_AREA if scale <= 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(page, size, interpolation=method), np.uint8)


def _as_jpeg(page: Grey, quality: int) -> Grey:
    content = cv2.imencode(".jpg", page, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_GRAYSCALE), np.uint8)


def _grey(levels: NDArray) -> Grey:
    return np.clip(levels, 0, 255).astype(np.uint8)
