"""A report's folder. A report replaces an earlier one about the same thing, by the rule in `outputs`."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from paleotype.console import say
from paleotype.errors import PaleotypeError
from paleotype.files import value_digest
from paleotype.io.report_mark import PAGE, Mark, read_mark
from paleotype.outputs import OutputFolder

LONGEST_NAME = 60  # letters, each of up to four bytes
WRITING_SECONDS = 60  # from the first file of a report to its last
SET_ASIDE = ".earlier-report-"

Content = str | bytes | Callable[[Path], object]  # or a function that writes it to a path


@dataclass(frozen=True)
class Destination:
    """Where a report goes: an `index.html`, and the files that belong to it."""

    folder: Path
    about: Sequence[object]  # the kind of report, and whatever tells two of that kind apart
    numbered: bool = False  # if the folder is taken, use FOLDER-2 and so on

    @classmethod
    def of(cls, given: Path | None, parent: str, name: str, *about: object) -> "Destination":
        """Choose the folder that the user gave, or else `parent/name`."""
        usual = Path(parent, name.lstrip(".")[:LONGEST_NAME] or "unnamed")
        return cls(given or usual, (parent, *about), numbered=given is None)

    def check(self, *files: str) -> Path:
        """Return the folder for the page and these files, or raise. Call it before the work starts."""
        folder, numbers = self.folder, count(2)
        while self.numbered and folder.exists():
            if read_mark(folder) or not any(folder.glob("[!.]*")):
                with suppress(PaleotypeError):
                    return self._checked(folder, files)
            folder = Path(f"{self.folder}-{next(numbers)}")
        return self._checked(folder, files)

    def check_apart_from(self, collection: Path) -> None:
        """Raise if the report would lie directly in the collection's own folder."""
        if collection.is_dir() and collection.resolve() == self.folder.resolve():
            raise PaleotypeError(
                f"In {self.folder}, the report's table would be taken for the collection's labels."
                " Name another folder."
            )

    def write(self, page: str, files: Mapping[str, Content]) -> Path:
        """Write the page and its files, named by their paths within the folder. Returns the folder."""
        folder = self.write_page(page, *files)
        outputs = OutputFolder(folder)
        for name, content in files.items():
            with outputs.write(name) as partial:
                if callable(content):
                    content(partial)
                else:
                    partial.write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    def write_page(self, page: str, *names: str) -> Path:
        """Remove the earlier report's unchanged files, and write a page that claims these names."""
        folder = self.check(*names)
        outputs = OutputFolder(folder)
        _set_aside(folder, _unrecorded(outputs))
        for name in (read_mark(folder) or Mark()).files:
            outputs.remove(name)
        with outputs.write(PAGE) as partial:
            partial.write_bytes(Mark(self._about, names).put_in(page).encode())
        return folder

    @property
    def _about(self) -> str:
        return value_digest(list(map(str, self.about)))[:16]

    def _checked(self, folder: Path, files: Sequence[str]) -> Path:
        if folder.exists() and not folder.is_dir():
            raise PaleotypeError(f"{folder} is a file. Name a folder for the report.")
        earlier = read_mark(folder)
        if earlier and earlier.about != self._about:
            raise PaleotypeError(f"{folder} holds a report about something else. Name another folder.")
        outputs = OutputFolder(folder)
        unrecorded = _unrecorded(outputs)
        for name in (PAGE, *files):
            if not (folder / name).is_dir():
                outputs.check(name, lambda path: path in unrecorded)
            elif not (earlier and name in earlier.files):
                raise PaleotypeError(f"{folder / name} was not written by paleotype. Name another folder.")
        return folder


def _unrecorded(outputs: OutputFolder) -> list[Path]:
    """List the files of an earlier report that have no recorded hash, but whose dates show no later edit.

    The first release recorded no hashes, and a report may be copied without its hidden record.
    """
    earlier, recorded = read_mark(outputs.folder), outputs.names()
    paths = [outputs.folder / name for name in (PAGE, *earlier.files)] if earlier else []
    dates = {path: path.stat().st_mtime for path in paths if path.is_file()}
    return [
        path
        for path, date in dates.items()
        if path.relative_to(outputs.folder).as_posix() not in recorded
        and date <= min(dates.values()) + WRITING_SECONDS
    ]


def _set_aside(folder: Path, paths: list[Path]) -> None:
    """Dates cannot prove that a file is unchanged, so such files are kept."""
    if paths:
        kept = Path(tempfile.mkdtemp(prefix=SET_ASIDE, dir=folder))
        for path in paths:
            target = kept / path.relative_to(folder)
            target.parent.mkdir(exist_ok=True)
            path.rename(target)
        say(f"The earlier report could not be checked for edits, so it was moved to {kept}.")
