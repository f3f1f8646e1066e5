"""Files that appear whole, their hashes, and the files that come with the package."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from paleotype.errors import PaleotypeError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, which replaces `path` only if the block succeeds."""
    require_ordinary(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_ordinary(path: Path) -> None:
    """Writing whole would put a file in the place of a pipe or a device, such as /dev/null."""
    if path.exists() and not path.is_file():
        raise PaleotypeError(f"{path} is a folder, a pipe or a device. Give the name of a file to write.")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a file whole, or not at all."""
    with atomic_write(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def written_name(path: str | Path) -> str:
    """A name need not be valid UTF-8, but a row must be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def value_digest(value: object) -> str:
    """A hash of anything that JSON can hold, the same in every process."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def project_template() -> Path:
    """The folder with `configs/` and the pipeline's files: in the wheel, or the checkout itself."""
    package = Path(__file__).parent
    return package / "project" if (package / "project").is_dir() else package.parents[1]


def cache_folder() -> Path:
    """Holds what can be made again: prepared pixels, fingerprints and checkpoints."""
    return Path(os.environ.get("PALEOTYPE_CACHE") or user_cache_path("paleotype")).absolute()
