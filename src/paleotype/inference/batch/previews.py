"""What a person needs to check an answer, taken from the decoding that gave the answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paleotype.inference.evidence import Evidence, judge
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.pictures import fitted, jpeg
from paleotype.io.scan import Grey, Scan
from paleotype.views.inputs import Inputs

PAGE_SIDE = 480
INPUT_SIDE = 224
MOST_INPUTS = 12
MOST_CLASSES = 9  # one for each digit key


@dataclass(frozen=True, slots=True)
class Preview:
    facts: dict[str, Any]
    page: bytes = b""  # a JPEG
    inputs: bytes = b""  # a JPEG of them all, side by side

    @classmethod
    def without_pictures(cls, prediction: Prediction, digest: str) -> "Preview":
        likeliest = sorted(prediction.probabilities.items(), key=lambda pair: -pair[1])[:MOST_CLASSES]
        return cls(
            {
                "digest": digest,
                "status": prediction.status,
                "label": prediction.label,
                "confidence": round(prediction.confidence or 0, 4),
                "message": _remarks(prediction),
                "chances": [(name, round(probability, 3)) for name, probability in likeliest],
                "inputs": [],
            }
        )


def classify_with_preview(model: Model, scan: Scan, digest: str) -> tuple[Prediction, Preview]:
    prediction, evidence, inputs = model.inspect(scan)
    upright = scan.turned(evidence.turned // 90) if evidence else scan
    small = fitted(upright.pixels, PAGE_SIDE)
    facts = Preview.without_pictures(prediction, digest).facts | {"size": small.shape[::-1]}
    if evidence is None:
        return prediction, Preview(facts, jpeg(small))
    strip = np.hstack([fitted(pixels, INPUT_SIDE) for pixels in _pictures(inputs, upright)[:MOST_INPUTS]])
    facts["inputs"] = _input_answers(model, evidence, inputs, upright)
    return prediction, Preview(facts, jpeg(small), jpeg(strip))


def _pictures(inputs: Inputs, scan: Scan) -> list[Grey]:
    """Squares of one size. A classical model reads no pixels, so it gets the places that it measured."""
    if inputs.pixels.ndim == 3:
        return list(inputs.pixels)
    places = scan.regions(inputs.boxes)
    side = min(min(place.shape) for place in places)
    return [place[:side, :side] for place in places]


def _input_answers(model: Model, evidence: Evidence, inputs: Inputs, scan: Scan) -> list[list[float]]:
    """For each input alone: its class's number and probability, and its box in per cent of the page."""
    size = np.array(scan.pixels.shape[::-1]) * scan.reduction
    answers = []
    for scores, box in zip(evidence.scores[:MOST_INPUTS], inputs.boxes, strict=False):
        alone = judge(
            replace(evidence, scores=scores[None], others={}), model.classes, model.info.calibration
        )
        place = 100 * np.hstack([box[:2] / size, (box[2:] - box[:2]) / size])
        answers.append([int(scores.argmax()), round(alone.confidence or 0, 2), *place.round(1).tolist()])
    return answers


def _remarks(prediction: Prediction) -> str:
    second = (
        prediction.second_label
        and f"{prediction.second_share:.0%} of the text is in {prediction.second_label}"
    )
    return "; ".join(filter(None, [second, prediction.message]))
