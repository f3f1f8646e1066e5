"""Find the scans among the files of an archive."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.io.report_mark import PAGE, read_mark
from paleotype.io.signatures import LONGEST, begins_like_a_scan

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".ptif", ".jp2", ".j2k", ".jpx", ".jpf"}
    | {".webp", ".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".pdf"}
)
# Never opened: there may be as many of these as there are scans.
SIDE_SUFFIXES = frozenset({".xml", ".txt", ".json", ".csv", ".md5", ".xmp", ".db", ".html", ".hocr", ".thm"})
# Left by archivers, file servers and Windows, and full of thumbnails or deleted scans.
SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})
MLFLOW_FOLDERS = frozenset({"mlruns", "mlartifacts"})  # they hold the figures of training runs


def find_images(paths: Iterable[Path], skip: Iterable[Path] = ()) -> Iterator[Path]:
    """Files as given, and the scans under each folder by name, passing over the folders in `skip`."""
    skipped = {_identity(folder) for folder in skip if folder.exists()}
    for path in map(Path, paths):
        if path.is_dir():
            root = path.resolve()
            yield from _walk(path, root, skipped | set(map(_identity, root.parents)))
        elif path.exists():
            yield path
        else:
            raise PaleotypeError(f"{path} does not exist. Give an image, a PDF or a folder of them.")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_FOLDERS or name in MLFLOW_FOLDERS


def _walk(folder: Path, root: Path, above: set[tuple[int, int]]) -> Iterator[Path]:
    identity = _identity(folder)
    if identity in above:  # a link back to a folder that is being read
        return
    # Only names are kept, as one folder may hold a whole archive.
    names, folders = [], set()
    with os.scandir(folder) as entries:
        for entry in entries:
            if not is_hidden(entry.name):
                names.append(entry.name)
                if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                    folders.add(entry.name)
    if PAGE in names and (report := read_mark(folder)):  # scans may lie beside a report's pictures
        names = [name for name in names if name not in report.files]
    names.sort(reverse=True)
    while names:
        name = names.pop()
        if name in folders:
            yield from _enter(folder / name, root, above | {identity})
        elif _is_image(path := folder / name):
            yield path


def _enter(folder: Path, root: Path, above: set[tuple[int, int]]) -> Iterator[Path]:
    target = folder.resolve() if folder.is_symlink() else None
    if target and target.is_relative_to(root) and not any(map(is_hidden, target.relative_to(root).parts)):
        return  # its scans are found under their own names
    if os.access(folder, os.R_OK | os.X_OK):
        yield from _walk(folder, root, above)
    else:
        yield folder  # to be reported as unreadable, not passed over


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _is_image(path: Path) -> bool:
    """By extension, so that a damaged scan is reported; failing that, as for `folio.001`, by content."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        return True
    if suffix in SIDE_SUFFIXES or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return begins_like_a_scan(file.read(LONGEST))
