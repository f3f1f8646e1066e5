import csv
import json
import shutil
from collections import defaultdict

import cv2
import lxml.html
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageOps

from paleotype.cli import main
from paleotype.config.schema import SplitConfig
from paleotype.data.duplicates.search import find_copies
from paleotype.data.loading import open_collection
from paleotype.data.reading import read_collection
from paleotype.data.splits import fold_collection, split_collection
from paleotype.data.survey import survey_collection, survey_folder
from paleotype.errors import PaleotypeError
from paleotype.evaluation.audit import examine
from paleotype.parallel import Executor
from paleotype.reports.audit import audit
from support import REAL_DATA


def warped(page):
    rows, columns = np.mgrid[: page.height, : page.width].astype(np.float32)
    waves = columns + 3 * np.sin(rows / 60), rows + 3 * np.sin(columns / 50)
    return Image.fromarray(
        cv2.remap(np.asarray(page), *waves, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    )


CHANGES = {
    "recompressed": lambda page: page,
    "rescaled": lambda page: ImageOps.scale(page, 0.7),
    "cropped": lambda page: page.crop((page.width // 8, page.height // 5, page.width, page.height)),
    "turned": lambda page: page.rotate(4, Image.Resampling.BICUBIC, fillcolor=220),
    "warped": warped,
    "recoloured": lambda page: ImageOps.colorize(page, "saddlebrown", "wheat"),
    "negative": ImageOps.invert,
}


@pytest.fixture
def pages(rendered_pages, tmp_path):
    return shutil.copytree(rendered_pages, tmp_path / "pages")


def copies_in(folder):
    collection = read_collection(folder)
    found = find_copies(collection, survey_collection(collection, Executor(1)), Executor(1))
    return {frozenset(item.ref.path for item in copies.items) for copies in found}


def plant(original, copy, change):
    copy.parent.mkdir(parents=True, exist_ok=True)
    with Image.open(original) as page:
        CHANGES[change](page).save(copy, quality=45)
    return frozenset((original, copy))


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


def test_the_report_shows_each_fault_in_a_given_split(pages, tmp_path):
    root = tmp_path / "given"
    shutil.move(pages, root / "train")
    first, second, *_ = sorted(root.rglob("*.jpg"))
    label = first.parents[1].name
    plant(first, root / "test" / label / "leak" / "=leak.jpg", "cropped")
    (root / "train/<script>x/other").mkdir(parents=True)
    shutil.copy(second, root / "train/<script>x/other/same.jpg")
    Image.new("RGB", (300, 400), "ivory").save(first.with_name("blank.png"))
    first.with_name("broken.jpg").write_bytes(first.read_bytes()[:2000])

    result = CliRunner().invoke(main, ["audit", str(root), "-o", str(tmp_path / "report"), "--workers=1"])
    assert result.exit_code == 0, result.output
    assert "The given split parts near-duplicates" in result.output
    counts = json.loads((tmp_path / "report/audit.json").read_text())
    faults = ("unreadable_pages", "blank_pages", "copies_with_different_labels", "copies_across_the_split")
    assert [counts[name] for name in faults] == [1, 1, 1, 1]
    clusters = defaultdict(set)
    for row in csv.DictReader((tmp_path / "report/duplicates.csv").read_text().splitlines()):
        clusters[row["cluster"], row["kind"]].add(root / row["path"])
    assert {kind: paths & {first, second} for (_, kind), paths in clusters.items()} == {
        "near": {first},
        "exact": {second},
    }

    page = lxml.html.parse(tmp_path / "report/index.html").getroot()
    assert "broken.jpg" in page.text_content() and "<script>x" in page.text_content()
    assert not page.xpath("//script | //link[@href != 'data:,']")
    assert {source[:15] for source in page.xpath("//@src")} == {"data:image/jpeg"}
    with pytest.raises(PaleotypeError, match=r"broken\.jpg"):
        audit(read_collection(root), tmp_path / "stage", executor=Executor(1))


def test_the_shortcut_score_exposes_a_random_split(tmp_path):
    # Noise, whose labels mean nothing, and each image five times.
    for number, noise in enumerate(np.random.default_rng(0).integers(256, size=(50, 32, 32), dtype=np.uint8)):
        (tmp_path / str(number % 5)).mkdir(exist_ok=True)
        for copy in range(5):
            Image.fromarray(noise).save(tmp_path / str(number % 5) / f"{number}-{copy}.png")
    shortcut = examine(read_collection(tmp_path), SplitConfig(), 0, Executor(1)).shortcut
    assert shortcut.random == 1 and shortcut.in_use <= 0.5 and shortcut.chance == 0.2
    assert "a random split rewards" in shortcut.meaning


def test_pages_are_not_decoded_twice_and_a_damaged_cache_is_made_again(pages):
    collection = read_collection(pages)
    first, second, *_ = collection.items
    before = survey_collection(collection, Executor(1))
    first.ref.path.unlink()
    next(survey_folder().rglob(f"{second.key}.page")).write_bytes(b"PK\3\4 cut short")
    after = survey_collection(collection, Executor(1))
    for item in (first, second):
        assert np.array_equal(after.pages[item.key].features.codes, before.pages[item.key].features.codes)


def test_a_page_of_the_users_is_not_overwritten(rendered_pages, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    result = CliRunner().invoke(main, ["audit", str(rendered_pages), "-o", str(tmp_path)])
    assert result.exit_code == 1 and (tmp_path / "index.html").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.realdata
@pytest.mark.skipif(not REAL_DATA.is_dir(), reason="no real scans")
def test_real_near_duplicates_are_paired_and_different_pages_are_not():
    assert sum(len(found) == 2 for found in copies_in(REAL_DATA / "alexandria")) >= 0.98 * 628
    # Folio 11 of this book is in its corpus under two names.
    book = REAL_DATA / "latin-scripts/humanistica/bnf-lat-6337"
    assert copies_in(REAL_DATA / "latin-scripts") == {frozenset((book / "01.jpg", book / "05.jpg"))}


def test_pages_of_any_shape_or_container_are_audited(rendered_pages, tmp_path):
    first, second = (Image.open(path) for path in sorted(rendered_pages.rglob("*.jpg"))[:2])
    (folder := tmp_path / "odd" / "a").mkdir(parents=True)
    first.save(folder / "book.pdf", save_all=True, append_images=[second])
    second.save(folder / "page.tif")
    for size in ((1, 1), (2, 9000), (20000, 40)):
        first.resize(size).save(folder / f"{size}.png")
    tied = audit(read_collection(folder.parent), tmp_path / "report", executor=Executor(1))
    assert {item.name for item in tied.items if item.duplicate_group} == {"a/book.pdf", "a/page.tif"}
