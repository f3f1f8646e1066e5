"""Pair layout files with their scans, by the image that each names or else by the file's own name."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from paleotype.errors import PaleotypeError
from paleotype.io.folders import find_images, is_hidden
from paleotype.io.layout.document import Layout
from paleotype.io.locations import common_folder, normalised, parts_below
from paleotype.io.signatures import SCAN_SUFFIXES

Parts = tuple[str, ...]  # a path within the folder of scans or of layout files


@dataclass(frozen=True)
class Pairing:
    """A scan, the layout file that describes it, and where that file's copy goes."""

    scan: Path
    layout: Path
    copy: Path


@dataclass(frozen=True)
class Unpaired:
    """A scan that has no layout file, or several."""

    scan: Path
    cause: str


def pair_layouts(
    paths: Sequence[Path], kind: type[Layout], layouts: Path, output: Path
) -> list[Pairing | Unpaired]:
    """Find the layout file of each scan in `paths`. `layouts` and `output` are each a file or a folder."""
    if not layouts.is_dir():
        copy = output if output.suffix.lower() == ".xml" else output / layouts.name
        if copy.resolve() == layouts.resolve():
            raise PaleotypeError(f"{layouts} is never overwritten. Choose another -o for its copy.")
        return [Pairing(_scan_of(layouts, kind.image_name(layouts) or "", paths), layouts, copy)]
    if output.resolve() == layouts.resolve():
        raise PaleotypeError(
            f"the files in {layouts} are never overwritten. Choose another -o for their copies."
        )
    scans = _Scans(paths)
    claims: dict[Parts, list[_Claim]] = defaultdict(list)
    for file in _layout_files(layouts, skip=output):
        folder, image_name = file.parent.relative_to(layouts).parts, kind.image_name(file)
        if scan := scans.find(folder, image_name or "") or scans.find(folder, file.stem):
            rank = image_name is not None, _page((*folder, file.stem)) == _page(scan)
            claims[_page(scan)].append(_Claim(rank, scans.paths[scan], file))
    pairings: list[Pairing | Unpaired] = []
    for page, first in scans.pages.items():
        best = max((claim.rank for claim in claims[page]), default=None)
        match [claim for claim in claims[page] if claim.rank == best]:
            case []:
                pairings.append(Unpaired(first, f"no {kind.NAME} file in {layouts} describes it"))
            case [one]:
                pairings.append(Pairing(one.scan, one.layout, output / one.layout.relative_to(layouts)))
            case [one, other, *_]:
                cause = f"{one.layout} and {other.layout} both describe it; give the folder of one of them"
                pairings.append(Unpaired(first, cause))
    return pairings


class _Claim(NamedTuple):
    rank: tuple[bool, bool]  # the file is in the right format; it lies at the scan's own path
    scan: Path
    layout: Path


class _Scans:
    """The scans of a run, by their names. A master and its derivatives in one folder are one page."""

    def __init__(self, paths: Sequence[Path]) -> None:
        root = common_folder(paths)
        self.paths = {parts_below(str(normalised(scan)), root): scan for scan in find_images(paths)}
        if not self.paths:
            raise PaleotypeError(f"there are no images or PDFs in {root}. Check the path.")
        self.pages: dict[Parts, Path] = {}
        self._below: dict[Parts, dict[str, list[Parts]]] = defaultdict(lambda: defaultdict(list))
        for parts, path in self.paths.items():
            self.pages.setdefault(_page(parts), path)
            for depth in range(len(parts)):
                self._below[parts[:depth]][_stem(parts[-1])].append(parts)

    def find(self, folder: Parts, image_name: str) -> Parts | None:
        """Find the one scan that a layout file in `folder` can mean by this name.

        Many books have a `0001.jpg`, so only the nearest folder that has scans is searched: for
        `book/page/0001.xml` that is `book`.
        """
        while folder not in self._below:
            folder = folder[:-1]
        named = _named_parts(image_name)
        candidates = self._below[folder].get(_stem(named[-1]), [])

        def likeness(scan: Parts) -> tuple[int, int]:
            return len(os.path.commonprefix([scan[-2::-1], named[-2::-1]])), -len(scan)  # noqa: RUF071

        best = max(map(likeness, candidates), default=None)
        candidates = [scan for scan in candidates if likeness(scan) == best]
        if len({scan[:-1] for scan in candidates}) != 1:
            return None
        return next((scan for scan in candidates if scan[-1] == named[-1]), candidates[0])


def _scan_of(layout: Path, image_name: str, paths: Sequence[Path]) -> Path:
    """The scan for one layout file: the one that the user gave, or the one that it names among several."""
    if len(paths) > 1 or paths[0].is_dir():
        scans = _Scans(paths)
        if found := scans.find((), image_name) or scans.find((), layout.stem):
            return scans.paths[found]
        raise PaleotypeError(
            f"{layout} describes one scan, and names no single one of these."
            " Give that scan alone, or a folder of layout files."
        )
    scan, named = paths[0], _named_parts(image_name)[-1]
    # Files get renamed, and `f9.bin.png` is made from `f9.jpg`. But `f10.jpg` beside it is another page.
    is_derived = re.match(rf"{re.escape(_stem(named))}(?![^\W_])", _stem(scan.name))
    other = scan.parent / named
    if not is_derived and os.path.isfile(other) and not other.samefile(scan):  # noqa: PTH113
        raise PaleotypeError(f"{layout} describes {other}, not {scan}. Give the layout file of {scan.name}.")
    return scan


def _layout_files(folder: Path, skip: Path) -> Iterator[Path]:
    visited = {skip.resolve()}  # links to folders are followed, but not in a circle
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        files = (Path(parent, name) for name in sorted(names) if not is_hidden(name))
        yield from (file for file in files if file.suffix.lower() == ".xml" and file.is_file())


def _named_parts(image_name: str) -> Parts:
    """The name may be a path from any system, or an address."""
    return tuple(re.split(r"[\\/]", unquote(image_name) if "://" in image_name else image_name))


def _page(parts: Parts) -> Parts:
    return *parts[:-1], _stem(parts[-1])


def _stem(name: str) -> str:
    """The name without an image's extension. The ending of `folio.001` is part of its name."""
    path = PurePath(unicodedata.normalize("NFC", name))
    return path.stem if path.suffix.lower() in SCAN_SUFFIXES else path.name
