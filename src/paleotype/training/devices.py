"""Where and how torch computes: GPUs, precision and threads."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import cv2
import torch


def usable_gpus() -> list[int]:
    """List the GPUs that this build of torch can compute on.

    `torch.cuda.device_count` alone also counts those whose driver or architecture is too old.
    """
    if not torch.cuda.is_available():
        return []
    torch.cuda.init()  # from here on CUDA itself does the counting, and not the driver's management library
    built_for = re.findall(r"(?:sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    oldest = min(((int(major), int(minor)) for major, minor in built_for), default=(0, 0))
    return [
        gpu for gpu in range(torch.cuda.device_count()) if torch.cuda.get_device_capability(gpu) >= oldest
    ]


def training_device() -> torch.device:
    """Return the first usable GPU, or else the processor."""
    gpus = usable_gpus()
    return torch.device("cuda", gpus[0]) if gpus else torch.device("cpu")


def precision() -> Literal["bf16-mixed", "16-mixed", "32-true"]:
    """Return Lightning's name for the precision in which this machine trains fastest."""
    if usable_gpus():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if torch.cpu.get_capabilities().get("avx512_bf16") else "32-true"


def mixed_precision() -> torch.autocast:
    """Compute in that precision outside Lightning. It holds for the calling thread alone."""
    half = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}.get(precision())
    return torch.autocast(training_device().type, half, enabled=half is not None)


class CoreThreads(ThreadPoolExecutor):
    """A pool of as many threads as torch would use. Each computes alone, on small inputs of its own."""

    def __init__(self) -> None:
        self.cores, self._opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
        cv2.setNumThreads(1)
        super().__init__(self.cores, initializer=_compute_alone)

    def __exit__(self, *_: object) -> None:
        self.shutdown(cancel_futures=True)
        torch.set_num_threads(self.cores)
        cv2.setNumThreads(self._opencv_threads)


def _compute_alone() -> None:
    torch.get_num_threads()  # torch sets a thread up on first use, which would undo the next line
    torch.set_num_threads(1)
