"""From what the network made of a page's inputs to the page's answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paleotype.inference.model_file import Calibration
from paleotype.inference.prediction import Prediction

# An input is plainly in one script and not another when it favours it by this many nats.
PLAIN_MARGIN = 3.0
FEWEST_INPUTS = 2  # plainly in each script of a mixed page


@dataclass(frozen=True)
class Evidence:
    """Holds all that calibration is fitted on, so a page can be judged again without the network."""

    scores: NDArray  # (inputs, classes): raw
    distance: float  # from the nearest training pages
    orientation: str = "upright"  # of the inputs that were scored
    turned: int = 0  # degrees anticlockwise that the page was turned before reading

    @cached_property
    def second_script(self) -> tuple[int, NDArray[np.bool_]] | None:
        """The lesser class of a mixed page, and the inputs that are plainly in it."""
        ordered = np.sort(self.scores, axis=1)
        winners = np.where(ordered[:, -1] - ordered[:, -2] >= PLAIN_MARGIN, self.scores.argmax(axis=1), -1)
        votes = np.bincount(winners[winners >= 0], minlength=self.scores.shape[1])
        first, *others = np.argsort(-self.scores.mean(axis=0)).tolist()
        second = max(others, key=lambda other: votes[other])
        return (second, winners == second) if min(votes[first], votes[second]) >= FEWEST_INPUTS else None

    @cached_property
    def pooled(self) -> NDArray:
        """A mixed page is not a doubtful page: its second script has no say in its first."""
        return (self.scores[~self.second_script[1]] if self.second_script else self.scores).mean(axis=0)


def softmax(scores: NDArray) -> NDArray:
    powers = np.exp(scores.astype(float) - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def judge(evidence: Evidence | None, classes: list[str], calibration: Calibration) -> Prediction:
    if evidence is None:
        return Prediction("blank", message="no writing was found")
    best = int(evidence.pooled.argmax())
    probabilities = softmax(evidence.pooled / calibration.temperatures.get(classes[best], 1.0))
    confidence = float(probabilities[best])
    remarks = [f"read after a turn of {evidence.turned}° anticlockwise"] if evidence.turned else []
    strange = strangeness(evidence, calibration)
    if strange:
        remarks.append(strange)
    elif calibration.threshold is None:
        remarks.append("this model has no confidence that is known to be safe")
    safe = calibration.threshold is not None and confidence >= calibration.threshold
    second = evidence.second_script
    return Prediction(
        status="unfamiliar" if strange else "ok" if safe else "uncertain",
        label=classes[best],
        confidence=confidence,
        probabilities=dict(zip(classes, probabilities.tolist(), strict=True)),
        message="; ".join(remarks),
        second_label=classes[second[0]] if second else None,
        second_share=float(second[1].mean()) if second else None,
    )


def strangeness(evidence: Evidence, calibration: Calibration) -> str:
    """Why the page is unfamiliar; empty if it is not."""
    if calibration.farthest is not None and evidence.distance > calibration.farthest:
        return "unlike the pages that the model was trained on"
    if evidence.orientation == "mirrored":
        return "the writing looks mirrored"
    return "" if evidence.orientation == "upright" else "no way up looks like known writing"
