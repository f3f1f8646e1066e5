"""From what the network made of a page's inputs to the page's answer."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import HeadKind
from paleotype.inference.model_file import LABEL, Calibration, Head
from paleotype.inference.prediction import HeadPrediction, Prediction

# An input is plainly in one script and not another when it favours it by this many nats.
PLAIN_MARGIN = 3.0
SETTLED_MARGIN = 1.0  # by which each of the first inputs must favour one class
FEWEST_INPUTS = 2  # plainly in each script of a mixed page
FEWEST_FOR_SPREAD = 6
SPREAD_FACTORS = (0.7, 2.0)  # inputs that overlap agree without proving more
LEAST_SHARE = 0.1  # that a weighted model reports as a second script


@dataclass(frozen=True)
class Evidence:
    """Holds all that calibration is fitted on, so a page can be judged again without the network."""

    scores: NDArray  # (inputs, classes): raw
    distance: float  # from the nearest training pages
    orientation: str = "upright"  # of the inputs that were scored
    turned: int = 0  # degrees anticlockwise that the page was turned before reading
    uprightness: float = 1.0  # the probability that they are upright
    embedding: NDArray | None = None  # the mean over the inputs
    weighted: bool = False  # each input then has a share in the page, not a say in its one class
    others: dict[Head, NDArray] = field(default_factory=dict)  # the raw scores of the heads beside the label

    @cached_property
    def second_script(self) -> tuple[int, NDArray[np.bool_]] | None:
        """The lesser class of a mixed page, and the inputs that are plainly in it."""
        if len(self.scores) < 2 * FEWEST_INPUTS:
            return None
        winners = np.where(_leads(self.scores) >= PLAIN_MARGIN, self.scores.argmax(axis=1), -1)
        votes = np.bincount(winners[winners >= 0], minlength=self.scores.shape[1])
        first, *others = np.argsort(-self.scores.mean(axis=0)).tolist()
        second = max(others, key=lambda other: votes[other])
        return (second, winners == second) if min(votes[first], votes[second]) >= FEWEST_INPUTS else None

    @cached_property
    def main_scores(self) -> NDArray:
        """A mixed page is not a doubtful page: its second script has no say in its first."""
        return self.scores[~self.second_script[1]] if self.second_script else self.scores

    @cached_property
    def pooled(self) -> NDArray:
        return self.main_scores.mean(axis=0)

    @cached_property
    def spread(self) -> float | None:
        """How far the inputs disagree, where there are enough to tell."""
        enough = len(self.main_scores) >= FEWEST_FOR_SPREAD
        return float(self.main_scores.std(axis=0, ddof=1).mean()) if enough else None

    def tempered(self, usual_spread: float | None) -> NDArray:
        """A page whose inputs disagree more than is usual earns less confidence."""
        if self.spread is None or not usual_spread:
            return self.pooled
        return self.pooled / np.clip(self.spread / usual_spread, *SPREAD_FACTORS)


def is_settled(scores: NDArray) -> bool:
    """Whether further inputs would only repeat what these say."""
    return len(set(scores.argmax(axis=1))) == 1 and _leads(scores).min() >= SETTLED_MARGIN


def _leads(scores: NDArray) -> NDArray:
    """Of each input's best class over its second."""
    ordered = np.sort(scores, axis=1)
    return ordered[:, -1] - ordered[:, -2]


def softmax(scores: NDArray) -> NDArray:
    powers = np.exp(scores.astype(float) - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def head_probabilities(kind: HeadKind, scores: NDArray, temperature: float) -> NDArray:
    """A page's, from the raw scores of its inputs."""
    if kind == "weighted":
        return softmax(scores / temperature).mean(axis=0)
    pooled = scores.mean(axis=0) / temperature
    return softmax(pooled) if kind == "single" else (1 + np.tanh(pooled.astype(float) / 2)) / 2


def judge(evidence: Evidence | None, classes: list[str], calibration: Calibration) -> Prediction:
    if evidence is None:
        return Prediction("blank", safe_label="blank", message="no writing was found")
    probabilities, second = _label_probabilities(evidence, classes, calibration)
    best = int(probabilities.argmax())
    confidence = float(probabilities[best])
    remarks = [f"read after a turn of {evidence.turned}° anticlockwise"] if evidence.turned else []
    strange = strangeness(evidence, calibration)
    if strange:
        remarks.append(strange)
    elif calibration.threshold is None:
        remarks.append("this model has no confidence that is known to be safe")
    safe = calibration.threshold is not None and confidence >= calibration.threshold
    return Prediction(
        status="unfamiliar" if strange else "ok" if safe else "uncertain",
        label=classes[best],
        confidence=confidence,
        safe_label=classes[best] if safe and not strange else None,
        probabilities=dict(zip(classes, probabilities.tolist(), strict=True)),
        message="; ".join(remarks),
        second_label=classes[second[0]] if second else None,
        second_share=second[1] if second else None,
        heads={head.name: _answer(head, scores, calibration) for head, scores in evidence.others.items()},
    )


def _label_probabilities(
    evidence: Evidence, classes: list[str], calibration: Calibration
) -> tuple[NDArray, tuple[int, float] | None]:
    """With the second script and its share, if there is one."""
    if evidence.weighted:
        shares = head_probabilities(
            "weighted", evidence.scores, calibration.head_temperatures.get(LABEL, 1.0)
        )
        lesser = int(np.argsort(-shares, kind="stable")[1])
        return shares, (lesser, float(shares[lesser])) if shares[lesser] >= LEAST_SHARE else None
    temperature = calibration.temperatures.get(classes[int(evidence.pooled.argmax())], 1.0)
    scores, second = evidence.tempered(calibration.usual_spread) / temperature, evidence.second_script
    return softmax(scores), second and (second[0], float(second[1].mean()))


def _answer(head: Head, scores: NDArray, calibration: Calibration) -> HeadPrediction:
    chances = head_probabilities(head.kind, scores, calibration.head_temperatures.get(head.name, 1.0))
    named = dict(zip(head.classes, chances.tolist(), strict=True))
    if head.kind == "multi":
        present = tuple(name for name in named if named[name] > 0.5)
        return HeadPrediction(head.kind, present, float(np.maximum(chances, 1 - chances).min()), named)
    return HeadPrediction(head.kind, (head.classes[int(chances.argmax())],), float(chances.max()), named)


def strangeness(evidence: Evidence, calibration: Calibration) -> str:
    """Why the page is unfamiliar; empty if it is not."""
    if calibration.farthest is not None and evidence.distance > calibration.farthest:
        return "unlike the pages that the model was trained on"
    if evidence.orientation == "mirrored":
        return "the writing looks mirrored"
    return "" if evidence.orientation == "upright" else "no way up looks like known writing"
