"""`data.dvc`: which version of which collection `data/` holds. The project is the current folder."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from dvc.exceptions import DvcException
from dvc.logger import set_loggers_level
from dvc.repo import Repo

from paleotype.config.loading import read_yaml
from paleotype.errors import PaleotypeError
from paleotype.files import project_template, write_atomically
from paleotype.pipeline.paths import DATA, DATA_POINTER
from paleotype.workspace import project_root

SAMPLE = "rendered-sample"
CORRECTED = "corrected"
QUIET = 100  # above every level of logging


def point_at_sample() -> None:
    """Write a `data.dvc` that names the rendered sample."""
    (listing,) = _sample_objects().glob("*/*.dir")
    data = {"md5": listing.parent.name + listing.name, "hash": "md5", "path": DATA.name}
    _write_pointer({"outs": [data], "meta": {"collection": SAMPLE}})


def collection_name() -> str | None:
    """Return the name of the project's collection, if it has one yet."""
    return _meta().get("collection")


def name_for(folder_name: str) -> str:
    """Name a collection after its folder, unless the user has named one from that folder before."""
    return _meta().get("collection", folder_name) if _meta().get("folder") == folder_name else folder_name


def has_corrections_to(folder_name: str) -> bool:
    """Tell whether `data/` is a copy of this folder that `paleotype add` has since changed."""
    return DATA.exists() and _meta().get("folder") == folder_name and CORRECTED in _meta()


def mark_corrected(corrected: bool) -> None:
    """Note in `data.dvc` whether `paleotype add` has changed the collection since it was copied in."""
    if corrected != (CORRECTED in _meta()):
        meta = {key: value for key, value in _meta().items() if key != CORRECTED}
        _write_pointer(_pointer() | {"meta": meta | ({CORRECTED: "by paleotype add"} if corrected else {})})


def in_sample(file: Path) -> bool:
    """Tell whether the file is one of the sample's, and so can be had again."""
    return _sample_has(hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest())


def names_sample() -> bool:
    """Tell whether `data.dvc` names the sample as it is shipped."""
    return any(_sample_has(out.get("md5", "")) for out in _pointer().get("outs", []))


def restore() -> None:
    """Make `data/` from DVC's cache, the sample or the user's remote."""
    assert not DATA.exists()
    remedy = "Set the remote that it was pushed to, or give a collection to `paleotype init . --data`."
    with _dvc("data/ is missing, and the collection in data.dvc cannot be fetched", remedy) as repo:
        # Where the cache has everything there need be no remote; where it has not, the checkout says so.
        with suppress(DvcException):
            repo.fetch([str(DATA_POINTER)], remote=SAMPLE if names_sample() else None)
        try:
            repo.checkout([str(DATA_POINTER)])
        except DvcException:
            # A part of a collection must not be taken for a new version of it.
            shutil.rmtree(DATA, ignore_errors=True)
            raise


def record(name: str | None = None, folder_name: str | None = None) -> str:
    """Put `data/` in DVC's cache and its version in `data.dvc`. Return the collection's name."""
    with _dvc("data/ cannot be versioned", "Mend that and run this again.") as repo:
        repo.add(str(DATA), relink=False)
    name = name or collection_name()
    if name is None or (name == SAMPLE and not any(in_sample(f) for f in DATA.rglob("*") if f.is_file())):
        name = project_root().name  # data/ was filled by hand
    meta = {"collection": name} | ({"folder": folder_name} if folder_name else {})
    if not meta.items() <= _meta().items():
        _write_pointer(_pointer() | {"meta": _meta() | meta})
    return name


def _pointer() -> dict[str, Any]:
    return read_yaml(DATA_POINTER) if DATA_POINTER.exists() else {}


def _meta() -> dict[str, str]:
    meta = _pointer().get("meta")
    return {key: str(value) for key, value in meta.items()} if isinstance(meta, dict) else {}


def _write_pointer(pointer: dict[str, Any]) -> None:
    write_atomically(DATA_POINTER, yaml.safe_dump(pointer, sort_keys=False, allow_unicode=True))


def _sample_objects() -> Path:
    return project_template() / "sample" / "files" / "md5"


def _sample_has(md5: str) -> bool:
    return (_sample_objects() / md5[:2] / md5[2:]).is_file()


@contextmanager
def _dvc(failure: str, remedy: str) -> Iterator[Repo]:
    # Git tracks the sample's remote. It is in no config file, so that no `dvc push` can put scans there.
    config = {"remote": {SAMPLE: {"url": str(project_template() / "sample")}}}
    try:
        with set_loggers_level(QUIET), Repo(config=config) as repo:
            yield repo
    except DvcException as error:
        raise PaleotypeError(f"{failure} ({' '.join(str(error).split())[:200]}). {remedy}") from error
