"""Grey pixels made small and packed, for people to look at."""

import cv2
import numpy as np

from paleotype.imaging.scan import Grey

JPEG_QUALITY = 70


def fitted(pixels: Grey, side: int) -> Grey:
    """Reduced, if need be, to fit a square."""
    scale = min(side / max(pixels.shape), 1)
    size = [max(1, round(length * scale)) for length in pixels.shape[::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def jpeg(pixels: Grey) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
