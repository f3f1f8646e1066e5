"""Whether a collection holds pages, snippets of a line or two, or single glyphs."""

from collections import Counter
from contextlib import suppress
from typing import Literal

import cv2
import numpy as np

from paleotype.data.collection import Collection, Item
from paleotype.errors import UnreadableImageError
from paleotype.io.decoding import image_facts, read_scan
from paleotype.views.glyph import ink_of

Kind = Literal["pages", "snippets", "glyphs"]

SAMPLE = 25  # images
WIDE = 2.0  # a snippet's width against its height
LARGEST_GLYPH = 1000  # pixels along a side
MOST_STROKES = 4.0  # that a line across a glyph meets, on average


def kind_of(collection: Collection) -> Kind:
    """Return the kind of most images in a sample. The sample depends on their content alone."""
    kinds: Counter[Kind] = Counter()
    present = (item for item in collection.items if not item.missing)
    for item in sorted(present, key=lambda item: item.key)[:SAMPLE]:
        with suppress(UnreadableImageError):  # the survey names it
            kinds[_kind(item)] += 1
    if 3 * kinds["glyphs"] < 2 * kinds.total():  # a page too small to show its lines can pass for one
        kinds["pages"] += kinds.pop("glyphs", 0)
    return max(kinds, key=kinds.__getitem__, default="pages")


def _kind(item: Item) -> Kind:
    facts = image_facts(item.ref)
    if facts.width >= WIDE * facts.height:
        return "snippets"
    if max(facts.width, facts.height) > LARGEST_GLYPH:
        return "pages"
    ink = ink_of(read_scan(item.ref).pixels).astype(np.uint8)
    inked = cv2.threshold(cv2.medianBlur(ink, 3), 0, 1, cv2.THRESH_OTSU)[1] > 0
    strokes = [(lines[1:] & ~lines[:-1]).sum(axis=0) for lines in (inked, inked.T)]
    few = all(met.any() and met[met > 0].mean() <= MOST_STROKES for met in strokes)
    return "glyphs" if few else "pages"
