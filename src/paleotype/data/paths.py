"""Paths and names as tables spell them, which may be on another kind of system."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PureWindowsPath

from paleotype.data.sheets import INVISIBLE
from paleotype.errors import PaleotypeError
from paleotype.files import written_name
from paleotype.io.locations import is_url, normalised
from paleotype.io.packages import member_named
from paleotype.io.pages import FilePage, PageRef, file_page


def folded(text: str) -> str:
    """Return a form of the text that ignores case, spacing and Unicode normalisation."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def spelling(name: str) -> str:
    """Fold a label, unless it is one character: `a` and `A` are two glyphs."""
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


def location_of(ref: PageRef) -> str | Path:
    """Return the path or address of a page's file."""
    return ref.path if isinstance(ref, FilePage) else ref.identity


def page_at(path: Path) -> PageRef:
    """Refer to the first page of one file, which may lie in a ZIP file, as `book.zip/0001.jpg` does."""
    return (None if os.path.lexists(path) else member_named(path)) or file_page(path)


def name_from(root: Path, location: str | Path) -> str:
    """Name a file by its path from `root`, with forward slashes. An address is its own name."""
    if is_url(location):
        return str(location)
    path = Path(location)
    tops = (top for top in (root, normalised(root)) if path.is_relative_to(top))
    return next((path.relative_to(top) for top in tops), path).as_posix()


class FileFinder:
    """Finds files from `root`, allowing for backslashes, case, Unicode form and another machine's drive."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, written: str) -> Path | None:
        """Return the file that a table's cell names, or None if there is none."""
        return self._find(written, os.path.isfile)  # Path's own test raises for an overlong name

    def find_folder(self, written: str) -> Path | None:
        """Return the folder that a cell names. The table's own folder, or one above it, does not count."""
        folder = self._find(written, os.path.isdir)
        return None if folder is None or self.root.resolve().is_relative_to(folder.resolve()) else folder

    def find_member(self, written: str) -> Path | None:
        """Return the whole path for a cell such as `book.zip/0001.jpg`, if its ZIP file is there."""
        found = re.fullmatch(r"(.+?\.zip)[\\/](.+)", written, re.IGNORECASE)
        archive = self.find(found[1]) if found else None
        return archive / found[2].replace("\\", "/") if found and archive else None

    def _find(self, written: str, exists: Callable[[Path], bool]) -> Path | None:
        return next((path for path in self._candidates(written) if path and exists(path)), None)

    def _candidates(self, written: str) -> Iterator[Path | None]:
        yield (exact := self.root / written)
        if Path(written).is_absolute():
            yield self._walk(exact.parts)
        windows = PureWindowsPath(written)
        # An absolute path from another machine: its longest ending that exists beside the table.
        starts = range(1, len(windows.parts)) if windows.anchor else [0]
        yield from (self._walk(windows.parts[start:]) for start in starts)

    def _walk(self, parts: tuple[str, ...]) -> Path | None:
        path = self.root
        for part in parts:
            as_it_is = part == ".." or Path(part).is_absolute()
            names = [part] if as_it_is else self._listing(path).get(folded(part), [])
            if part not in names and len(names) != 1:
                return None
            path /= part if part in names else names[0]
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for entry in folder.iterdir() if folder.is_dir() and os.access(folder, os.R_OK) else ():
                as_read = INVISIBLE.sub("", written_name(entry.name))  # from a table that names it
                self._listings[folder][folded(as_read)].append(entry.name)
        return self._listings[folder]
