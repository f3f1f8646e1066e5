"""The first release's model, on pages that it has not seen."""

import cv2
import numpy as np
import pytest
from PIL import Image

import paleotype
from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.parallel import Executor
from paleotype.synthesis.collections import render_collection
from paleotype.synthesis.fonts import default_faces
from support import REAL_DATA

needs_scans = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="no real scans")


@pytest.fixture(scope="module")
def model():
    return paleotype.load("latin")


@pytest.fixture(scope="module")
def roman(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roman") / "pages"
    render_collection(folder, default_faces()[:1], books=1, pages=1, height=1200, executor=Executor(1))
    return read_scan(file_page(next(folder.rglob("*.jpg")))).pixels


@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
@pytest.mark.parametrize("negative", [False, True])
def test_roman_type_is_known_any_way_up(model, roman, quarters, negative):
    (answer,) = model.classify(Image.fromarray(np.rot90(255 - roman if negative else roman, quarters)))
    assert answer.label == "print-roman"
    assert (f"turn of {360 - 90 * quarters}°" in answer.message) == bool(quarters)


def test_noise_is_unfamiliar_and_show_through_is_blank(model, roman):
    noise = np.random.default_rng(0).integers(256, size=roman.shape, dtype=np.uint8)
    reverse = 180 + cv2.GaussianBlur(roman[:, ::-1], (0, 0), 0.8) // 5
    assert [answer.status for answer in model.classify([noise, reverse])] == ["unfamiliar", "blank"]


@needs_scans
@pytest.mark.realdata
def test_other_writing_is_not_ok(model):
    others = [REAL_DATA / "latin-other" / "uncial", *sorted(REAL_DATA.glob("arabic-styles/*/*"))[::50]]
    statuses = [answer.status for answer in model.classify(others)]
    assert "ok" not in statuses and statuses.count("unfamiliar") >= 0.9 * len(statuses)


@needs_scans
@pytest.mark.realdata
def test_a_page_of_two_scripts_names_both(model):
    scripts = ("print-roman", "print-blackletter")
    halves = [
        read_scan(file_page(min((REAL_DATA / "latin-scripts" / name).rglob("02.jpg")))).pixels
        for name in scripts
    ]
    height = min(map(len, halves))
    (answer,) = model.classify(np.hstack([half[:height] for half in halves]))
    assert {answer.label, answer.second_label} == set(scripts)
