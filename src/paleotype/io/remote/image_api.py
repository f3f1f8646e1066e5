"""The IIIF Image API, versions 1 to 3: ask a server for a page at the size that a model needs."""

import io
import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from PIL import Image

from paleotype.io.remote.fetching import FetchError, ServerError, fetch

INFO = "/info.json"
MOST_TILES, MOST_TILED_PIXELS = 400, 100_000_000
NOT_OFFERED = (400, 403, 404, 410, 413, 501)  # what servers say to a size that they do not give
MALFORMED = (ValueError, TypeError, KeyError, AttributeError, IndexError, ArithmeticError, RecursionError)

Get = Callable[[str], bytes]


@dataclass(frozen=True, slots=True)
class ImageService:
    """An image server's address for one image, and what is known of it."""

    base: str
    version: int = 2
    scales: bool = False  # it gives any width, as from compliance level 1
    size: tuple[int, int] | None = None  # width and height

    @classmethod
    def described(cls, base: str, facts: dict[str, Any], size: tuple[int, int] | None) -> "ImageService":
        """Read a manifest's `service`, or an `info.json`."""
        said = json.dumps([facts.get(key) for key in ("@context", "type", "@type", "profile")])
        version = re.search(r"(?:ImageService|/api/image/|/image-api/)([123])", said)
        scales = bool(re.search(r"level[12]|sizeByW\b", said + json.dumps(facts.get("extraFeatures"))))
        return cls(base.removesuffix(INFO).rstrip("/"), int(version[1]) if version else 2, scales, size)

    def address(self, size: str = "", region: str = "full") -> str:
        """Give the address of a region at a size: by default, the whole image as large as it comes."""
        size = size or ("max" if self.version == 3 else "full")
        return f"{self.base}/{region}/{size}/0/{'native' if self.version == 1 else 'default'}.jpg"

    def exact_size(self, width: int, height: int) -> str:
        """Spell a size as the folders of a static server of this version do."""
        return f"{width},{height}" if self.version == 3 else f"{width},"


def size_in(facts: dict[str, Any]) -> tuple[int, int] | None:
    """Return the `width` and `height` of a canvas, an image or a service, if it has usable ones."""
    size = [str(facts.get(side)) for side in ("width", "height")]
    return (
        (int(size[0]), int(size[1])) if all(re.fullmatch("[1-9][0-9]{0,8}", side) for side in size) else None
    )


def fetch_image(service: ImageService, long_side: int | None, private_ok: bool, plain: str | None) -> bytes:
    """Download a page for a model that reads `long_side` pixels. `plain` is its address without a service."""

    def get(url: str) -> bytes:
        return fetch(url, private_ok).content

    refusal = FetchError("the image server offers no size of the image")
    for download in _ways(service, long_side, plain, get):
        try:
            return download()
        except FetchError as error:
            if error.status not in NOT_OFFERED:
                raise
            if refusal.status != 403:  # a login explains the later refusals too
                refusal = error
    raise refusal


def _ways(service: ImageService, long_side: int | None, plain: str | None, get: Get) -> Iterator[Callable]:
    """Yield the ways to get the image, best first. The server is asked about it only if need be."""
    # Twice the model's side, as it looks at a page of small letters again at that size.
    wanted = 2 * long_side if long_side else math.inf
    tried = []
    if service.scales and service.size:
        tried.append(_scaled(service, wanted))
        yield partial(get, tried[0])
    try:
        info = json.loads(get(service.base + INFO))
        known = ImageService.described(service.base, info, size_in(info))
        ways = [_scaled(known, wanted, info)] if known.scales else list(_static(known, info, long_side, get))
    except FetchError as error:
        if isinstance(error, ServerError) or error.status is None:
            raise
        ways = [plain or service.address()]
    except MALFORMED:
        ways = [plain or service.address()]
    yield from (partial(get, way) if isinstance(way, str) else way for way in ways if way not in tried)


def _scaled(service: ImageService, wanted: float, info: dict[str, Any] | None = None) -> Any:
    if service.size is None:
        return service.address()
    width, height = service.size
    limits = dict(info or {})
    for part in limits["profile"] if isinstance(limits.get("profile"), list) else []:
        limits |= part if isinstance(part, dict) else {}
    widest = limits.get("maxWidth", math.inf)
    scale = min(
        wanted / max(width, height),
        widest / width,
        limits.get("maxHeight", widest) / height,
        math.sqrt(limits.get("maxArea", math.inf) / (width * height)),
    )
    return service.address(f"{max(int(width * scale + 1e-6), 1)}," if scale < 1 else "")


def _static(service: ImageService, info: dict[str, Any], long_side: int | None, get: Get) -> Iterator[Any]:
    """A server of level 0 has only the sizes that it lists, the whole image, and tiles."""
    least = min(long_side or math.inf, max(service.size or [math.inf]))
    listed = [size for size in map(size_in, info.get("sizes", [])) if size and max(size) >= least]
    if listed:
        yield service.address(service.exact_size(*min(listed)))
    tiles = (info.get("tiles") or [{"width": info.get("tile_width"), "height": info.get("tile_height")}])[0]
    if not (service.size and tiles.get("width")):
        yield service.address()
        return
    factors = tiles.get("scaleFactors") or info.get("scale_factors") or [1]
    factor = max((int(each) for each in factors if max(service.size) / each >= least), default=1)
    tile = int(tiles["width"]), int(tiles.get("height") or tiles["width"])
    ways = [partial(_join_tiles, service, tile, factor, get), service.address()]
    yield from ways if factor > 1 else reversed(ways)


def _join_tiles(service: ImageService, tile: tuple[int, int], factor: int, get: Get) -> bytes:
    assert service.size is not None
    width, height = service.size
    across, down = (max(side * factor, 1) for side in tile)
    lefts, tops = range(0, width, across), range(0, height, down)
    if len(lefts) * len(tops) > MOST_TILES or width * height / factor**2 > MOST_TILED_PIXELS:
        raise FetchError("the server gives the image only as tiles, and they are too many")
    page = Image.new("L", (math.ceil(width / factor), math.ceil(height / factor)))
    for top, left in product(tops, lefts):
        part = min(across, width - left), min(down, height - top)
        region = "full" if part == service.size else f"{left},{top},{part[0]},{part[1]}"
        size = service.exact_size(*(math.ceil(side / factor) for side in part))
        try:
            piece = Image.open(io.BytesIO(get(service.address(size, region))), formats=["JPEG", "PNG"])
            page.paste(piece.convert("L"), (left // factor, top // factor))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise FetchError("a tile of the image is truncated or damaged") from error
    page.save(joined := io.BytesIO(), "PNG", compress_level=1)
    return joined.getvalue()
