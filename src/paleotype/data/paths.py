"""Finding the file that a table names, when the table was written on another kind of system."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from paleotype.data.sheets import INVISIBLE
from paleotype.errors import PaleotypeError
from paleotype.files import written_name


def folded(text: str) -> str:
    """The same for spellings that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def spelling(name: str) -> str:
    """Folded, unless it is one character: `a` and `A` are two glyphs."""
    return name if len(name) == 1 else folded(name)


def require_one_spelling(column: str, values: Iterable[tuple[str, str]], source: str) -> None:
    """Raise if two labels, or two books, differ only in case or spacing. Each value comes with its place.

    Two spellings would make two classes of one, or put one book on both sides of a split.
    """
    spellings: dict[str, dict[str, str]] = defaultdict(dict)
    for value, where in values:
        spellings[spelling(value) if column == "label" else folded(value)].setdefault(value, where)
    for found in spellings.values():
        if len(found) > 1:
            both = " and ".join(f"{value!r} ({where})" for value, where in found.items())
            raise PaleotypeError(
                f"In {source}, the {column}s {both} differ only in case or spacing. "
                "Spell them alike if they are one, or rename one."
            )


class FileFinder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, written: str) -> Path | None:
        if os.path.isfile(exact := self.root / written):  # noqa: PTH113 - Path raises for an overlong name
            return exact
        if Path(written).is_absolute() and (here := self._walk(exact.parts)):
            return here
        windows = PureWindowsPath(written)
        if not windows.anchor:
            return self._walk(windows.parts)
        # An absolute path from another machine: its longest ending that exists beside the table.
        endings = (self._walk(windows.parts[start:]) for start in range(1, len(windows.parts)))
        return next((path for path in endings if path), None)

    def _walk(self, parts: tuple[str, ...]) -> Path | None:
        path = self.root
        for part in parts:
            as_it_is = part == ".." or Path(part).is_absolute()
            names = [part] if as_it_is else self._listing(path).get(folded(part), [])
            if part not in names and len(names) != 1:
                return None
            path /= part if part in names else names[0]
        return path if path.is_file() else None

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for entry in folder.iterdir() if folder.is_dir() and os.access(folder, os.R_OK) else ():
                as_read = INVISIBLE.sub("", written_name(entry.name))  # from a table that names it
                self._listings[folder][folded(as_read)].append(entry.name)
        return self._listings[folder]
