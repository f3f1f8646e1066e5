"""Where a report goes. It replaces an earlier report about the same thing, wholly, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.files import value_digest, write_atomically
from paleotype.io.report_mark import PAGE, Mark, read_mark

LONGEST_NAME = 60  # letters, each of up to four bytes


@dataclass(frozen=True)
class Destination:
    folder: Path
    about: Sequence[object]  # the kind of report, and whatever tells two of that kind apart
    numbered: bool = False  # if the folder is taken, use FOLDER-2 and so on

    @classmethod
    def of(cls, given: Path | None, parent: str, name: str, *about: object) -> "Destination":
        """The folder that the user gave, or else `parent/name`."""
        usual = Path(parent, name.lstrip(".")[:LONGEST_NAME] or "unnamed")
        return cls(given or usual, (parent, *about), numbered=given is None)

    def check(self, *files: str) -> Path:
        """The folder for the page and these files. Ask before the work too, so that none is wasted."""
        if not self.numbered:
            if obstacle := self._obstacle(self.folder, files):
                raise PaleotypeError(obstacle)
            return self.folder
        folders = chain([self.folder], (Path(f"{self.folder}-{number}") for number in count(2)))
        return next(
            folder
            for folder in folders
            if not self._obstacle(folder, files) and (read_mark(folder) or not any(folder.glob("*")))
        )

    def check_apart_from(self, collection: Path) -> None:
        if collection.is_dir() and collection.resolve() == self.folder.resolve():
            raise PaleotypeError(
                f"In {self.folder}, the report's table would be taken for the collection's labels."
                " Name another folder."
            )

    def write_page(self, page: str, *files: str) -> Path:
        """Returns the folder. Write `files` afterwards, so that an interrupted run leaves none unclaimed."""
        folder = self.check(*files)
        for name in (read_mark(folder) or Mark()).files:
            if not (folder / name).is_dir():
                (folder / name).unlink(missing_ok=True)
        write_atomically(folder / PAGE, Mark(self._about, files).put_in(page))
        return folder

    @property
    def _about(self) -> str:
        return value_digest(list(map(str, self.about)))[:16]

    def _obstacle(self, folder: Path, files: Sequence[str]) -> str | None:
        if folder.exists() and not folder.is_dir():
            return f"{folder} is a file. Name a folder for the report."
        earlier = read_mark(folder)
        if earlier and earlier.about != self._about:
            return f"{folder} holds a report about something else. Name another folder."
        own = (PAGE, *earlier.files) if earlier else ()
        if taken := [name for name in (PAGE, *files) if name not in own and (folder / name).exists()]:
            return f"{folder} has a {taken[0]} that is not from a paleotype report. Name another folder."
        return None
