"""Scores of the heads beside the label, and of the shares of mixed pages."""

from collections.abc import Mapping, Sequence

from paleotype.evaluation.metrics import Outcome
from paleotype.heads import CLOSE, HEADS, HeadPrediction, Scored, WeightedHead
from paleotype.inference.model_file import LABEL

WORDS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "majority_accuracy": "always the majority: accuracy",
    "majority_macro_f1": "always the majority: macro-F1",
    "top_two": "both scripts in the top two",
    "share_error": "error of a share",
    "shares_close": f"all shares within {CLOSE}",
}


def head_scores(outcomes: Sequence[Outcome]) -> dict[str, dict[str, float]]:
    """Score each head on the pages that have a target for it. `pages` counts those."""
    scored: dict[str, Scored] = {
        LABEL: [
            (outcome.item.weights, HeadPrediction(WeightedHead.kind, (), 0, outcome.prediction.probabilities))
            for outcome in outcomes
            if outcome.item.is_mixed
        ]
    }
    kinds = {name: answer.kind for outcome in outcomes for name, answer in outcome.prediction.heads.items()}
    for name, kind in kinds.items():
        no_answer = HeadPrediction(kind, (), 0, {})
        scored[name] = [
            (outcome.item.targets[name], outcome.prediction.heads.get(name, no_answer))
            for outcome in outcomes
            if name in outcome.item.targets
        ]
    return {
        name: {"pages": len(pages), **HEADS[pages[0][1].kind].metrics(pages)}
        for name, pages in scored.items()
        if pages
    }


def flat_head_scores(scores: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    """Name each score for its head, as in `font_accuracy`."""
    return {f"{head}_{name}": own[name] for head, own in scores.items() for name in own if name in WORDS}


def in_words(own: Mapping[str, float]) -> str:
    """Write one head's scores as a phrase."""

    def shown(name: str) -> str:
        return f"{own[name]:.3f}" if name.endswith(("f1", "error")) else f"{own[name]:.1%}"

    return ", ".join(f"{WORDS[name]} {shown(name)}" for name in own if name in WORDS)
