"""The one rule for a command's output: paleotype replaces only what it wrote and nobody has changed since.

A hidden file in the output's folder lists the hash of each file that paleotype wrote there. A file that
carries its own checksum, such as a model file, needs no entry, and is recognised by its content.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.files import atomic_write, file_digest, require_ordinary

RECORD = ".paleotype-written"

Recogniser = Callable[[Path], bool]  # tells from its content alone that a file is as paleotype wrote it


class OutputFolder:
    """The files that paleotype wrote in and below a folder, named by their paths within it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._digests: dict[str, set[str]] = defaultdict(set)
        with suppress(FileNotFoundError, NotADirectoryError), (folder / RECORD).open("rb") as record:
            for line in record:
                with suppress(ValueError, TypeError):  # a line that a power cut left unfinished
                    name, digest = json.loads(line)
                    if not Path(name).anchor and ".." not in Path(name).parts:
                        self._digests[name].add(digest)

    def names(self) -> list[str]:
        """List the files that were written here, whatever has become of them since."""
        return list(self._digests)

    def is_unchanged(self, name: str) -> bool:
        """Tell whether the file is there, and is as paleotype wrote it."""
        path = self.folder / name
        return name in self._digests and path.is_file() and file_digest(path) in self._digests[name]

    def check(self, name: str, recognise: Recogniser | None = None) -> None:
        """Raise unless the file can be written, and nothing would be lost. Call it before the work starts.

        `recognise` is asked only about a file that has no entry in the record.
        """
        path = self.folder / name
        check_writable(path)
        if not path.exists() or not path.stat().st_size or self.is_unchanged(name):
            return
        if name in self._digests:
            raise _left_alone(path, "has been changed since paleotype wrote it")
        if not (recognise and recognise(path)):
            raise _left_alone(path, "was not written by paleotype, or has been changed since")

    @contextmanager
    def write(self, name: str, recognise: Recogniser | None = None) -> Iterator[Path]:
        """Give a temporary path to write to, which takes the file's place if the block succeeds."""
        with atomic_write(self.folder / name) as partial:
            yield partial
            self.check(name, recognise)  # again, as the work may have taken hours
            # Recorded first, so that after an interruption either version of the file is known.
            self.record(name, file_digest(partial))

    def record(self, name: str, digest: str) -> None:
        """Note that paleotype wrote the content with this SHA-256 under this name."""
        if digest not in self._digests[name]:
            self._digests[name].add(digest)
            with (self.folder / RECORD).open("ab") as record:
                record.write(f"\n{json.dumps([name, digest])}".encode())

    def remove(self, name: str) -> bool:
        """Delete the file if it is as paleotype wrote it, and tell whether it was."""
        unchanged = self.is_unchanged(name)
        if unchanged:
            (self.folder / name).unlink()
        return unchanged


def check_output(path: Path, recognise: Recogniser | None = None) -> None:
    """Raise unless this one file can be written, and nothing would be lost."""
    OutputFolder(path.parent).check(path.name, recognise)


def check_writable(path: Path) -> None:
    """Raise unless a file can be made at this path."""
    require_ordinary(path)
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise PaleotypeError(f"{path} cannot be written in {folder}. Choose another folder.")
    if path.exists() and not os.access(path, os.W_OK):
        raise _left_alone(path, "is read-only")


def _left_alone(path: Path, cause: str) -> PaleotypeError:
    return PaleotypeError(f"{path} {cause}, so it is left alone. Move it away, or choose another name.")
