"""Grey pixels made small and packed, for people to look at."""

import base64
import io

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from paleotype.io.scan import Grey

JPEG_QUALITY = 70
LARGEST_PNG = 256  # along a side


def fitted(pixels: Grey, side: int) -> Grey:
    """Reduce a picture, if need be, to fit a square."""
    scale = min(side / max(pixels.shape), 1)
    size = [max(1, round(length * scale)) for length in pixels.shape[::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def jpeg(pixels: Grey) -> bytes:
    """Encode a picture as a small JPEG."""
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def data_uri(pixels: Grey) -> str:
    """Encode a picture as a small JPEG to embed in a web page."""
    return _uri("jpeg", jpeg(pixels))


def faithful_uri(pixels: NDArray | Image.Image) -> str:
    """Encode a picture to embed in a web page: exactly if it is small, and else as a fine JPEG."""
    picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    kind, content = "png" if max(picture.size) <= LARGEST_PNG else "jpeg", io.BytesIO()
    picture.save(content, kind, quality=85, subsampling=0)
    return _uri(kind, content.getvalue())


def _uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
