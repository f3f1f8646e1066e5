"""IIIF manifests and collections, of Presentation API 2 and 3."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from paleotype.errors import UnreadableImageError
from paleotype.io.remote.image_api import ImageService, size_in

Json = dict[str, Any]
IMAGE_SERVICE = re.compile(r"ImageService|iiif\.io/api/image|/image-api/|\"level[012]\"")


@dataclass(frozen=True)
class Canvas:
    """One page of a manifest. The addresses are as the manifest gives them, so may be relative."""

    identifier: str
    label: str
    image: str | None = None
    service: ImageService | None = None


def parse_document(content: bytes) -> Json:
    """Read a manifest, a collection or an image's `info.json`."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UnreadableImageError(f"the JSON is truncated or damaged ({error})") from error
    if not isinstance(document, dict) or not (
        kind_of(document) in ("manifest", "collection") or is_image(document)
    ):
        raise UnreadableImageError("it is JSON, but neither a IIIF manifest nor a IIIF collection")
    return document


def kind_of(node: Json) -> str:
    """Give a node's type in lower case and without a prefix, such as `manifest` for `sc:Manifest`."""
    return _text(node.get("type") or node.get("@type")).rpartition(":")[2].lower()


def identifier_of(node: Json) -> str:
    """Give a node's address, or an empty text."""
    return _text(node.get("id") or node.get("@id")).strip()


def is_image(node: Json) -> bool:
    """Tell whether a node describes an image service."""
    said = [node.get(key) for key in ("@context", "type", "@type", "profile", "protocol")]
    return kind_of(node) not in ("manifest", "collection") and bool(IMAGE_SERVICE.search(json.dumps(said)))


def members(collection: Json) -> Iterator[Json]:
    """Yield a collection's manifests and collections, which are embedded or only named."""
    ordered = _nodes(collection, "items") or _nodes(collection, "members")
    yield from ordered or _nodes(collection, "collections") + _nodes(collection, "manifests")
    yield from _nodes(collection, "first") + _nodes(collection, "next")  # a long one comes in parts


def is_embedded(node: Json) -> bool:
    """Tell whether a member of a collection comes with its content, and need not be fetched."""
    return bool(canvases(node) if kind_of(node) == "manifest" else next(members(node), None))


def canvases(manifest: Json) -> list[Canvas]:
    """List a manifest's pages in order. Of several sequences, the first is the book's own order."""
    sequence = next(iter(_nodes(manifest, "sequences")), {})
    return [_canvas(node) for node in _nodes(sequence, "canvases") or _nodes(manifest, "items")]


def _canvas(canvas: Json) -> Canvas:
    annotations = _nodes(canvas, "images") or [
        annotation for page in _nodes(canvas, "items") for annotation in _nodes(page, "items")
    ]
    # Details may be painted over the page, each on a part of it.
    annotations.sort(key=lambda each: "xywh=" in json.dumps(each.get("target") or each.get("on")))
    bodies = (body for each in annotations for body in _nodes(each, "body") + _nodes(each, "resource"))
    names = identifier_of(canvas), _text(canvas.get("label")).strip()
    image = next(filter(None, map(_image_in, bodies)), None)
    if image is None:
        return Canvas(*names)
    return Canvas(*names, identifier_of(image) or None, _service(image, size_in(canvas)))


def _image_in(body: Json) -> Json | None:
    """Unwrap a choice, whose first image is the default, or a selection from an image."""
    inner = [node for key in ("default", "items", "item", "source", "full") for node in _nodes(body, key)]
    if inner:
        return next(filter(None, map(_image_in, inner)), None)
    is_picture = kind_of(body) in ("image", "") or _text(body.get("format")).startswith("image/")
    return body if is_picture and identifier_of(body) != "rdf:nil" else None


def _service(image: Json, canvas_size: tuple[int, int] | None) -> ImageService | None:
    service = next(
        (node for node in _nodes(image, "service") if is_image(node) and identifier_of(node)), None
    )
    if service is None:
        return None
    # The image may be a preview and the canvas may be in any unit, so only a size that both give is sure.
    size = size_in(service) or (canvas_size if canvas_size == size_in(image) else None)
    return ImageService.described(identifier_of(service), service, size)


def _nodes(node: Json, key: str) -> list[Json]:
    """JSON-LD allows one value or a list of them, and an address in the place of an object."""
    values = node[key] if isinstance(node.get(key), list) else [node.get(key)]
    return [
        {"id": value} if isinstance(value, str) else value
        for value in values
        if isinstance(value, str | dict)
    ]


def _text(value: Any) -> str:
    """Take the first text from any form of a label: plain, in a list, or by language."""
    if isinstance(value, dict):
        return _text(value.get("@value", value.get("none") or value.get("en") or list(value.values())))
    if isinstance(value, list):
        return _text(value[0]) if value else ""
    # JSON can spell half of a character, which no file can hold.
    return "" if value is None else str(value).encode(errors="replace").decode()
