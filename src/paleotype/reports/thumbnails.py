"""Small pictures of pages, as addresses that hold the picture itself."""

import base64
import io
from collections.abc import Iterable
from functools import partial

from numpy.typing import NDArray
from PIL import Image

from paleotype.collection.items import Item
from paleotype.errors import UnreadableImageError
from paleotype.imaging.decoding import read_scan
from paleotype.imaging.pictures import fitted, jpeg
from paleotype.imaging.scan import Grey
from paleotype.parallel import Executor

LARGEST_PNG = 256  # along a side


def thumbnails(items: Iterable[Item], side: int, executor: Executor) -> dict[str, str]:
    """By `Item.key`; an empty string for a page that cannot be read."""
    distinct = {item.key: item for item in items}
    return dict(zip(distinct, executor.map(partial(_thumbnail, side=side), distinct.values()), strict=True))


def data_uri(pixels: Grey) -> str:
    return _uri("jpeg", jpeg(pixels))


def faithful_uri(pixels: NDArray | Image.Image) -> str:
    """Exact if the picture is small, and else a fine JPEG."""
    picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    kind, content = "png" if max(picture.size) <= LARGEST_PNG else "jpeg", io.BytesIO()
    picture.save(content, kind, quality=85, subsampling=0)
    return _uri(kind, content.getvalue())


def _uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _thumbnail(item: Item, side: int) -> str:
    try:
        return data_uri(fitted(read_scan(item.path, item.page, side).pixels, side))
    except UnreadableImageError:
        return ""
