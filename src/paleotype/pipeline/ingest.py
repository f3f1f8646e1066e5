"""The first stage. It runs on every `dvc repro`, so it imports nothing heavy until something has changed."""

import os
from importlib.metadata import version
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.files import file_digest, value_digest, write_atomically
from paleotype.pipeline import paths
from paleotype.pipeline.params import starting_weights
from paleotype.pipeline.paths import DATA, DATA_POINTER, EXPERIMENT, INGESTED, SCRATCH
from paleotype.workspace import dvc_experiment

STAMP = SCRATCH / "paleotype-ingested"


def ingest() -> str:
    """Note what DVC cannot watch by itself, bring `data.dvc` up to date, and list the labelled pages."""
    write_atomically(paths.VERSION, version("paleotype") + "\n")
    write_atomically(paths.STARTING_WEIGHTS, starting_weights())
    if dvc_experiment() or not EXPERIMENT.exists():
        write_atomically(EXPERIMENT, f"{dvc_experiment() or ''}\n")
    if STAMP.exists() and STAMP.read_text() == _stamp(_listing()):
        return "data/ has not changed. To copy a collection in anew, give it as DATA= or to `paleotype init`."
    return _read_data()


def _read_data() -> str:
    from dataclasses import replace

    from paleotype.console import counted
    from paleotype.data.manifest import write_manifest
    from paleotype.data.reading import read_collection
    from paleotype.pipeline import data_version as versioning
    from paleotype.pipeline.data_copy import local_file

    if not DATA.exists():
        versioning.restore()
    listing = _listing()  # taken first, so that an edit made meanwhile is seen next time
    collection = read_collection(DATA, allow_missing=True)  # the audit's page names what is missing
    files = {item.name: local_file(item.ref) for item in collection.items if not item.missing}
    for folder, name in {file.parent: name for name, file in files.items() if file}.items():
        if not folder.resolve().is_relative_to(Path.cwd() / DATA):
            raise PaleotypeError(
                f"{name} lies outside data/, where data.dvc cannot version it. "
                "Copy the collection in with `paleotype init . --data COLLECTION`."
            )
    name = versioning.record()
    write_manifest(replace(collection, name=name), INGESTED)
    write_atomically(STAMP, _stamp(listing))
    sizes = f"{counted(len(collection), 'page')} in {counted(len(collection.classes), 'class')}"
    return "\n".join([f"{name}: {sizes}.", *collection.notes])


def _listing() -> list[tuple[object, ...]]:
    """List the files in a way that shows any edit, even one that puts the modification time back."""
    listing: list[tuple[object, ...]] = []
    for folder, folders, files in os.walk(DATA):
        for name in folders + files:
            path = os.path.join(folder, name)  # noqa: PTH118 - several times quicker than pathlib
            found = os.stat(path, follow_symlinks=os.path.exists(path))  # noqa: PTH110, PTH116
            listing.append((path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return sorted(listing)


def _stamp(listing: list[tuple[object, ...]]) -> str:
    written = [
        file_digest(path) if path.exists() else None for path in (DATA_POINTER, INGESTED, paths.VERSION)
    ]
    return value_digest([listing, written, Path(".dvc", "cache").exists()])
