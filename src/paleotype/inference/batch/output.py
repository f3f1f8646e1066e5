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
from paleotype.inference.batch.rows import (
    CHECK,
    PLACE,
    SAFE,
    Fields,
    ForeignRowError,
    OutputRow,
    RowFormat,
    is_intact,
)
from paleotype.inference.model_file import BUNDLED
from paleotype.inference.predictor import Model
from paleotype.inference.routes import COLUMN as ROUTE

LOCK_WAIT = 2  # seconds: a run that was just killed may still hold the lock


class Output:
    """The file that `-o` names."""

    def __init__(self, path: Path, rows: RowFormat, index: RunIndex) -> None:
        self._name, self._path = path, path.resolve()
        self._rows, self._index = rows, index

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out of the file."""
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

    def load(self, model: Model) -> None:
        """Take up the rows of earlier runs, in this run's columns."""
        if not self._path.exists():
            return
        with self._path.open(encoding="utf-8-sig", errors="surrogateescape", newline="\n") as file:
            try:
                for fields, line in self._rows.parse(file):
                    if fields["model"] != model.identity:
                        raise self._other_model(str(fields["model"]), model)
                    self._index.add_earlier_row(self._brought_up_to_date(fields, line, model))
            except ForeignRowError as error:
                raise self._left_alone(f"line {error} is not a row of paleotype classify") from None
            except UnicodeEncodeError:
                raise self._left_alone("is not in UTF-8, so another program has saved it") from None

    def _brought_up_to_date(self, fields: Fields, line: str, model: Model) -> OutputRow:
        if CHECK not in fields:
            line.encode()  # raises if it was not UTF-8
            return self._rows.row(_with_new_fields(fields, model), _seems_edited(fields))
        edited = not is_intact(fields, line)
        routed = self._rows.routed(fields)
        if edited and fields.get(ROUTE) and not routed:
            raise self._left_alone(f"has an edited row that would lose its {ROUTE} without --routes")
        same_columns = (ROUTE in fields) == bool(routed)
        if same_columns and (edited or fields.get(ROUTE) == routed.get(ROUTE)):
            return OutputRow.of(fields, line if line.endswith("\n") else f"{line}\n", edited)
        return self._rows.row(fields, edited)

    def _other_model(self, identity: str, model: Model) -> PaleotypeError:
        bundled = (name for name, path in BUNDLED.items() if Model(path).identity == identity)
        if name := next(bundled, None):
            return PaleotypeError(
                f"{self._name} holds rows of the model {name} ({identity}), and this one is {model.identity}."
                f" Add -m {name} to go on, with neither --only nor --precision, or choose another -o."
            )
        return PaleotypeError(
            f"{self._name} holds rows of the model {identity}, and this one is {model.identity}."
            " Give that model with -m, and the same --only and --precision, or choose another -o."
        )

    def _left_alone(self, cause: str) -> PaleotypeError:
        return PaleotypeError(
            f"{self._name} {cause}. The file is left alone: choose another -o, or remove it."
        )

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
        """Give a function that adds a row to the file at once."""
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


def _with_new_fields(fields: Fields, model: Model) -> Fields:
    """Migrate a row of the first release, whose only safe answers were the `ok` and the blank ones."""
    safe = {"ok": fields["label"], "blank": "blank"}.get(fields["status"]) or None
    node = model.taxonomy[safe or ""]
    return (
        dict(zip(SAFE, (safe, node.iso15924, node.production), strict=True)) | dict.fromkeys(PLACE) | fields
    )


def _seems_edited(fields: Fields) -> bool:
    """A row of the first release has no checksum, but its label was always the likeliest class."""
    chances = fields["probabilities"]
    return chances.get(fields["label"]) != max(chances.values()) if chances else bool(fields["label"])
