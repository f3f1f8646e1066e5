"""Thumbnails of pages, as data URIs for a self-contained report."""

from collections.abc import Iterable
from functools import partial

from paleotype.data.collection import Item
from paleotype.errors import UnreadableImageError
from paleotype.io.decoding import read_scan
from paleotype.io.pictures import data_uri, fitted
from paleotype.parallel import Executor


def thumbnails(items: Iterable[Item], side: int, executor: Executor) -> dict[str, str]:
    """Make each page's thumbnail, by `Item.key`. That of a page that cannot be read is an empty string."""
    distinct = {item.key: item for item in items}
    return dict(zip(distinct, executor.map(partial(_thumbnail, side=side), distinct.values()), strict=True))


def _thumbnail(item: Item, side: int) -> str:
    try:
        return data_uri(fitted(read_scan(item.ref, side).pixels, side))
    except UnreadableImageError:
        return ""
