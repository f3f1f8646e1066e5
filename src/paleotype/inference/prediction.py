"""The answer for one page."""

from dataclasses import dataclass, field
from typing import Literal

from paleotype.heads import HeadPrediction

Status = Literal["ok", "uncertain", "unfamiliar", "blank", "unreadable"]


@dataclass(frozen=True, slots=True)
class Prediction:
    """What a model says of one page or line."""

    status: Status
    label: str | None = None  # the best guess; None for blank and unreadable pages
    confidence: float | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    message: str = ""
    second_label: str | None = None  # another script that part of the text is confidently in
    second_share: float | None = None
    path: str | None = None  # None for an array
    page: int = 1
    heads: dict[str, HeadPrediction] = field(default_factory=dict)
    # The finest name in the taxonomy that meets its target precision: `label` if the status is `ok`,
    # `blank` for a blank leaf, and None if no name is safe.
    safe_label: str | None = None
    iso15924: str | None = None  # of `safe_label`
    production: str | None = None  # of `safe_label`
