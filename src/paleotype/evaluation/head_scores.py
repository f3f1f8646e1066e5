"""Scores of the heads beside the label, and of the shares of mixed pages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from paleotype.evaluation.metrics import Outcome, score
from paleotype.inference.model_file import LABEL
from paleotype.inference.prediction import HeadPrediction, Prediction

CLOSE = 0.1  # of a share
WORDS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "majority_accuracy": "always the majority: accuracy",
    "majority_macro_f1": "always the majority: macro-F1",
    "top_two": "both scripts in the top two",
    "share_error": "error of a share",
    "shares_close": f"all shares within {CLOSE}",
}

Weights = Mapping[str, float]


def head_scores(outcomes: Sequence[Outcome]) -> dict[str, dict[str, float]]:
    """By head, on the pages that have a target for it. `pages` counts those."""
    scores = {}
    if mixed := [outcome for outcome in outcomes if outcome.item.is_mixed]:
        scores[LABEL] = _shares([(o.item.weights, o.prediction.probabilities) for o in mixed])
    kinds = {name: answer.kind for outcome in outcomes for name, answer in outcome.prediction.heads.items()}
    for name, kind in kinds.items():
        none = HeadPrediction(kind, (), 0.0, {})
        known = [(o.item, o.prediction.heads.get(name, none)) for o in outcomes if name in o.item.targets]
        if not known:
            continue
        if kind == "multi":
            scores[name] = _multi([(item.targets[name], answer) for item, answer in known])
        elif kind == "weighted":
            scores[name] = _shares([(item.targets[name], answer.probabilities) for item, answer in known])
        else:
            own = score(
                [
                    Outcome(replace(item, label=min(item.targets[name])), Prediction("ok", answer.label))
                    for item, answer in known
                ]
            )
            scores[name] = {"pages": own.pages, "accuracy": own.accuracy, "macro_f1": own.macro_f1}
    return scores


def flat_head_scores(scores: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    return {f"{head}_{name}": own[name] for head, own in scores.items() for name in own if name in WORDS}


def in_words(own: Mapping[str, float]) -> str:
    def shown(name: str) -> str:
        return f"{own[name]:.3f}" if name.endswith(("f1", "error")) else f"{own[name]:.1%}"

    return ", ".join(f"{WORDS[name]} {shown(name)}" for name in own if name in WORDS)


def _shares(pages: Sequence[tuple[Weights, Weights]]) -> dict[str, float]:
    """A page's error is that of its worst share, whether of a script that it has or not."""
    errors = np.array(
        [max(abs(truth.get(n, 0) - given.get(n, 0)) for n in {*truth, *given}) for truth, given in pages]
    )
    found = [
        {name for name, _ in Counter(truth).most_common(2)}
        <= {name for name, _ in Counter(given).most_common(2)}
        for truth, given in pages
    ]
    return {
        "pages": len(pages),
        "top_two": float(np.mean(found)),
        "share_error": float(errors.mean()),
        "shares_close": float(np.mean(errors <= CLOSE)),
    }


def _multi(pages: Sequence[tuple[Weights, HeadPrediction]]) -> dict[str, float]:
    """The majority is that of these very pages, so no constant answer is more accurate."""
    names = sorted({name for truth, answer in pages for name in (*truth, *answer.probabilities)})
    truths = np.array([[name in truth for name in names] for truth, _ in pages])
    answers = np.array([[name in answer.labels for name in names] for _, answer in pages])
    majority = np.broadcast_to(truths.mean(axis=0) > 0.5, truths.shape)
    return {
        "pages": len(pages),
        "accuracy": float(np.mean(answers == truths)),
        "macro_f1": _macro_f1(truths, answers),
        "majority_accuracy": float(np.mean(majority == truths)),
        "majority_macro_f1": _macro_f1(truths, majority),
    }


def _macro_f1(truths: NDArray, answers: NDArray) -> float:
    """Over the targets that some page has."""
    truths, answers = truths[:, truths.any(axis=0)], answers[:, truths.any(axis=0)]
    return float(np.mean(2 * (truths & answers).sum(axis=0) / (truths.sum(axis=0) + answers.sum(axis=0))))
