"""One look at each page: can it be read, is it blank, and what would a copy of it be known by."""

import json
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import cv2
import numpy as np

from paleotype.console import progress
from paleotype.data.collection import Collection, Item
from paleotype.data.duplicates.features import (
    NO_FEATURES,
    Features,
    at_working_size,
    find_features,
    working_scale,
)
from paleotype.data.duplicates.glyphs import is_glyph_sized
from paleotype.data.kinds import kind_of
from paleotype.errors import UnreadableImageError
from paleotype.files import atomic_write, cache_folder
from paleotype.io.decoding import image_facts, read_scan
from paleotype.io.scan import Grey, ImageFacts
from paleotype.parallel import Executor

VERSION = 1  # goes up with any change to what is found here or in `twins`
THUMBNAIL, GLYPH_THUMBNAIL = 64, 32
INK_CONTRAST = 6  # grey levels below the paper around it
LEAST_INK = 0.001  # of the page, margins aside


@dataclass(frozen=True)
class Look:
    facts: ImageFacts
    blank: bool
    thumbnail: Grey
    features: Features


@dataclass(frozen=True)
class Survey:
    """Both by `Item.key`, so exact copies share an entry."""

    looks: dict[str, Look]
    unreadable: dict[str, str]  # the cause
    glyphs: bool = False  # then none has local features, whatever its size


def survey_collection(collection: Collection, executor: Executor) -> Survey:
    """Pages that were looked at before, under any name, are not decoded again."""
    items = {item.key: item for item in collection.items}
    glyphs = kind_of(collection) == "glyphs"  # which are decoded sooner than recalled
    survey = Survey({} if glyphs else {key: look for key in items if (look := _recall(key))}, {}, glyphs)
    new = [item for key, item in items.items() if key not in survey.looks]
    results = executor.map(
        partial(_look_at, glyph=glyphs), new, on_crash=lambda item: "the file crashes the decoder"
    )
    for item, result in zip(new, progress(results, "Checking images", len(new)), strict=True):
        if isinstance(result, str):
            survey.unreadable[item.key] = result
        else:
            survey.looks[item.key] = result
            if not glyphs:
                _remember(item.key, result)
    return survey


def survey_folder() -> Path:
    return cache_folder() / f"survey-{VERSION}"


def read_for_comparison(item: Item, facts: ImageFacts) -> Grey:
    long_side = round(max(facts.width, facts.height) * working_scale(facts.width, facts.height))
    return read_scan(item.ref, long_side).pixels


def _look_at(item: Item, glyph: bool = False) -> Look | str:
    try:
        facts = image_facts(item.ref)
        pixels = read_for_comparison(item, facts)
    except UnreadableImageError as error:
        return str(error)
    if glyph:
        small = np.asarray(cv2.resize(pixels, (GLYPH_THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA), np.uint8)
        return Look(facts, bool(np.ptp(small) <= INK_CONTRAST), small, NO_FEATURES)
    page = at_working_size(pixels)
    enlarging = max(pixels.shape) < THUMBNAIL
    thumbnail = cv2.resize(
        pixels, (THUMBNAIL,) * 2, interpolation=cv2.INTER_CUBIC if enlarging else cv2.INTER_AREA
    )
    features = NO_FEATURES if is_glyph_sized(facts.width, facts.height) else find_features(page)
    return Look(facts, _is_blank(page), np.asarray(thumbnail, np.uint8), features)


def _is_blank(page: Grey) -> bool:
    """No ink at all. A view's "no writing" is wider: copies of a picture or a stamp still tie their books."""
    top, left = (side // 10 for side in page.shape)  # the edges of the leaf are not ink
    inside = page[top : page.shape[0] - top, left : page.shape[1] - left]
    darker = cv2.subtract(cv2.blur(inside, (11, 11)), cv2.GaussianBlur(inside, (3, 3), 0))
    return bool(np.mean(darker > INK_CONTRAST) < LEAST_INK)


def _cache_path(key: str) -> Path:
    return survey_folder() / key[:2] / f"{key}.npz"


def _remember(key: str, look: Look) -> None:
    with atomic_write(_cache_path(key)) as unfinished:
        facts = json.dumps([asdict(look.facts), look.blank])
        np.savez(unfinished, facts=facts, thumbnail=look.thumbnail, **vars(look.features))


def _recall(key: str) -> Look | None:
    try:
        with _cache_path(key).open("rb") as file, np.load(file) as saved:
            facts, blank = json.loads(str(saved["facts"]))
            return Look(
                ImageFacts(**facts), blank, saved["thumbnail"], Features(saved["points"], saved["codes"])
            )
    except (OSError, ValueError, EOFError, BadZipFile):
        return None  # not there, or damaged: it is made again
