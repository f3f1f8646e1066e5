"""The precision in which this machine trains a network fastest."""

from typing import Literal

import torch


def precision() -> Literal["bf16-mixed", "16-mixed", "32-true"]:
    if torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if torch.cpu.get_capabilities().get("avx512_bf16") else "32-true"


def mixed_precision() -> torch.autocast:
    """The same outside Lightning. It holds for the calling thread alone."""
    half = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}.get(precision())
    return torch.autocast("cuda" if torch.cuda.is_available() else "cpu", half, enabled=half is not None)
