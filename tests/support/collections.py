"""Tiny collections, and copies of pages to plant in them."""

import cv2
import numpy as np
from PIL import Image, ImageOps


def make(root, *names, table=None):
    """Write a different image under each name, and perhaps a labels.csv."""
    for shade, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), shade).save(root / name)
    if table:
        (root / "labels.csv").write_text(table, encoding="utf-8")
    return root


def warped(page):
    rows, columns = np.mgrid[: page.height, : page.width].astype(np.float32)
    waves = columns + 3 * np.sin(rows / 60), rows + 3 * np.sin(columns / 50)
    return Image.fromarray(
        cv2.remap(np.asarray(page), *waves, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    )


CHANGES = {
    "recompressed": lambda page: page,
    "rescaled": lambda page: ImageOps.scale(page, 0.7),
    "cropped": lambda page: page.crop((page.width // 8, page.height // 5, page.width, page.height)),
    "turned": lambda page: page.rotate(4, Image.Resampling.BICUBIC, fillcolor=220),
    "warped": warped,
    "recoloured": lambda page: ImageOps.colorize(page, "saddlebrown", "wheat"),
    "negative": ImageOps.invert,
}


def plant(original, copy, change):
    copy.parent.mkdir(parents=True, exist_ok=True)
    with Image.open(original) as page:
        CHANGES[change](page).save(copy, quality=45)
    return frozenset((original, copy))
