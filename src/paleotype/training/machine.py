"""The precision in which this machine trains a network fastest."""

from typing import Literal

import torch


def precision(network: torch.nn.Module) -> Literal["bf16-mixed", "16-mixed", "32-true"]:
    if torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    # A processor with bfloat16 runs plain convolutions twice as fast with it, but depthwise ones slower.
    depthwise = any(isinstance(layer, torch.nn.Conv2d) and layer.groups > 1 for layer in network.modules())
    return "bf16-mixed" if torch.cpu.get_capabilities().get("avx512_bf16") and not depthwise else "32-true"
