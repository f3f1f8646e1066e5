"""What paper, a scanner and its compression do to print."""

import cv2
import numpy as np

from paleotype.io.scan import Grey


def mottle(width: int, height: int, cells: int, random: np.random.Generator) -> np.ndarray:
    """Return smooth noise of about unit size, with `cells` blotches along each side."""
    noise = random.standard_normal((cells, cells), dtype=np.float32)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def scan_badly(image: Grey, type_size: float, random: np.random.Generator) -> Grey:
    """Damage an image as a poor scan does: resize, blur, fade, stain, add grain and compress."""
    zoom = 2 ** random.uniform(-1, 1)
    resized = cv2.resize(
        image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )
    height, width = resized.shape
    light = cv2.GaussianBlur(resized, (0, 0), zoom * type_size * random.uniform(0.01, 0.03)) / np.float32(255)
    paper = random.uniform(170, 245) + random.uniform(2, 9) * mottle(width, height, 4, random)
    ink = random.uniform(10, 80)
    grain = random.uniform(2, 8) * random.standard_normal((height, width), dtype=np.float32)
    scanned = np.clip(ink + (paper - ink) * light + grain, 0, 255).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", scanned, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(25, 76))])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
