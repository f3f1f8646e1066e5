"""Small pictures of pages, as addresses that hold the picture itself."""

import base64
from collections.abc import Iterable
from functools import partial

from paleotype.collection.items import Item
from paleotype.errors import UnreadableImageError
from paleotype.imaging.decoding import read_scan
from paleotype.imaging.pictures import fitted, jpeg
from paleotype.imaging.scan import Grey
from paleotype.parallel import Executor


def thumbnails(items: Iterable[Item], side: int, executor: Executor) -> dict[str, str]:
    """By `Item.key`; an empty string for a page that cannot be read."""
    distinct = {item.key: item for item in items}
    return dict(zip(distinct, executor.map(partial(_thumbnail, side=side), distinct.values()), strict=True))


def data_uri(pixels: Grey) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(pixels)).decode()}"


def _thumbnail(item: Item, side: int) -> str:
    try:
        return data_uri(fitted(read_scan(item.path, item.page, side).pixels, side))
    except UnreadableImageError:
        return ""
