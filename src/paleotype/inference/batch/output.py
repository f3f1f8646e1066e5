"""The output file, which is also the only record of how far a run has come."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout

from paleotype.errors import PaleotypeError
from paleotype.files import atomic_write, file_digest
from paleotype.inference.batch.index import RunIndex
from paleotype.inference.batch.rows import ForeignRowError, RowFormat

LOCK_WAIT = 2  # seconds: a run that was just killed may still hold the lock


class Output:
    def __init__(self, path: Path, rows: RowFormat, index: RunIndex) -> None:
        self._name, self._path = path, path.resolve()
        self._rows, self._index = rows, index

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._path.with_name(f".{self._path.name}.lock"))
        try:
            held = lock.acquire(timeout=LOCK_WAIT)
        except Timeout:
            raise PaleotypeError(
                f"another run is writing {self._name}. Wait for it, or choose another -o."
            ) from None
        with held:
            yield

    def load(self, model: str) -> None:
        """Take up the rows of earlier runs."""
        if not self._path.exists():
            return
        with self._path.open(encoding="utf-8", errors="replace", newline="\n") as file:
            try:
                for row in self._rows.parse(file):
                    if row.model != model:
                        raise PaleotypeError(
                            f"{self._name} holds rows of the model {row.model}, and this one is {model}."
                            " Give that model with -m, or choose another -o."
                        )
                    self._index.add_row(row)
            except ForeignRowError as error:
                raise PaleotypeError(
                    f"{self._name} line {error} is not a row of paleotype classify."
                    " The file is left alone: choose another -o, or remove it."
                ) from None

    def settle(self) -> None:
        """Make the file hold the index's rows and no others, in order, in one step."""
        if self._path.exists():
            wanted = hashlib.sha256()
            for line in self._lines():
                wanted.update(line)
            if wanted.hexdigest() == file_digest(self._path):
                return
        with self._writing(), atomic_write(self._path) as partial, partial.open("wb") as file:
            if self._path.exists():
                partial.chmod(self._path.stat().st_mode)
            file.writelines(self._lines())
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave an empty file in the old one's place

    @contextmanager
    def appending(self) -> Iterator[Callable[[str], None]]:
        with self._path.open("ab", buffering=0) as file:

            def append(line: str) -> None:
                rest = line.encode()
                with self._writing():
                    while rest:
                        rest = rest[file.write(rest) :]

            yield append

    def _lines(self) -> Iterator[bytes]:
        return map(str.encode, chain([self._rows.header()], self._index.lines()))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PaleotypeError(
                f"{self._name} cannot be written: {error.strerror}."
                " Mend that and run the same command to go on."
            ) from error
