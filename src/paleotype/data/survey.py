"""Check each page: whether it can be read, whether it is blank, and what its copies would share."""

import io
import json
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from paleotype.config.schema import ViewConfig
from paleotype.console import progress
from paleotype.data.cache_files import read_checked, write_checked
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
from paleotype.files import cache_folder
from paleotype.io.decoding import image_facts, read_scan
from paleotype.io.scan import Grey, ImageFacts
from paleotype.parallel import Executor
from paleotype.views.inputs import VIEWS, cut_inputs
from paleotype.views.text import has_writing

VERSION = 4  # goes up with any change to what is found here, in `duplicates` or by `has_writing`
THUMBNAIL, GLYPH_THUMBNAIL = 64, 32


@dataclass(frozen=True)
class PageSummary:
    """What the audit and the search for near-duplicates need to know of a page."""

    facts: ImageFacts
    blank: bool
    thumbnail: Grey
    features: Features


@dataclass(frozen=True)
class Survey:
    """The summaries of a collection's pages. They go by `Item.key`, so exact copies share one."""

    pages: dict[str, PageSummary]
    unreadable: dict[str, str]  # the cause, for missing files too
    glyphs: bool = False  # then none has local features, whatever its size


def survey_collection(collection: Collection, executor: Executor) -> Survey:
    """Decode and summarise each page. One that was surveyed before, under any name, comes from the cache."""
    items = {item.key: item for item in collection.items if not item.missing}
    glyphs = kind_of(collection) == "glyphs"  # which are quicker to decode than to read from the cache
    survey = Survey(
        {} if glyphs else {key: page for key in items if (page := _cached(key))},
        {item.key: item.missing for item in collection.items if item.missing},
        glyphs,
    )
    new = [item for key, item in items.items() if key not in survey.pages]
    results = executor.map(partial(_summarise, glyph=glyphs), new, on_failure=lambda item, cause: cause)
    for item, result in zip(new, progress(results, "Checking images", len(new)), strict=True):
        if isinstance(result, str):
            survey.unreadable[item.key] = result
        else:
            survey.pages[item.key] = result
            if not glyphs:
                _store(item.key, result)
    return survey


def survey_folder() -> Path:
    """Return the folder in the cache that holds the summaries, and the links between near-duplicates."""
    return cache_folder() / f"survey-{VERSION}"


def read_for_comparison(item: Item, facts: ImageFacts) -> Grey:
    """Decode a page no larger than comparing it with another needs."""
    long_side = round(max(facts.width, facts.height) * working_scale(facts.width, facts.height))
    return read_scan(item.ref, long_side).pixels


def _summarise(item: Item, glyph: bool = False) -> PageSummary | str:
    """A page is blank by the test that the views use, on the pixels that they get, as in `classify`."""
    try:
        facts = image_facts(item.ref)
        scan = read_scan(item.ref, VIEWS["glyph" if glyph else "patches"].long_side)
    except UnreadableImageError as error:
        return str(error)
    if glyph:
        blank = not len(cut_inputs(scan, ViewConfig("glyph", GLYPH_THUMBNAIL)).pixels)
        return PageSummary(facts, blank, _thumbnail(scan.pixels, GLYPH_THUMBNAIL), NO_FEATURES)
    small = is_glyph_sized(facts.width, facts.height)
    features = NO_FEATURES if small else find_features(at_working_size(scan.pixels))
    return PageSummary(facts, not has_writing(scan.pixels), _thumbnail(scan.pixels, THUMBNAIL), features)


def _thumbnail(pixels: Grey, side: int) -> Grey:
    method = cv2.INTER_CUBIC if max(pixels.shape) < side else cv2.INTER_AREA
    return np.asarray(cv2.resize(pixels, (side, side), interpolation=method), np.uint8)


def _cache_path(key: str) -> Path:
    return survey_folder() / key[:2] / f"{key}.page"


def _store(key: str, page: PageSummary) -> None:
    content = io.BytesIO()
    facts = json.dumps([asdict(page.facts), page.blank])
    np.savez(content, facts=facts, thumbnail=page.thumbnail, **vars(page.features))
    write_checked(_cache_path(key), content.getvalue())


def _cached(key: str) -> PageSummary | None:
    if (content := read_checked(_cache_path(key))) is None:
        return None
    with np.load(io.BytesIO(content)) as saved:
        facts, blank = json.loads(str(saved["facts"]))
        features = Features(saved["points"], saved["codes"], float(saved["stroke_share"]))
        return PageSummary(ImageFacts(**facts), blank, saved["thumbnail"], features)
