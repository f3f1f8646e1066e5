"""Training inputs, cut once from each page and kept on disk.

A view's cache is a folder of shards: `NAME.pixels` holds inputs end to end, and `NAME.json` says which
belong to which page. Shards never change, so any number of processes can read and add them at once.
"""

import json
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ViewConfig
from paleotype.console import progress
from paleotype.data.collection import Collection, Item
from paleotype.data.kinds import kind_of
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import atomic_write, cache_folder, value_digest, write_atomically
from paleotype.io.decoding import read_scan
from paleotype.parallel import Executor
from paleotype.views.inputs import VIEWS, cut_inputs, training_side
from paleotype.views.lpq import feature_count

SHARD_PAGES = 1000  # the most work that an interruption loses

Place = tuple[str, int, int]  # shard, first input, count


@dataclass
class Prepared:
    folder: Path
    view: ViewConfig
    places: dict[str, Place]
    _shards: dict[str, NDArray] = field(default_factory=dict, repr=False)

    def __getstate__(self) -> dict[str, object]:
        # Pickling a memory map would copy its content to every worker.
        return self.__dict__ | {"_shards": {}}

    @property
    def digest(self) -> str:
        return value_digest([self.folder.name, sorted(self.places)])

    def count(self, item: Item) -> int:
        return self.places[item.key][2]

    def inputs(self, item: Item) -> NDArray:
        shard, first, count = self.places[item.key]
        if not count or shard not in self._shards:
            features = self.view.name == "texture"
            shape = (feature_count(self.view),) if features else (training_side(self.view),) * 2
            kind = np.float32 if features else np.uint8
            if not count:
                return np.empty((0, *shape), kind)
            mapped = np.memmap(self.folder / f"{shard}.pixels", kind, "r")
            self._shards[shard] = np.asarray(mapped).reshape(-1, *shape)
        return self._shards[shard][first : first + count]


def prepare(collection: Collection, view: ViewConfig, executor: Executor = Executor()) -> Prepared:
    if view.name == "texture" and view.region is None:
        view = replace(view, region="patches" if kind_of(collection) == "pages" else "line")
    # How many are read to answer changes nothing here.
    settings = asdict(view) | {"inputs": None, "first_inputs": None}
    name = f"{view.name}-{VIEWS[view.name].version}-{value_digest(settings)[:12]}"
    folder = cache_folder() / "prepared" / name
    places = {
        key: (index.stem, first, count)
        for index in folder.glob("[!.]*.json")
        if index.with_suffix(".pixels").exists()
        for key, (first, count) in json.loads(index.read_bytes()).items()
    }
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


def _write_shard(folder: Path, pages: Iterator[tuple[Item, NDArray]]) -> dict[str, Place]:
    shard = uuid.uuid4().hex
    index, written = {}, 0
    with atomic_write(folder / f"{shard}.pixels") as path, path.open("wb") as file:
        for item, inputs in pages:
            file.write(inputs.tobytes())
            index[item.key] = (written, len(inputs))
            written += len(inputs)
    write_atomically(folder / f"{shard}.json", json.dumps(index))
    return {key: (shard, first, count) for key, (first, count) in index.items()}
