"""Computing a model's logits for many inputs, and comparing classes by them."""

import numpy as np
from numpy.typing import NDArray

from paleotype.heads import Head
from paleotype.inference.hierarchy import ROUTES, Hierarchy
from paleotype.inference.model_file import LABEL
from paleotype.inference.predictor import Model
from paleotype.io.scan import Grey

BATCH_PIXELS = 150_000  # more at once takes more memory and no less time


def run_in_batches(model: Model, pixels: Grey) -> dict[str, NDArray]:
    """Return what `Model.run` does, for any number of inputs."""
    size = max(1, BATCH_PIXELS // pixels[0].size)
    batches = [model.run(pixels[start : start + size]) for start in range(0, len(pixels), size)]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def log_odds(logits: NDArray, head: Head) -> NDArray:
    """Return each class's log-odds against all others. They still move when a probability is near 1."""
    logits = logits.astype(float)
    if head.is_multi_label or len(head.classes) == 1:
        return logits
    before = np.logaddexp.accumulate(logits, axis=-1)
    after = np.logaddexp.accumulate(logits[..., ::-1], axis=-1)[..., ::-1]
    nothing = np.full_like(logits[..., :1], -np.inf)
    others = np.logaddexp(
        np.concatenate([nothing, before[..., :-1]], axis=-1),
        np.concatenate([after[..., 1:], nothing], axis=-1),
    )
    return logits - others


def best_classes(model: Model, head: Head, logits: NDArray) -> NDArray:
    """Return the best class for each row of logits. A model with a taxonomy chooses the route first."""
    tree = _hierarchy(model, head)
    return (tree.probabilities(logits, np.ones(len(tree.choice_of))) if tree else logits).argmax(axis=-1)


def leads_over(model: Model, head: Head, logits: NDArray, rival: int) -> NDArray:
    """Return how far each class's logit leads the rival's, or its route's the rival's if that is more."""
    leads = logits - logits[..., [rival]]
    if not (tree := _hierarchy(model, head)):
        return leads
    routes = tree.choice_of == tree.choices.index(ROUTES)
    by_route = tree.option_logits(logits)[..., routes] @ tree.members[routes]
    return np.maximum(leads, by_route - by_route[..., [rival]])


def _hierarchy(model: Model, head: Head) -> Hierarchy | None:
    return model.rule.hierarchy if head.name == LABEL else None
