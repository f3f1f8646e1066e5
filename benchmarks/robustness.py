"""What the bundled model says of altered copies of scans, and of pictures that hold no known writing.

    python benchmarks/robustness.py FOLDER_OF_SCANS

An altered copy should get the original's label, or not be `ok`.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

import paleotype
from paleotype.imaging.decoding import read_scan
from paleotype.imaging.discovery import find_images

CHANGES = {
    "as it is": lambda page: page,
    "quarter turn": np.rot90,
    "upside down": lambda page: np.rot90(page, 2),
    "negative": lambda page: 255 - page,
    "half size": lambda page: cv2.resize(page, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "black and white": lambda page: cv2.adaptiveThreshold(page, 255, cv2.ADAPTIVE_THRESH_MEAN_C, 0, 101, 20),
    "show-through": lambda page: 180 + cv2.GaussianBlur(page[:, ::-1], (0, 0), 2) // 5,
}


def main() -> None:
    model = paleotype.load()
    pages = [read_scan(path).pixels for path in find_images([Path(sys.argv[1])])]
    labels = [answer.label for answer in model.classify(pages)]
    for name, change in CHANGES.items():
        answers = list(model.classify(map(change, pages)))
        differing = [
            answer.status for answer, label in zip(answers, labels, strict=True) if answer.label != label
        ]
        statuses = dict(Counter(answer.status for answer in answers))
        print(
            f"{name:<16} {len(differing)} with another label, {differing.count('ok')} of them ok; {statuses}"
        )
    noise = np.random.default_rng(0).integers(256, size=(1500, 1000), dtype=np.uint8)
    clouds = (cv2.equalizeHist(cv2.GaussianBlur(noise, (0, 0), sigma)) for sigma in (0.3, 1, 2, 4, 8, 16))
    print(f"{'noise':<16} {dict(Counter(answer.status for answer in model.classify(clouds)))}")


if __name__ == "__main__":
    main()
