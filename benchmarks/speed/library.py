"""Calls within one process."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from PIL import Image

import paleotype
from benchmarks.lpq import plain_codes
from benchmarks.speed.bench import Bench
from benchmarks.speed.rows import Row
from paleotype.config.loading import load_model_config
from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.views.lpq import lpq_codes


def lpq(bench: Bench) -> Iterator[Row]:
    page = read_scan(file_page(bench.scans[0]), long_side=bench.size(1200, 200)).pixels
    windows = load_model_config("lpq-svm").view.windows
    cv2.setNumThreads(1)  # as SciPy has
    ours, plain = bench.best(
        lambda: [lpq_codes(page, window) for window in windows],
        lambda: [plain_codes(page, window) for window in windows],
    )
    cv2.setNumThreads(-1)
    work = f"LPQ, {len(windows)} windows over {page.size / 1e6:.1f} megapixels"
    yield Row(work, ours, "", "`scipy.signal.convolve2d`", plain, "speed", 5, 10)


def arrays(bench: Bench) -> Iterator[Row]:
    model = paleotype.load()

    def classify(source: object) -> None:
        list(model.classify([source]))

    for scan, size in bench.extremes:
        with Image.open(scan) as image:
            array = np.asarray(image.convert("RGB"))
        ours, from_file = bench.best(partial(classify, array), partial(classify, scan), runs=10)
        yield Row(f"`model.classify`, an RGB array of {size}", ours, "", "the same from its JPEG", from_file)
