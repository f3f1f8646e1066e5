"""Small pictures of pages, as addresses that hold the picture itself."""

from collections.abc import Iterable
from functools import partial

from paleotype.data.collection import Item
from paleotype.errors import UnreadableImageError
from paleotype.io.decoding import read_scan
from paleotype.io.pictures import data_uri, fitted
from paleotype.parallel import Executor


def thumbnails(items: Iterable[Item], side: int, executor: Executor) -> dict[str, str]:
    """By `Item.key`; an empty string for a page that cannot be read."""
    distinct = {item.key: item for item in items}
    return dict(zip(distinct, executor.map(partial(_thumbnail, side=side), distinct.values()), strict=True))


def _thumbnail(item: Item, side: int) -> str:
    try:
        return data_uri(fitted(read_scan(item.ref, side).pixels, side))
    except UnreadableImageError:
        return ""
