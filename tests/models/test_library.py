"""The default model, on pages that it has not seen."""

import cv2
import numpy as np
import pytest
from PIL import Image

import paleotype
from paleotype.config.loading import load_model_config, stored_config
from paleotype.data.taxonomy_table import read_taxonomy
from paleotype.inference.model_file import BUNDLED
from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.parallel import Executor
from paleotype.synthesis.collections import render_collection
from paleotype.synthesis.fonts import default_faces
from support import REAL_DATA, ROOT

needs_scans = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="no real scans")


@pytest.fixture(scope="module")
def model():
    return paleotype.load()


@pytest.fixture(scope="module")
def roman(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roman") / "pages"
    faces = [face for face in default_faces() if face.label == "stixgeneral"]
    render_collection(folder, faces, books=1, pages=1, height=1200, executor=Executor(1))
    return read_scan(file_page(next(folder.rglob("*.jpg")))).pixels


def test_it_was_made_from_the_committed_config_and_taxonomy(model):
    assert stored_config(model.info.config) == load_model_config("library", overrides={"seed": 2})
    assert set(model.info.taxonomy) == set(read_taxonomy(ROOT / "corpus" / "taxonomy.csv"))
    assert BUNDLED["library"].stat().st_size < 15e6


def test_the_guide_names_every_class(model):
    guide = (ROOT / "docs" / "classes.md").read_text()
    assert not [
        name
        for name in model.classes
        if f"`{name}`" not in guide and f"`{name.removesuffix('-hand').removesuffix('-print')}`" not in guide
    ]


@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
@pytest.mark.parametrize("negative", [False, True])
def test_roman_type_is_known_any_way_up(model, roman, quarters, negative):
    (answer,) = model.classify(Image.fromarray(np.rot90(255 - roman if negative else roman, quarters)))
    assert (answer.safe_label, answer.iso15924, answer.production) == ("print-roman", "Latn", "printed")
    assert (f"turn of {360 - 90 * quarters}°" in answer.message) == bool(quarters)


def test_noise_and_show_through_are_given_no_script(model, roman):
    noise = np.random.default_rng(0).integers(256, size=roman.shape, dtype=np.uint8)
    reverse = 180 + cv2.GaussianBlur(roman[:, ::-1], (0, 0), 0.8) // 5
    static, leaf = model.classify([noise, reverse])
    assert static.iso15924 in (None, "Zxxx") and leaf.status == "blank"


def test_only_does_not_force_a_page_that_lies_outside_it(roman):
    (answer,) = paleotype.load(only=["greek", "blackletter"]).classify(roman)
    assert (answer.status, answer.safe_label) == ("unfamiliar", None)


@needs_scans
@pytest.mark.realdata
def test_calligraphy_is_given_no_other_writing_system(model):
    answers = list(model.classify(sorted(REAL_DATA.glob("arabic-styles/*/*"))[::20]))
    assert {answer.iso15924 for answer in answers} - {None, "Zxxx"} == {"Arab"}
