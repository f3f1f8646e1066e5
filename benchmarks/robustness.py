"""What the bundled model says of altered copies of scans, and of pictures that hold no known writing.

    python benchmarks/robustness.py FOLDER_OF_SCANS

An altered copy should get the original's label, or not be `ok`.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import skimage.data

import paleotype
from paleotype.io.decoding import read_scan
from paleotype.io.folders import find_images
from paleotype.io.pages import file_page

CHANGES = {
    "as it is": lambda page: page,
    "quarter turn": np.rot90,
    "upside down": lambda page: np.rot90(page, 2),
    "negative": lambda page: 255 - page,
    "half size": lambda page: cv2.resize(page, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "black and white": lambda page: cv2.adaptiveThreshold(page, 255, cv2.ADAPTIVE_THRESH_MEAN_C, 0, 101, 20),
    "show-through": lambda page: 180 + cv2.GaussianBlur(page[:, ::-1], (0, 0), 2) // 5,
}


PHOTOGRAPHS = "astronaut brick camera chelsea coffee coins grass gravel hubble_deep_field moon retina rocket"


def without_writing() -> dict[str, list[np.ndarray]]:
    random = np.random.default_rng(0)
    noise = random.integers(256, size=(1500, 1000), dtype=np.uint8)
    clouds = [cv2.equalizeHist(cv2.GaussianBlur(noise, (0, 0), sigma)) for sigma in (0.3, 1, 2, 4, 8, 16, 40)]
    photographs = [getattr(skimage.data, name)() for name in PHOTOGRAPHS.split()]
    panels = [cv2.resize(photograph, (700, 900)) for photograph in photographs]
    return {
        "noise": clouds,
        "photographs": photographs,
        "panels": [
            cv2.copyMakeBorder(p, 300, 300, 150, 150, cv2.BORDER_CONSTANT, value=(225,) * 3) for p in panels
        ],
        "stained paper": [170 + cloud // depth + noise // 64 for cloud in clouds[-3:] for depth in (5, 20)],
        "music": [music(gap, random) for gap in (6, 8, 11, 14, 18, 24)],
    }


def music(gap: int, random: np.random.Generator) -> np.ndarray:
    page = np.full((1500, 1000), 225, np.uint8)
    for top in range(120, 1380 - 4 * gap, 9 * gap):
        page[top : top + 5 * gap : gap, 80:920] = 60
        for x in range(100, 900, 3 * gap):
            y = top + int(random.integers(9)) * gap // 2
            cv2.ellipse(page, (x, y), (gap * 2 // 3, gap // 2), -20, 0, 360, 30, -1, cv2.LINE_AA)
            cv2.line(page, (x + gap // 2, y), (x + gap // 2, y - 3 * gap), 30, 1 + gap // 12)
    return page


def main() -> None:
    model = paleotype.load()
    pages = [read_scan(file_page(path)).pixels for path in find_images([Path(sys.argv[1])])]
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
    for name, pictures in without_writing().items():
        print(f"{name:<16} {dict(Counter(answer.status for answer in model.classify(pictures)))}")


if __name__ == "__main__":
    main()
