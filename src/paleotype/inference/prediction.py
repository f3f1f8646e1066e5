"""The answer for one page."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["ok", "uncertain", "unfamiliar", "blank", "unreadable"]


@dataclass(frozen=True, slots=True)
class Prediction:
    status: Status
    label: str | None = None  # the best guess; None for blank and unreadable pages
    confidence: float | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    message: str = ""
    second_label: str | None = None  # another script that part of the text is confidently in
    second_share: float | None = None
    path: str | None = None  # None for an array
    page: int = 1
