"""The processor time of LPQ, beside the same separable filters through scipy.signal.convolve2d.

python benchmarks/lpq.py IMAGE
"""

import sys
import time
from functools import partial
from pathlib import Path
from timeit import repeat

import cv2
import numpy as np
from scipy.signal import convolve2d

from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.views.lpq import ROUNDING, lpq_codes


def plain_codes(image: np.ndarray, window: int) -> np.ndarray:
    wave = np.exp(2j * np.pi * (np.arange(window) - window // 2) / window)
    one = np.ones(window)
    codes = 0
    for number, (across, down) in enumerate([(wave, one), (one, wave), (wave, wave), (wave, wave.conj())]):
        response = convolve2d(convolve2d(image.astype(float), down[:, None], "valid"), across[None], "valid")
        codes += (response.real > ROUNDING) * 4**number + (response.imag > ROUNDING) * 2 * 4**number
    return codes


def main() -> None:
    cv2.setNumThreads(1)
    image = read_scan(file_page(Path(sys.argv[1]))).pixels
    for window in (3, 7, 11, 21):
        ours, plain = (
            min(repeat(partial(codes, image, window), timer=time.process_time, number=1, repeat=3))
            for codes in (lpq_codes, plain_codes)
        )
        same = np.mean(lpq_codes(image, window) == plain_codes(image, window))
        print(
            f"window {window}: {1e3 * ours:.1f} ms against {1e3 * plain:.0f} ms, "
            f"{plain / ours:.0f} times as fast; {same:.3%} of codes the same"
        )


if __name__ == "__main__":
    main()
