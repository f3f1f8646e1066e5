"""libvips: the pixels of PNG and TIFF. It decodes band by band, and keeps all 16 bits of colour."""

import io
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyvips

from paleotype.io.pixels import band_rows, grey_page, rgb_from_cmyk
from paleotype.io.scan import Grey, check_size

SAMPLE_TYPES = {
    "uchar": np.uint8,
    "char": np.int8,
    "ushort": np.uint16,
    "short": np.int16,
    "uint": np.uint32,
    "int": np.int32,
    "float": np.float32,
    "double": np.float64,
}

# The cache would keep open files and their buffers, and no file is read twice.
pyvips.cache_set_max(0)


def stream(file: BinaryIO, loader: str, reduction: int, channels: Sequence[int] = (), **options: int) -> Grey:
    """Decode a page to reduced grey pixels, as they are stored. `channels` leaves out all others."""
    source = _source(file)
    image = pyvips.Operation.call(loader, source, access="sequential", fail_on="error", **options)
    check_size(image.width, image.height)
    if image.interpretation in ("lab", "labs", "labq"):
        image = image.colourspace("b-w")
    region = pyvips.Region.new(image)

    def band(top: int, bottom: int) -> np.ndarray:
        samples = np.frombuffer(region.fetch(0, top, image.width, bottom - top), SAMPLE_TYPES[image.format])
        samples = samples.reshape(bottom - top, image.width, image.bands)
        if image.interpretation == "cmyk":
            return rgb_from_cmyk(samples)
        return samples.take(channels, axis=2) if channels else samples

    return grey_page((band(*rows) for rows in band_rows(image.width, image.height, reduction)), reduction)


def _source(file: BinaryIO) -> pyvips.Source:
    if isinstance(raw := getattr(file, "raw", None), io.FileIO):  # libvips reads a real file faster itself
        raw.seek(0)
        return pyvips.Source.new_from_descriptor(raw.fileno())
    file.seek(0)
    source = pyvips.SourceCustom()
    source.on_read(file.read)
    source.on_seek(file.seek)
    return source
