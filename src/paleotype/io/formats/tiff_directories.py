"""The directories of a TIFF: how each stores its picture, and which of them are pages."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import BinaryIO

from PIL import TiffImagePlugin as tags

from paleotype.errors import UnreadableImageError
from paleotype.io.scan import check_pages
from paleotype.io.signatures import CAMERA_RAW

SUBFILE_TYPE, ORIENTATION, DNG_VERSION = 254, 274, 50706
THUMBNAIL_OR_MASK = 0b101
BIG_TIFF = 43
MOST_CHILDREN = 16  # of one directory that are looked at

# Photometric interpretations
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR, LAB, ICC_LAB, ITU_LAB = 0, 1, 2, 3, 5, 6, 8, 9, 10
SENSOR_DATA = (32803, 34892)
COLOURS = {RGB: 3, CMYK: 4, YCBCR: 3, LAB: 3, ICC_LAB: 3, ITU_LAB: 3}  # samples that are not extra
ALPHA = (1, 2)  # kinds of extra sample; any other is spare, such as a film scanner's infrared


@dataclass(frozen=True, slots=True)
class Directory:
    """What a directory says of its picture."""

    offset: int
    index: int | None  # in the file's main list; None for the child of another directory
    size: tuple[int, int]
    bits: int
    samples: int
    extra_samples: tuple[int, ...]
    photometric: int
    compression: int
    planar: bool
    subsampled: bool
    tiles_end: int  # in the file; 0 for strips
    orientation: int
    resolution: tuple[float, ...]
    secondary: bool

    @property
    def channels(self) -> list[int]:
        """The samples that hold colour, and then the one that holds alpha, if any does."""
        colours = min(COLOURS.get(self.photometric, 1), self.samples)
        if not self.extra_samples:  # OpenCV, for one, writes alpha without saying so
            return list(range(min(self.samples, 4)))
        first_extra = self.samples - len(self.extra_samples)
        alpha = [place for place, kind in enumerate(self.extra_samples, first_extra) if kind in ALPHA]
        return [*range(colours), *alpha[:1]]

    def is_level_of(self, larger: "Directory") -> bool:
        """Tell a smaller level of a pyramid, which some writers do not mark as such."""
        return self.tiles_end > 0 and any(
            all(abs(side - whole / step) <= 1 for side, whole in zip(self.size, larger.size, strict=True))
            for step in (2, 4)
        )


def find_pages(file: BinaryIO) -> list[Directory]:
    """List the pages, leaving out thumbnails, masks and the smaller levels of pyramids."""
    directories = list(_directories(file))
    if any(directory.photometric in SENSOR_DATA for directory in directories):
        raise UnreadableImageError(CAMERA_RAW.refusal)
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
    following = fields.next
    while following and following not in seen:
        seen.add(following)
        check_pages(len(seen))
        directory = _load(file, fields, following, len(seen) - 1)
        following, children = fields.next, fields.get(tags.SUBIFD, ())
        if directory.secondary and DNG_VERSION in fields:
            raise UnreadableImageError(CAMERA_RAW.refusal)
        yield directory
        if directory.secondary:  # cameras and some scanners keep the page behind its preview
            yield from (_load(file, fields, child, None) for child in children[:MOST_CHILDREN])


def _load(file: BinaryIO, fields: tags.ImageFileDirectory_v2, offset: int, index: int | None) -> Directory:
    file.seek(offset)
    with warnings.catch_warnings(action="ignore"):
        fields.next = None  # stays so if the directory is cut short, of which Pillow only warns
        fields.load(file)
        if fields.next is None:
            raise UnreadableImageError("the file is truncated: its list of pages breaks off")
        tiles = zip(fields.get(tags.TILEOFFSETS, ()), fields.get(tags.TILEBYTECOUNTS, ()), strict=False)
        resolution = fields.get(tags.X_RESOLUTION, 1), fields.get(tags.Y_RESOLUTION, 1)
        size = fields.get(tags.IMAGEWIDTH, 0), fields.get(tags.IMAGELENGTH, 0)
        return Directory(
            offset,
            index,
            size,
            bits=fields.get(tags.BITSPERSAMPLE, (1,))[0],
            samples=fields.get(tags.SAMPLESPERPIXEL, 1),
            extra_samples=fields.get(tags.EXTRASAMPLES, ()),
            photometric=fields.get(tags.PHOTOMETRIC_INTERPRETATION, BLACK_IS_ZERO),
            compression=fields.get(tags.COMPRESSION, 1),
            planar=fields.get(tags.PLANAR_CONFIGURATION) == 2,
            subsampled=fields.get(tags.YCBCRSUBSAMPLING) != (1, 1),
            tiles_end=max(map(sum, tiles), default=0),
            orientation=fields.get(ORIENTATION, 1),
            resolution=resolution if all(isinstance(value, Real) for value in resolution) else (),
            secondary=bool(fields.get(SUBFILE_TYPE, 0) & THUMBNAIL_OR_MASK) or not all(size),
        )
