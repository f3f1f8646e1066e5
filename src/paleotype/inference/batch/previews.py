"""The pictures and facts that a person needs to check an answer, made while the page is decoded."""

from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.inference.evidence import Evidence
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.pictures import fitted, jpeg
from paleotype.io.scan import Grey, Scan
from paleotype.views.inputs import Inputs
from paleotype.views.text import Text, find_text

VERSION = 2  # goes up whenever previews change, so that a report's older ones are made again
THUMBNAIL_SIDE = 240
INPUT_SIDE = 224
MOST_INPUTS = 12
MOST_CLASSES = 5
# In pixels from one line to the next.
READING_PITCH, LEAST_READING_PITCH, EXCERPT_PITCH = 48, 24, 30
READING_SIDES = (1200, 3000)  # the least that a page is reduced to, and the most that is kept
EXCERPT_SIZE = (400, 200)


@dataclass(frozen=True, slots=True)
class Preview:
    """What the review page knows of one page. Its pictures are JPEGs, by name.

    `page` is a thumbnail, `scan` the page at reading size, `excerpt` a few words at one size of letter,
    and `inputs` the model's inputs side by side.
    """

    facts: dict[str, Any]
    pictures: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def without_pictures(cls, prediction: Prediction, digest: str) -> "Preview":
        """Describe an answer. `digest` is the SHA-256 of the page's file."""
        likeliest = sorted(prediction.probabilities.items(), key=lambda pair: -pair[1])[:MOST_CLASSES]
        second = prediction.second_label and (prediction.second_label, round(prediction.second_share or 0, 2))
        return cls(
            {
                "digest": digest,
                "status": prediction.status,
                "label": prediction.label,
                "safeLabel": prediction.safe_label,
                "second": second,
                "confidence": round(prediction.confidence or 0, 4),
                "message": prediction.message,
                "chances": [(name, round(probability, 3)) for name, probability in likeliest],
                "inputs": [],
            }
        )


def classify_with_preview(model: Model, scan: Scan, digest: str) -> tuple[Prediction, Preview]:
    """Classify a page and picture it the way up that its file has, even if the model turned it."""
    prediction, evidence, inputs = model.inspect(scan)
    quarters = evidence.turned // 90 if evidence else 0
    as_read = scan.turned(quarters)
    text = find_text(as_read.pixels, model.info.view.version) if evidence else None
    page, pitch = _at_reading_size(scan, text)
    facts = Preview.without_pictures(prediction, digest).facts | {"size": page.shape[::-1]}
    pictures = {"page": fitted(page, THUMBNAIL_SIDE), "scan": page}
    if evidence and prediction.label:
        boxes = inputs.boxes[:MOST_INPUTS] / np.tile(as_read.pixels.shape[::-1], 2) / scan.reduction
        best = int(evidence.logits[:MOST_INPUTS, model.classes.index(prediction.label)].argmax())
        lines = _whole_lines(text, boxes[best], as_read.pixels.shape) if text else boxes[best]
        lines = _turned_back(lines, quarters)
        boxes = np.array([_turned_back(box, quarters) for box in boxes])
        facts["lines"] = _in_per_cent(lines)
        facts["turned"] = bool(quarters)
        facts["inputs"] = [
            [*answer, *_in_per_cent(box)]
            for answer, box in zip(_input_answers(model, evidence), boxes, strict=False)
        ]
        pictures["excerpt"] = _excerpt(page, lines, pitch)
        pictures["inputs"] = np.hstack([fitted(each, INPUT_SIDE) for each in _squares(inputs, as_read)])
    return prediction, Preview(facts, {name: jpeg(pixels) for name, pixels in pictures.items()})


def excerpt_of(model: Model, scan: Scan) -> bytes | None:
    """Return a JPEG of a few words of the page, or None if it has no writing."""
    return classify_with_preview(model, scan, "")[1].pictures.get("excerpt")


def _at_reading_size(scan: Scan, text: Text | None) -> tuple[Grey, float]:
    """Return the page, large enough to make out its letters, and its pixels from line to line."""
    least, most = READING_SIDES
    lines_a_side = max(scan.pixels.shape) / text.pitch if text else 1
    if text and text.pitch < LEAST_READING_PITCH and scan.finer:
        scan = scan.finer()
    page = fitted(scan.pixels, round(np.clip(lines_a_side * READING_PITCH, least, most)))
    return page, max(page.shape) / lines_a_side


def _whole_lines(text: Text, box: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Widen a box to both margins of its column. Boxes are in shares of the page."""
    rows, strips = text.density.shape
    top, bottom = (box[1::2].clip(0, 1) * (rows - 1)).astype(int)
    bare = np.flatnonzero(text.density[top : bottom + 1].mean(axis=0) < 0.15)
    middle, margin = (box[0] + box[2]) / 2 * strips, text.pitch / shape[1]
    left = (bare[bare < middle].max(initial=-1) + 1) / strips - margin
    right = bare[bare >= middle].min(initial=strips) / strips + margin
    return np.array([min(left, box[0]), box[1], max(right, box[2]), box[3]]).clip(0, 1)


def _turned_back(box: NDArray, quarters: int) -> NDArray:
    left, top, right, bottom = box
    return _turned_back(np.array([1 - bottom, left, 1 - top, right]), quarters - 1) if quarters else box


def _in_per_cent(box: NDArray) -> list[float]:
    """Return the left, top, width and height."""
    return (100.0 * np.hstack([box[:2], box[2:] - box[:2]])).round(1).tolist()


def _excerpt(page: Grey, box: NDArray, pitch: float) -> Grey:
    size = np.array(page.shape[::-1])
    span = np.clip(np.multiply(EXCERPT_SIZE, pitch / EXCERPT_PITCH), 1, size)
    left, top = np.clip((box[:2] + box[2:]) / 2 * size - span / 2, 0, size - span).astype(int)
    part = page[top : top + int(span[1]), left : left + int(span[0])]
    shown = np.maximum(span * EXCERPT_PITCH / pitch, 1).round().astype(int).tolist()
    how = cv2.INTER_AREA if pitch > EXCERPT_PITCH else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(part, shown, interpolation=how), np.uint8)


def _squares(inputs: Inputs, scan: Scan) -> list[Grey]:
    """Return the inputs. A classical model reads no pixels, so it gets the places that it measured."""
    if inputs.pixels.ndim == 3:
        return list(inputs.pixels[:MOST_INPUTS])
    places = scan.regions(inputs.boxes[:MOST_INPUTS])
    side = min(min(place.shape) for place in places)
    return [place[:side, :side] for place in places]


def _input_answers(model: Model, evidence: Evidence) -> list[tuple[int, float]]:
    """Return the number and the probability of the class that each input would get alone."""
    answers = []
    for logits in evidence.logits[:MOST_INPUTS]:
        alone = model.judge(replace(evidence, logits=logits[None], others={}, second_script=None))
        best = model.classes.index(alone.label) if alone.label else int(logits.argmax())
        answers.append((best, round(alone.confidence or 0, 2)))
    return answers
