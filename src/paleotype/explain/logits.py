"""Running a model on many inputs, and reading its scores."""

import numpy as np
from numpy.typing import NDArray

from paleotype.inference.model_file import Head
from paleotype.inference.predictor import Model
from paleotype.io.scan import Grey

BATCH_PIXELS = 150_000  # more at once takes more memory and no less time


def run_all(model: Model, pixels: Grey) -> dict[str, NDArray]:
    size = max(1, BATCH_PIXELS // pixels[0].size)
    batches = [model.run(pixels[start : start + size]) for start in range(0, len(pixels), size)]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def log_odds(scores: NDArray, head: Head) -> NDArray:
    """Of each class against all the others. Unlike a probability, it still moves when the model is sure."""
    scores = scores.astype(float)
    if head.kind == "multi" or len(head.classes) == 1:
        return scores
    before = np.logaddexp.accumulate(scores, axis=-1)
    after = np.logaddexp.accumulate(scores[..., ::-1], axis=-1)[..., ::-1]
    nothing = np.full_like(scores[..., :1], -np.inf)
    others = np.logaddexp(
        np.concatenate([nothing, before[..., :-1]], axis=-1),
        np.concatenate([after[..., 1:], nothing], axis=-1),
    )
    return scores - others
