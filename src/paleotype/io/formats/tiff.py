"""TIFF: which of its directories are pages."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from PIL import TiffImagePlugin as tags

from paleotype.errors import UnreadableImageError
from paleotype.io.formats.bitmap import grey_of, open_header
from paleotype.io.pages import PageRef
from paleotype.io.pixels import is_sideways, reduction_for
from paleotype.io.scan import ImageFacts, Scan, check_pages, check_size

SUBFILE_TYPE, ORIENTATION = 254, 274
THUMBNAIL_OR_MASK = 0b101
BIG_TIFF = 43
COLOUR_MODES = {2: "RGB", 3: "P", 5: "CMYK", 6: "RGB", 8: "LAB"}


@dataclass(frozen=True, slots=True)
class Directory:
    index: int
    size: tuple[int, int]
    bits: int
    mode: str
    sideways: bool
    secondary: bool
    tiles_end: int  # in the file; 0 for strips

    def is_level_of(self, larger: "Directory") -> bool:
        """Some writers of pyramids do not mark the smaller levels as such."""
        return self.tiles_end > 0 and any(
            all(abs(side - whole / step) <= 1 for side, whole in zip(self.size, larger.size, strict=True))
            for step in (2, 4)
        )


def count_pages(file: BinaryIO, ref: PageRef) -> int:
    return len(_pages(file, ref))


def read_facts(file: BinaryIO, ref: PageRef) -> ImageFacts:
    found = _pages(file, ref)[ref.page - 1]
    check_size(*found.size)
    width, height = found.size[::-1] if found.sideways else found.size
    return ImageFacts(width, height, found.mode, "TIFF")


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    from paleotype.io.formats.streamed import stream

    found = _pages(file, ref)[ref.page - 1]
    check_size(*found.size)
    if found.tiles_end > file.seek(0, os.SEEK_END):  # libvips only warns of a missing tile
        raise UnreadableImageError("the file is truncated: some of its tiles are missing")
    if found.bits != 12:
        return stream(file, "tiffload_source", long_side, page=found.index)
    with open_header(file) as image:  # libvips does not unpack these; Pillow also turns them upright
        image.seek(found.index)
        reduction = reduction_for(*found.size, long_side)
        return Scan(grey_of(image, reduction), reduction)


_last_book: dict[tuple[str, str], list[Directory]] = {}  # or each page would walk the whole book


def _pages(file: BinaryIO, ref: PageRef) -> list[Directory]:
    version = ref.identity, ref.fingerprint
    if (pages := _last_book.get(version)) is None:
        pages = _find_pages(file)
        _last_book.clear()
        _last_book[version] = pages
    return pages


def _find_pages(file: BinaryIO) -> list[Directory]:
    directories = list(_directories(file))
    pages = [
        directory
        for before, directory in zip([None, *directories], directories, strict=False)
        if not directory.secondary and not (before and directory.is_level_of(before))
    ]
    return pages or directories[:1]


def _directories(file: BinaryIO) -> Iterator[Directory]:
    file.seek(0)
    header = file.read(8)
    if BIG_TIFF in header[2:4]:
        # Pillow looks for the version number where the little-endian layout has it.
        fields = tags.ImageFileDirectory_v2(b"II+\0" + header[4:] + file.read(8), prefix=header[:2])
    else:
        fields = tags.ImageFileDirectory_v2(header)
    seen: set[int] = set()
    while fields.next and fields.next not in seen:
        seen.add(offset := fields.next)
        check_pages(len(seen))
        file.seek(offset)
        with warnings.catch_warnings(action="ignore"):
            fields.next = None  # stays so if the directory is cut short, of which Pillow only warns
            fields.load(file)
            if fields.next is None:
                raise UnreadableImageError("the file is truncated: its list of pages breaks off")
            directory = _describe(len(seen) - 1, fields)
        yield directory


def _describe(index: int, fields: tags.ImageFileDirectory_v2) -> Directory:
    bits = fields.get(tags.BITSPERSAMPLE, (1,))[0]
    grey_mode = "1" if bits == 1 else "L" if bits <= 8 else f"I;{bits}"
    tiles = zip(fields.get(tags.TILEOFFSETS, ()), fields.get(tags.TILEBYTECOUNTS, ()), strict=False)
    return Directory(
        index,
        size=(fields[tags.IMAGEWIDTH], fields[tags.IMAGELENGTH]),
        bits=bits,
        mode=COLOUR_MODES.get(fields.get(tags.PHOTOMETRIC_INTERPRETATION, 1), grey_mode),
        sideways=is_sideways(fields.get(ORIENTATION, 1)),
        secondary=bool(fields.get(SUBFILE_TYPE, 0) & THUMBNAIL_OR_MASK),
        tiles_end=max(map(sum, tiles), default=0),
    )
