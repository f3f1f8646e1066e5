"""What a training run reports: a check after each stretch of steps, or the reason why it broke off.

This needs no torch, so sweeps, tracking and reports can read it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from paleotype.errors import PaleotypeError


@dataclass(frozen=True)
class Check:
    """The state of training when the validation books were scored and a checkpoint was saved."""

    step: int
    train_loss: float
    val_loss: float  # by page; NaN with no validation books, as is the accuracy
    val_accuracy: float
    learning_rate: float


OnCheck = Callable[[Check], None]


class DivergedError(PaleotypeError):
    """The loss is no longer finite. Resuming would only repeat that, so the checkpoints can go."""


class RankFailedError(PaleotypeError):
    """One of the processes of a DDP run died. The checkpoints are sound, and training can resume."""
