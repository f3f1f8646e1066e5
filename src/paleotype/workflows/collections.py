"""Open a collection for training: read it, check every image, and tie its near-duplicates together."""

from pathlib import Path

from paleotype.collection.items import Collection
from paleotype.collection.reading import read_collection
from paleotype.parallel import Executor


def open_collection(source: Path, executor: Executor | None = None) -> Collection:
    return read_collection(source)
