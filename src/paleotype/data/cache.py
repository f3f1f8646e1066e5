"""Training inputs, cut once from each page and kept on disk.

A view's cache is a folder of shards: `NAME.pixels` holds inputs end to end, and `NAME.index` says which
belong to which page, with their checksum. Shards never change, so any number of processes can read and
add them at once. A page whose inputs fail their checksum is cut again, into a new shard.
"""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ViewConfig
from paleotype.console import progress
from paleotype.data.cache_files import checksum, read_checked, write_checked
from paleotype.data.collection import Collection, Item
from paleotype.data.kinds import kind_of
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import atomic_write, cache_folder, value_digest
from paleotype.io.decoding import read_scan
from paleotype.parallel import Executor
from paleotype.views.inputs import VIEWS, cut_inputs, training_side
from paleotype.views.lpq import feature_count

SHARD_PAGES = 1000  # the most work that an interruption loses

Place = tuple[str, int, int, int]  # shard, first byte, end, count of inputs


@dataclass
class Prepared:
    """The cached inputs of a collection's pages, in one view. It is small enough to send to workers."""

    folder: Path
    view: ViewConfig
    places: dict[str, Place]
    _shards: dict[str, NDArray] = field(default_factory=dict, repr=False)

    def __getstate__(self) -> dict[str, object]:
        # Pickling a memory map would copy its content to every worker.
        return self.__dict__ | {"_shards": {}}

    @property
    def digest(self) -> str:
        """A hash of the view and of which pages are here."""
        return value_digest([self.folder.name, sorted(self.places)])

    def count(self, item: Item) -> int:
        """Return the number of the page's inputs, which is 0 if it is blank."""
        return self.places[item.key][3]

    def inputs(self, item: Item) -> NDArray:
        """Return the page's inputs as a read-only array, one along its first axis for each."""
        shard, start, end, count = self.places[item.key]
        features = self.view.name == "texture"
        shape = (feature_count(self.view),) if features else (training_side(self.view),) * 2
        kind = np.float32 if features else np.uint8
        if not count:
            return np.empty((0, *shape), kind)
        if shard not in self._shards:
            self._shards[shard] = np.asarray(np.memmap(self.folder / f"{shard}.pixels", np.uint8, "r"))
        return self._shards[shard][start:end].view(kind).reshape(count, *shape)


def prepare(collection: Collection, view: ViewConfig, executor: Executor = Executor()) -> Prepared:
    """Cut the inputs of each page that the cache lacks or holds damaged, and return those of all."""
    if view.name == "texture" and view.region is None:
        view = replace(view, region="patches" if kind_of(collection) == "pages" else "line")
    # How many are read to answer changes nothing here.
    settings = asdict(view) | {"inputs": None, "first_inputs": None}
    name = f"{view.name}-{value_digest(settings)[:12]}"
    folder = cache_folder() / "prepared" / name
    places = _sound_places(folder, {item.key for item in collection.items})
    missing = list({item.key: item for item in collection.items if item.key not in places}.values())
    cut = executor.map(partial(_training_inputs, view=view), missing)
    pages = zip(missing, progress(cut, f"preparing {view.name}", len(missing)), strict=True)
    for _ in range(0, len(missing), SHARD_PAGES):
        places |= _write_shard(folder, islice(pages, SHARD_PAGES))
    return Prepared(folder, view, {item.key: places[item.key] for item in collection.items})


def _training_inputs(item: Item, view: ViewConfig) -> NDArray:
    try:
        scan = read_scan(item.ref, VIEWS[view.name].long_side)
    except UnreadableImageError as error:
        raise PaleotypeError(f"{item.name} cannot be read: {error}") from None
    return cut_inputs(scan, view, training=True).pixels


def _sound_places(folder: Path, keys: set[str]) -> dict[str, Place]:
    places: dict[str, Place] = {}
    for path in sorted(folder.glob("[!.]*.index")):
        index = json.loads(read_checked(path) or "{}")
        with suppress(OSError), path.with_suffix(".pixels").open("rb") as file:
            for key, (start, end, count, expected) in index.items():
                if key in keys and key not in places:
                    file.seek(start)
                    if checksum(key, file.read(end - start)) == expected:
                        places[key] = path.stem, start, end, count
    return places


def _write_shard(folder: Path, pages: Iterator[tuple[Item, NDArray]]) -> dict[str, Place]:
    shard = uuid.uuid4().hex
    index = {}
    with atomic_write(folder / f"{shard}.pixels") as path, path.open("wb") as file:
        for item, inputs in pages:
            start, content = file.tell(), inputs.tobytes()
            file.write(content)
            index[item.key] = start, file.tell(), len(inputs), checksum(item.key, content)
    write_checked(folder / f"{shard}.index", json.dumps(index).encode())
    return {key: (shard, start, end, count) for key, (start, end, count, _) in index.items()}
