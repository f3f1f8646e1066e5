import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from paleotype.config.schema import SplitConfig
from paleotype.data.duplicates.search import find_copies
from paleotype.data.loading import open_collection
from paleotype.data.reading import read_collection
from paleotype.data.splits import fold_collection, split_collection
from paleotype.data.survey import survey_collection, survey_folder
from paleotype.parallel import Executor
from support import REAL_DATA
from support.collections import CHANGES, plant


@pytest.fixture
def pages(rendered_pages, tmp_path):
    return shutil.copytree(rendered_pages, tmp_path / "pages")


def copies_in(folder):
    collection = read_collection(folder)
    found = find_copies(collection, survey_collection(collection, Executor(1)), Executor(1))
    return {frozenset(item.ref.path for item in copies.items) for copies in found}


def test_planted_copies_are_found_and_kept_on_one_side(pages):
    originals = sorted(pages.rglob("*.jpg"))[::4]
    planted = {
        plant(original, original.parents[1] / change / "01.jpg", change)
        for original, change in zip(originals, CHANGES, strict=False)
    }
    assert copies_in(pages) == planted
    collection = open_collection(pages, Executor(1))
    splits = [split_collection(collection, SplitConfig(), seed) for seed in range(10)]
    for result in (*splits, *fold_collection(collection, 3, SplitConfig(), 0)):
        side = {item.ref.path: item.split for item in result.items}
        assert all(len({side[path] for path in pair}) == 1 for pair in planted)
        assert len({(item.book, item.split) for item in result.items}) == 15 + len(CHANGES)


def test_copies_that_have_closer_copies_are_still_one_set(pages):
    original = min(pages.rglob("*.jpg"))
    pair = plant(original, original.with_name("turned.jpg"), "turned")
    for path in pair:
        path.with_suffix(".jpeg").write_bytes(path.read_bytes() + b"same pixels")
    assert [len(found) for found in copies_in(pages)] == [4]


def test_pages_that_share_only_a_frame_a_heading_or_a_strip_are_not_copies(rendered_pages, tmp_path):
    first, second = (np.array(Image.open(path)) for path in sorted(rendered_pages.rglob("*.jpg"))[:2])
    second = cv2.resize(second, first.shape[::-1])
    headed = np.vstack([first[:110], second[110:]])
    facing = np.hstack([first[:, -80:], second[::-1]])
    (tmp_path / "a").mkdir()
    for number, page in enumerate((first, headed, facing)):
        ImageOps.expand(Image.fromarray(page), 6, fill=0).save(tmp_path / "a" / f"{number}.png")
    assert copies_in(tmp_path) == set()


@pytest.mark.parametrize("side", [32, 160])
def test_a_copied_glyph_is_found_but_another_drawing_is_not(tmp_path, side):
    random = np.random.default_rng(0)
    (tmp_path / "k").mkdir()
    for number in range(20):
        strokes = np.array([(40, 20), (40, 140), (40, 85), (120, 25), (40, 85), (125, 140)])
        drawing = np.full((160, 160), 255, np.uint8)
        cv2.polylines(drawing, [(strokes + random.normal(0, 7, (6, 2))).astype(np.int32)], False, 0, 9)
        Image.fromarray(drawing).resize((side, side)).save(tmp_path / "k" / f"{number}.png")
    planted = plant(tmp_path / "k/0.png", tmp_path / "k/copy.jpg", "recoloured")
    assert copies_in(tmp_path) == {planted}


def test_one_blank_image_in_many_books_does_not_tie_them(pages):
    for book in pages.glob("*/*"):
        Image.new("L", (300, 400), 235).save(book / "blank.png")
    assert len({item.group for item in open_collection(pages, Executor(1)).items}) == 15


def test_pages_are_not_decoded_twice_and_a_damaged_cache_is_made_again(pages):
    collection = read_collection(pages)
    first, second, *_ = collection.items
    before = survey_collection(collection, Executor(1))
    first.ref.path.unlink()
    next(survey_folder().rglob(f"{second.key}.page")).write_bytes(b"PK\3\4 cut short")
    after = survey_collection(collection, Executor(1))
    for item in (first, second):
        assert np.array_equal(after.pages[item.key].features.codes, before.pages[item.key].features.codes)


@pytest.mark.slow
@pytest.mark.realdata
@pytest.mark.skipif(not REAL_DATA.is_dir(), reason="no real scans")
def test_real_near_duplicates_are_paired_and_different_pages_are_not():
    assert sum(len(found) == 2 for found in copies_in(REAL_DATA / "alexandria")) >= 0.98 * 628
    # Folio 11 of this book is in its corpus under two names.
    book = REAL_DATA / "latin-scripts/humanistica/bnf-lat-6337"
    assert copies_in(REAL_DATA / "latin-scripts") == {frozenset((book / "01.jpg", book / "05.jpg"))}


def test_a_damaged_list_of_copies_is_not_trusted(pages):
    original = min(pages.rglob("*.jpg"))
    planted = plant(original, original.with_name("copy.jpg"), "rescaled")
    assert copies_in(pages) == {planted}
    for cached in survey_folder().glob("links/*"):
        cached.write_bytes(b"[]")
    assert copies_in(pages) == {planted}
