"""HEIC, by libheif, which also turns the picture upright."""

from typing import BinaryIO

import numpy as np
import pi_heif

from paleotype.io.formats.bitmap import count_pages
from paleotype.io.pages import PageRef
from paleotype.io.pixels import as_shown, grey_array, reduction_for, stored_facts
from paleotype.io.scan import ImageFacts, Scan

__all__ = ["count_pages", "read", "read_facts"]


def read_facts(file: BinaryIO, ref: PageRef) -> ImageFacts:
    """Read the header of the file's main picture."""
    return _facts_of(_open(file))


def read(file: BinaryIO, ref: PageRef, long_side: int | None) -> Scan:
    """Decode the file's main picture."""
    picture = _open(file)
    facts = _facts_of(picture)
    reduction = reduction_for(facts.width, facts.height, long_side)
    return as_shown(grey_array(np.asarray(picture), reduction), reduction, facts)


def _open(file: BinaryIO) -> pi_heif.HeifFile:
    file.seek(0)
    return pi_heif.open_heif(file.read())


def _facts_of(picture: pi_heif.HeifFile) -> ImageFacts:
    width, height = picture.info.get("pixel_aspect_ratio", (1, 1))
    return stored_facts(picture.size, picture.mode, "HEIC", resolution=(height, width))
