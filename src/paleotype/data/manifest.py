"""A collection as text, for handing from one pipeline stage to the next.

The same collection gives the same bytes wherever it lies, so a stage re-runs only after a real change.
"""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from paleotype.data.collection import Collection, Item
from paleotype.data.paths import page_at
from paleotype.errors import PaleotypeError
from paleotype.files import write_atomically
from paleotype.io.books import Downloads
from paleotype.io.locations import is_url
from paleotype.io.pages import PageRef, UnreadablePage
from paleotype.taxonomy import Node


def write_manifest(collection: Collection, path: Path) -> None:
    """Write JSON Lines: the collection's name, notes and taxonomy, and then a line for each page."""
    head: dict[str, object] = {"name": collection.name, "notes": collection.notes}
    if collection.taxonomy:
        head["taxonomy"] = [asdict(node) for node in collection.taxonomy]
    records = [head, *map(item_record, collection.items)]
    write_atomically(path, "".join(json.dumps(record, sort_keys=True) + "\n" for record in records))


def read_manifest(path: Path, root: Path) -> Collection:
    """Read what `write_manifest` wrote. `root` is the folder that the pages' names are relative to."""
    try:
        head, *records = map(json.loads, path.read_bytes().splitlines())
        items = tuple(_item(root, **record) for record in records)
        taxonomy = tuple(Node(**node) for node in head.get("taxonomy", ()))
        return Collection(head["name"], items, tuple(head["notes"]), taxonomy)
    except (ValueError, KeyError, TypeError) as error:
        raise PaleotypeError(f"{path} is not a manifest of a collection. Run `dvc repro` again.") from error


def item_record(item: Item) -> dict[str, object]:
    """Return the item as plain values. A file is known by its name, and a download by how to fetch it."""
    left_out = ("ref",) if item.missing else ("ref", "missing")
    values = {field.name: getattr(item, field.name) for field in fields(item) if field.name not in left_out}
    if is_url(item.name) and not item.missing:
        values["download"] = _download_record(item.ref)
    return values | {"page": item.page, "columns": dict(item.columns)}


def _item(root: Path, name: str, page: int, download: dict[str, Any] | None = None, **others: Any) -> Item:
    if download:
        ref = _download(**download)
    elif cause := others.get("missing"):
        ref = UnreadablePage(name=name, location=name if is_url(name) else str(root / name), cause=cause)
    else:
        ref = page_at(root / name)
    return Item(ref.at_page(page), name, **others)


def _download_record(ref: PageRef) -> dict[str, object]:
    """With who named the address: one from a public manifest must not pass for one of the user's."""
    from paleotype.io.remote.pages import UrlPage  # local collections start sooner without it

    assert isinstance(ref, UrlPage)
    service = ref.service and asdict(ref.service)
    return {"url": ref.url, "private_ok": ref.private_ok, "service": service, "mark": ref.mark}


def _download(url: str | None, private_ok: bool, service: dict[str, Any] | None, mark: str) -> PageRef:
    from paleotype.io.remote.image_api import ImageService

    if service and service["size"]:
        service["size"] = tuple(service["size"])  # JSON has only lists
    known = ImageService(**service) if service else None
    return Downloads(keep=True).page(url, private_ok, known, mark)
