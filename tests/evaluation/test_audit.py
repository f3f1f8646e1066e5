import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import paleotype
from paleotype.config.loading import load_model_config
from paleotype.config.schema import SplitConfig
from paleotype.data.reading import read_collection
from paleotype.evaluation.audit import examine
from paleotype.evaluation.shortcut import Shortcut
from paleotype.io.decoding import read_scan
from paleotype.parallel import Executor
from paleotype.views.inputs import cut_inputs
from support.collections import make


def test_the_shortcut_score_exposes_a_random_split(tmp_path):
    # Noise, whose labels mean nothing, and each image five times.
    for number, noise in enumerate(np.random.default_rng(0).integers(256, size=(50, 32, 32), dtype=np.uint8)):
        (tmp_path / str(number % 5)).mkdir(exist_ok=True)
        for copy in range(5):
            Image.fromarray(noise).save(tmp_path / str(number % 5) / f"{number}-{copy}.png")
    shortcut = examine(read_collection(tmp_path), SplitConfig(), 0, Executor(1)).shortcut
    assert shortcut.random == 1 and shortcut.in_use <= 0.5 and shortcut.chance == 0.2
    assert "a random split rewards" in shortcut.meaning


def examined(source):
    return examine(read_collection(source, allow_missing=True), SplitConfig(), 0, Executor(1))


def save_pdf(path, pages, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *rest = map(Image.open, pages)
    first.save(path, save_all=True, append_images=rest, **options)


@pytest.mark.parametrize(
    ("shortcut", "conclusion"),
    [
        (Shortcut(1, 1, 0.3, 50), "no score on this split can show"),
        (Shortcut(1, 0.5, 1, 50), "Test more classes"),
        (Shortcut(1, 1, 0.5, 2), "With 2 test pages"),
        (Shortcut(0.95, 0.95, 0.1, 50, glyphs=True), "a simple baseline"),
        (Shortcut(0.6, 0.6, 0.2, 50), "well above 60%"),
    ],
)
def test_the_shortcut_score_never_asks_for_the_impossible(shortcut, conclusion):
    assert conclusion in shortcut.meaning and "above 100%" not in shortcut.meaning


@pytest.mark.parametrize(
    ("name", "part", "options", "books"),
    [
        ("lat-130.pdf", slice(2, 4), {}, 1),
        ("copy.pdf", None, {}, 1),
        ("resaved.pdf", slice(0, 2), {"quality": 40}, 1),
        ("other.pdf", slice(2, 4), {}, 2),
    ],
)
def test_a_pdf_in_both_train_and_test_is_one_book(rendered_pages, tmp_path, name, part, options, books):
    pages = sorted(rendered_pages.rglob("*.jpg"))
    save_pdf(tmp_path / "train/a/lat-130.pdf", pages[:2])
    save_pdf(tmp_path / "test/a" / name, pages[part or slice(2)], **options)
    if part is None:
        shutil.copy(tmp_path / "train/a/lat-130.pdf", tmp_path / "test/a" / name)
    counts = examined(tmp_path).counts()
    assert (counts["books"], counts["books_across_the_split"]) == (books, 2 - books)


def test_a_shared_cover_sheet_is_named_by_its_page_and_not_by_its_pdf(rendered_pages, tmp_path):
    cover, *pages = sorted(rendered_pages.rglob("*.jpg"))
    for number in range(2):
        save_pdf(tmp_path / f"a/{number}.pdf", [cover, *pages[2 * number : 2 * number + 2]])
    findings = examined(tmp_path)
    assert "2 books share a page with another book, such as a/0.pdf page 1," in findings.grouped.notes[0]
    assert findings.problems()[0].startswith("1 page found in several books.")


def test_a_page_is_blank_if_a_model_gets_no_inputs_from_it(rendered_pages, tmp_path):
    (tmp_path / "a").mkdir()
    shutil.copy(min(rendered_pages.rglob("*.jpg")), tmp_path / "a/written.jpg")
    for grain in (0, 3, 6):
        paper = np.random.default_rng(0).normal(200, grain, (1500, 1000))
        paper[:, :40], paper[200:1300:40, 150:850] = 20, 150  # the dark edge of a scan, and ruling
        Image.fromarray(paper.astype(np.uint8)).save(tmp_path / f"a/paper-{grain}.jpg")
    findings = examined(tmp_path)
    view = load_model_config("patchnet").view
    called_blank = [
        item for item in findings.readable if not len(cut_inputs(read_scan(item.ref), view).pixels)
    ]
    assert findings.blank == called_blank and len(called_blank) == 3


def test_a_stained_and_torn_leaf_is_blank_here_if_it_is_for_classify(tmp_path):
    (tmp_path / "a").mkdir()
    for seed in range(3):
        random = np.random.default_rng(seed)
        paper = 205 + cv2.resize(random.normal(0, 3, (30, 20)), (1000, 1500), interpolation=cv2.INTER_CUBIC)
        paper += random.normal(0, 1.5, paper.shape)
        tear = 880 + np.repeat(random.integers(-30, 30, 75), 20)
        paper[np.arange(1000) > tear[:, None]] = 25
        Image.fromarray(cv2.blur(paper, (3, 3)).astype(np.uint8)).save(tmp_path / f"a/{seed}.jpg")
    findings = examined(tmp_path)
    assert not any(page.blank for page in findings.survey.pages.values())
    answers = paleotype.load().classify(tmp_path)
    assert [item.ref.name for item in findings.blank] == [a.path for a in answers if a.status == "blank"]


def test_a_class_from_one_source_and_a_missing_file_are_reported(tmp_path):
    rows = "1.png,a,BnF\n2.png,a,bnf\n3.png,b,BnF\n4.png,b,BSB\n5.png,c,\ngone.png,c,"
    findings = examined(
        make(tmp_path, *(f"{n}.png" for n in range(1, 6)), table=f"path,label,Source\n{rows}")
    )
    assert findings.one_source_classes == {"a": "BnF"}
    assert [(item.name, item.missing) for item in findings.missing] == [("gone.png", "it does not exist")]
    assert not findings.unreadable and findings.problems()[0].startswith("1 missing file.")
    assert not examined(
        make(tmp_path, table="path,label,source\n1.png,a,BnF\n2.png,b,BnF")
    ).one_source_classes
