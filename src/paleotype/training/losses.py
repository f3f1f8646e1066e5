"""The loss of each kind of head."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from paleotype.config.schema import HeadKind

MIXTURE = 0.8  # of a weighted head's loss


def head_loss(kind: HeadKind, scores: torch.Tensor, targets: torch.Tensor, smoothing: float) -> torch.Tensor:
    """The mean over the inputs that have a target."""
    if kind == "multi":
        softened = targets * (1 - smoothing) + smoothing / 2
        losses = binary_cross_entropy_with_logits(scores, softened, reduction="none").mean(1)
    else:
        losses = cross_entropy(scores, targets, reduction="none", label_smoothing=smoothing)
    if kind == "weighted":
        # An input is in one of its page's scripts, with the weights as the odds. Cross-entropy alone would
        # teach each input the page's weights; a little of it keeps the lesser script from being ignored.
        mixture = -(scores.log_softmax(1) + targets.clamp(min=1e-30).log()).logsumexp(1)
        losses = MIXTURE * mixture + (1 - MIXTURE) * losses
    known = targets.any(1)
    return (losses * known).sum() / known.sum().clamp(min=1)
