"""A model's heads. Each kind owns its targets, its loss, how its logits are decoded, and its metrics.

The losses use only methods of tensors, so that prediction can import this without torch.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import HeadKind

if TYPE_CHECKING:
    from torch import Tensor

MIXTURE = 0.8  # of a weighted head's loss
CLOSE = 0.1  # a share that is within this of the truth counts as right

Weights = Mapping[str, float]  # by class


@dataclass(frozen=True, slots=True)
class HeadPrediction:
    """What one head says of a page."""

    kind: HeadKind
    labels: tuple[str, ...]  # the likeliest class; of a multi-label head, each that is likelier than not
    confidence: float  # of a multi-label head, in its least certain target
    probabilities: dict[str, float]

    @property
    def label(self) -> str:
        return " ".join(self.labels)

    @property
    def is_multi_label(self) -> bool:
        return HEADS[self.kind].is_multi_label


Scored = Sequence[tuple[Weights, HeadPrediction]]  # each page's targets, and what the head said


@dataclass(frozen=True)
class Head:
    """An output of a model that gives each page one class."""

    name: str  # of its output in the graph
    classes: list[str] = field(hash=False)
    # Where targets go by class: by script and class, those that it has. For scoring, never for answering.
    table: dict[str, dict[str, list[str]]] = field(default_factory=dict, hash=False)
    kind: HeadKind = field(default="single", init=False)

    is_multi_label: ClassVar[bool] = False  # its classes do not compete
    gives_shares: ClassVar[bool] = False  # each input is judged alone, and a page gets their mean

    def targets(self, cell: str, where: str) -> dict[str, float]:
        """Read a page's targets from its cell in a label table. `where` names the cell in an error."""
        return {cell: 1.0}

    def loss(self, logits: "Tensor", targets: "Tensor", smoothing: float) -> "Tensor":
        """Return the mean loss over the inputs that have a target."""
        known = targets.any(1)
        return (self._losses(logits, targets, smoothing) * known).sum() / known.sum().clamp(min=1)

    def probabilities(self, logits: NDArray, temperature: float = 1.0) -> NDArray:
        """Pool the logits of a page's inputs into the page's probabilities."""
        return softmax(logits.mean(axis=0) / temperature)

    def decode(self, logits: NDArray, temperature: float = 1.0) -> HeadPrediction:
        """Turn the logits of a page's inputs into an answer."""
        chances = self.probabilities(logits, temperature)
        named = dict(zip(self.classes, chances.tolist(), strict=True))
        return HeadPrediction(self.kind, (self.classes[int(chances.argmax())],), float(chances.max()), named)

    @staticmethod
    def metrics(pages: Scored) -> dict[str, float]:
        """Score the answers for pages that have targets."""
        from sklearn.metrics import accuracy_score, f1_score

        truth, answers = [min(targets) for targets, _ in pages], [answer.label for _, answer in pages]
        return {
            "accuracy": float(accuracy_score(truth, answers)),
            "macro_f1": float(f1_score(truth, answers, labels=sorted(set(truth)), average="macro")),
        }

    def _losses(self, logits: "Tensor", targets: "Tensor", smoothing: float) -> "Tensor":
        smoothed = targets * (1 - smoothing) + smoothing / targets.shape[1]
        return -(smoothed * logits.log_softmax(1)).sum(1)


@dataclass(frozen=True)
class WeightedHead(Head):
    """An output that gives each class its share of a page, for pages in several scripts."""

    kind: HeadKind = field(default="weighted", init=False)

    gives_shares: ClassVar[bool] = True

    def targets(self, cell: str, where: str) -> dict[str, float]:
        from paleotype.data.weights import parse_weights  # prediction reads no tables

        return parse_weights(cell, where)

    def probabilities(self, logits: NDArray, temperature: float = 1.0) -> NDArray:
        return softmax(logits / temperature).mean(axis=0)

    @staticmethod
    def metrics(pages: Scored) -> dict[str, float]:
        """A page's error is that of its worst share, whether of a script that it has or not."""
        pairs = [(truth, answer.probabilities) for truth, answer in pages]
        errors = np.array(
            [max(abs(truth.get(n, 0) - given.get(n, 0)) for n in {*truth, *given}) for truth, given in pairs]
        )
        return {
            "top_two": float(np.mean([_top_two(truth) <= _top_two(given) for truth, given in pairs])),
            "share_error": float(errors.mean()),
            "shares_close": float(np.mean(errors <= CLOSE)),
        }

    def _losses(self, logits: "Tensor", targets: "Tensor", smoothing: float) -> "Tensor":
        # An input is in one of its page's scripts, with the weights as the odds. Cross-entropy alone would
        # teach each input the page's weights; a little of it keeps the lesser script from being ignored.
        mixture = -(logits.log_softmax(1) + targets.clamp(min=1e-30).log()).logsumexp(1)
        return MIXTURE * mixture + (1 - MIXTURE) * super()._losses(logits, targets, smoothing)


@dataclass(frozen=True)
class MultiLabelHead(Head):
    """An output that says of each class whether the page has it."""

    kind: HeadKind = field(default="multi", init=False)

    is_multi_label: ClassVar[bool] = True

    def targets(self, cell: str, where: str) -> dict[str, float]:
        from paleotype.data.weights import parse_weights

        return dict.fromkeys(parse_weights(cell, where), 1.0)

    def probabilities(self, logits: NDArray, temperature: float = 1.0) -> NDArray:
        return (1 + np.tanh(logits.mean(axis=0).astype(float) / temperature / 2)) / 2  # the sigmoid

    def decode(self, logits: NDArray, temperature: float = 1.0) -> HeadPrediction:
        chances = self.probabilities(logits, temperature)
        named = dict(zip(self.classes, chances.tolist(), strict=True))
        present = tuple(name for name in named if named[name] > 0.5)
        return HeadPrediction(self.kind, present, float(np.maximum(chances, 1 - chances).min()), named)

    @staticmethod
    def metrics(pages: Scored) -> dict[str, float]:
        """The majority is that of these very pages, so no constant answer is more accurate."""
        from sklearn.metrics import f1_score

        names = sorted({name for truth, answer in pages for name in (*truth, *answer.probabilities)})
        truths = np.array([[name in truth for name in names] for truth, _ in pages])
        answers = np.array([[name in answer.labels for name in names] for _, answer in pages])
        majority = np.broadcast_to(truths.mean(axis=0) > 0.5, truths.shape)
        occurring = np.flatnonzero(truths.any(axis=0))
        scores = {}
        for prefix, given in (("", answers), ("majority_", majority)):
            scores[f"{prefix}accuracy"] = float(np.mean(given == truths))
            scores[f"{prefix}macro_f1"] = float(
                np.mean([f1_score(truths[:, n], given[:, n]) for n in occurring])
            )
        return scores

    def _losses(self, logits: "Tensor", targets: "Tensor", smoothing: float) -> "Tensor":
        smoothed = targets * (1 - smoothing) + smoothing / 2
        return (logits.logaddexp(logits.new_zeros(())) - smoothed * logits).mean(1)  # binary cross-entropy


HEADS: dict[HeadKind, type[Head]] = {"single": Head, "weighted": WeightedHead, "multi": MultiLabelHead}


def softmax(logits: NDArray) -> NDArray:
    """Turn logits into probabilities, along the last axis."""
    powers = np.exp(logits.astype(float) - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def _top_two(shares: Weights) -> set[str]:
    return {name for name, _ in Counter(shares).most_common(2)}
