"""A collection as text, for handing from one pipeline stage to the next.

The same collection gives the same bytes wherever it lies, so a stage re-runs only after a real change.
"""

import json
from dataclasses import asdict, fields
from pathlib import Path

from paleotype.data.collection import Collection, Item
from paleotype.errors import PaleotypeError
from paleotype.files import write_atomically
from paleotype.io.pages import file_page
from paleotype.taxonomy import Node


def write_manifest(collection: Collection, path: Path) -> None:
    """JSON Lines: the collection's name and notes, then a line for each page."""
    head: dict[str, object] = {"name": collection.name, "notes": collection.notes}
    if collection.taxonomy:
        head["taxonomy"] = [asdict(node) for node in collection.taxonomy]
    records = [head, *map(item_record, collection.items)]
    write_atomically(path, "".join(json.dumps(record, sort_keys=True) + "\n" for record in records))


def read_manifest(path: Path, root: Path) -> Collection:
    """`root` is the folder that the names are relative to."""
    try:
        head, *records = map(json.loads, path.read_bytes().splitlines())
        items = tuple(
            Item(file_page(root / record["name"], record.pop("page")), **record) for record in records
        )
        taxonomy = tuple(Node(**node) for node in head.get("taxonomy", ()))
        return Collection(head["name"], items, tuple(head["notes"]), taxonomy)
    except (ValueError, KeyError, TypeError) as error:
        raise PaleotypeError(f"{path} is not a manifest of a collection. Run `dvc repro` again.") from error


def item_record(item: Item) -> dict[str, object]:
    values = {field.name: getattr(item, field.name) for field in fields(item) if field.name != "ref"}
    return values | {"page": item.page, "columns": dict(item.columns)}
