"""Small pictures of pages, as addresses that hold the picture itself."""

import base64
from collections.abc import Iterable
from functools import partial

import cv2

from paleotype.collection.items import Item
from paleotype.errors import UnreadableImageError
from paleotype.imaging.decoding import read_scan
from paleotype.imaging.scan import Grey
from paleotype.parallel import Executor

JPEG_QUALITY = 70


def thumbnails(items: Iterable[Item], side: int, executor: Executor) -> dict[str, str]:
    """By `Item.key`; an empty string for a page that cannot be read."""
    distinct = {item.key: item for item in items}
    return dict(zip(distinct, executor.map(partial(_thumbnail, side=side), distinct.values()), strict=True))


def data_uri(pixels: Grey) -> str:
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"


def _thumbnail(item: Item, side: int) -> str:
    try:
        pixels = read_scan(item.path, item.page, side).pixels
    except UnreadableImageError:
        return ""
    scale = min(side / max(pixels.shape), 1)
    size = [max(1, round(length * scale)) for length in pixels.shape[::-1]]
    return data_uri(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(pixels.dtype))
