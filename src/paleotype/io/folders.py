"""Find the scans among the files of an archive."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from paleotype.console import listed
from paleotype.errors import PaleotypeError
from paleotype.io.locations import suffix_of
from paleotype.io.report_mark import PAGE, read_mark
from paleotype.io.signatures import LONGEST, SCAN_SUFFIXES, ZIP, begins_like_a_scan
from paleotype.outputs import RECORD, OutputFolder

ZIP_SUFFIXES = frozenset(ZIP.suffixes.split())
# Never opened: there may be as many of these as there are scans.
SIDE_SUFFIXES = frozenset({".xml", ".txt", ".json", ".csv", ".md5", ".xmp", ".db", ".html", ".hocr", ".thm"})
# Left by archivers, file servers and Windows, and full of thumbnails or deleted scans.
SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})
MLFLOW_FOLDERS = frozenset({"mlruns", "mlartifacts"})  # they hold the figures of training runs
SORTED_RECORD = ".paleotype-sorted"  # in a folder that `classify --sort-into` filled
# The first release kept no record of a sweep's plots. They lie beside its table of trials.
TRIALS, TRIALS_HEADER = "trials.csv", b"trial,role,state,"
SWEEP_PLOTS = ("scores.png", "history.png", "importances.png")
OWN_OUTPUT = "written by paleotype"


def find_images(paths: Iterable[Path], skip: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield files as they are given, and the scans under each folder by name, except those in `skip`."""
    walk = Walk(skip=list(skip))
    for path in map(Path, paths):
        if path.is_dir():
            yield from walk.files(path)
        elif path.exists():
            yield path
        else:
            raise PaleotypeError(f"{path} does not exist. Give an image, a PDF or a folder of them.")


def is_hidden(name: str) -> bool:
    """Tell whether a file or folder of this name is left out without a word."""
    return name.startswith(".") or name in SYSTEM_FOLDERS or name in MLFLOW_FOLDERS


def is_mets_name(name: str) -> bool:
    """Tell whether a file in a folder or a ZIP file is worth opening as METS."""
    return name.lower().endswith(".xml") and "mets" in name.lower()


def describe_files(by_extension: Counter[str]) -> str:
    """Spell out counts of files, as in `120 .xml, 2 .docx`."""
    return listed([f"{count:,} {kind}" for kind, count in by_extension.most_common()], most=20)


@dataclass
class Walk:
    """A search through folders, which counts by extension the files that it passes over."""

    skip: list[Path] = field(default_factory=list)
    books: bool = False  # also yield ZIP files, and each folder's METS files before all else in it
    passed_over: Counter[str] = field(default_factory=Counter)

    def files(self, folder: Path) -> Iterator[Path]:
        """Yield the scans in and below a folder, by name. What paleotype wrote there is never among them."""
        root = folder.resolve()
        closed = {_identity(each) for each in (*self.skip, *root.parents) if each.exists()}
        return self._walk(folder, root, closed, frozenset(), is_top=True)

    def pass_over(self, name: str) -> None:
        """Count a file that is not read."""
        self.passed_over[suffix_of(name) or "without an extension"] += 1

    def _walk(
        self, folder: Path, root: Path, closed: set[object], outputs: frozenset[str], is_top: bool = False
    ) -> Iterator[Path]:
        identity = _identity(folder)
        if identity in closed:  # such as a link back to a folder that is being read
            return
        # Only names are kept, as one folder may hold a whole archive.
        names, folders, records = [], set(), set()
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name in (RECORD, SORTED_RECORD, PAGE, TRIALS):
                    records.add(entry.name)
                if not is_hidden(entry.name):
                    names.append(entry.name)
                    if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                        folders.add(entry.name)
        if records:
            outputs |= {str(folder / name) for name in _own_files(folder, records, is_top)}
        names.sort(reverse=True)
        if self.books:
            names.sort(key=is_mets_name)
        while names:
            path = folder / (name := names.pop())
            if outputs and str(path) in outputs:
                if suffix_of(name) in SCAN_SUFFIXES:
                    self.passed_over[OWN_OUTPUT] += 1
            elif name in folders:
                yield from self._enter(path, root, closed | {identity}, outputs)
            elif _is_scan(path) or (self.books and (suffix_of(name) in ZIP_SUFFIXES or is_mets_name(name))):
                yield path
            else:
                self.pass_over(name)

    def _enter(
        self, folder: Path, root: Path, closed: set[object], outputs: frozenset[str]
    ) -> Iterator[Path]:
        target = folder.resolve() if folder.is_symlink() else None
        if target and target.is_relative_to(root) and not any(map(is_hidden, target.relative_to(root).parts)):
            return  # its scans are found under their own names
        if os.access(folder, os.R_OK | os.X_OK):
            yield from self._walk(folder, root, closed, outputs)
        else:
            yield folder  # to be reported as unreadable, not passed over


def _own_files(folder: Path, records: set[str], is_top: bool) -> Iterator[str]:
    """Name what paleotype wrote in a folder. The user's scans may lie beside it."""
    if RECORD in records and not (is_top and SORTED_RECORD in records):  # sorted copies can be asked for
        yield from OutputFolder(folder).names()
    if PAGE in records and (report := read_mark(folder)):
        yield from report.files
    if TRIALS in records:
        with suppress(OSError), (folder / TRIALS).open("rb") as table:
            yield from SWEEP_PLOTS if table.read(len(TRIALS_HEADER)) == TRIALS_HEADER else ()


def _identity(folder: Path) -> object:
    status = folder.stat()
    # Some network drives give every folder the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(folder.resolve())


def _is_scan(path: Path) -> bool:
    """By extension, so that a damaged scan is reported; failing that, as for `folio.001`, by content."""
    suffix = path.suffix.lower()
    if suffix in SCAN_SUFFIXES:
        return True
    if suffix in SIDE_SUFFIXES:
        return False
    if not os.path.exists(path):  # noqa: PTH110 - a dead link may be a book on a disk that is not mounted
        return os.path.lexists(path)
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return begins_like_a_scan(file.read(LONGEST))
