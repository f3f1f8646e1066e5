"""The `glyph` view, and collections of glyphs."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.config.loading import load_model_config
from paleotype.config.schema import AugmentationConfig, SplitConfig, ViewConfig
from paleotype.data.kinds import kind_of
from paleotype.data.loading import open_collection, read_collections
from paleotype.data.merge import in_terms_of
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.io.scan import Scan
from paleotype.parallel import Executor
from paleotype.pipeline.params import fitting_models
from paleotype.training.augmentation import Augmenter
from paleotype.views.inputs import cut_inputs

VIEW = load_model_config("glyphnet").view
STROKES = np.array([[0, 0], [1, 0], [0.7, 0], [0.7, 1], [0.7, 0.55], [0.1, 0.55], [0.3, 0.9]])


def drawing(canvas=64, size=48, corner=(8, 8), pen=3, strokes=STROKES):
    image = np.full((canvas, canvas), 255, np.uint8)
    return cv2.polylines(image, [np.int32(strokes * size + corner)], False, 0, pen, cv2.LINE_AA)


def seen(image, view=VIEW):
    return cut_inputs(Scan(image), view).pixels[0]


def likeness(first, second):
    first, second = (cv2.GaussianBlur(seen(image), (0, 0), 1).ravel() for image in (first, second))
    return np.corrcoef(first, second)[0, 1]


@given(st.integers(30, 150), st.integers(20, 140), st.integers(20, 140), st.integers(1, 3), st.booleans())
def test_size_place_pen_and_polarity_do_not_matter(size, x, y, pen, negative):
    image = drawing(320, size, (x, y), pen)
    assert likeness(255 - image if negative else image, drawing()) > 0.85
    assert likeness(np.ascontiguousarray(image[:, ::-1]), drawing()) < 0.7


def test_a_photograph_with_a_shadow_grain_a_speck_and_a_ruled_line():
    light = np.linspace(150, 215, 300) * (0.45 + 0.55 * drawing(300, 70, (170, 60), 2) / 255)
    photograph = (light + np.random.default_rng(0).normal(0, 4, light.shape)).astype(np.uint8)
    photograph[250:253, 30:33] = photograph[296:, 20:280] = 60
    assert likeness(photograph, drawing()) > 0.85
    left, top, right, bottom = cut_inputs(Scan(photograph), VIEW).boxes[0]
    assert 150 < left < 170 and 40 < top < 60 and 240 < right < 260 and 130 < bottom < 150


def test_a_dot_stays_with_its_letter():
    dotted = cv2.circle(drawing(100, 40, (30, 45)), (50, 28), 3, 0, -1)
    assert cut_inputs(Scan(dotted), VIEW).boxes[0, 1] < 25


def test_with_a_frame_a_small_glyph_stays_small():
    framed = ViewConfig("glyph", 32, frame=0.66)
    widths = [(seen(drawing(size=size), framed) < 128).any(axis=0).sum() for size in (16, 28)]
    assert widths[0] < 0.7 * widths[1]


def test_a_blurred_glyph_is_sharpened_and_a_sharp_one_is_left_alone():
    own_width, with_pen = (ViewConfig("glyph", 32, pen=pen) for pen in (0, 0.001))
    sharp = drawing(pen=2)
    blurred = cv2.GaussianBlur(sharp, (0, 0), 2)
    assert np.array_equal(seen(sharp, own_width), seen(sharp, with_pen))
    steps = [np.abs(np.diff(seen(blurred, view).astype(int))).max() for view in (own_width, with_pen)]
    assert steps[0] > 1.15 * steps[1]


def test_steps_of_augmentation_happen_independently():
    augment = Augmenter(AugmentationConfig(strength=1, flip=0.5, binarise=0.5), 64)
    results = [augment(drawing(), seed) for seed in range(40)]
    assert len({(image[:, 41].mean() < image[:, 22].mean(), image.max() < 255) for image in results}) == 4


def write_glyphs(folder, classes, count=10, canvas=170):
    for name in classes:
        (folder / name).mkdir(parents=True)
        for number in range(count):
            random = np.random.default_rng(list(f"{folder.name}{name}{number}".encode()))
            image = drawing(canvas, canvas // 2, (canvas // 4,) * 2, 2, random.random((5, 2)))
            cv2.imwrite(str(folder / name / f"{number}.jpg"), image)
    return folder


def test_each_kind_of_collection_is_told_and_gets_its_models(rendered_pages, tmp_path):
    glyphs = read_collection(write_glyphs(tmp_path / "glyphs", "ab"))
    for page in sorted(rendered_pages.rglob("01.jpg")):
        line = tmp_path / "lines" / page.parts[-3] / f"{page.parent.name}.png"
        line.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(line), cv2.imread(str(page))[180:230])
    assert kind_of(read_collection(tmp_path / "lines")) == "snippets"
    assert "lpq-svm" in fitting_models(read_collection(rendered_pages))[1]
    assert fitting_models(glyphs) == ("glyphs", ["glyphnet", "glyph"])


def test_a_reduced_copy_of_a_large_glyph_is_its_twin(tmp_path):
    write_glyphs(tmp_path, "ab")
    copy = cv2.resize(cv2.imread(str(tmp_path / "a/0.jpg")), (128, 128), interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(tmp_path / "a/copy.png"), copy)
    tied = [item.name for item in open_collection(tmp_path, Executor(1)).items if item.duplicate_group]
    assert tied == ["a/0.jpg", "a/copy.png"]


@pytest.fixture
def two_scripts(tmp_path):
    for part in ("train", "test"):
        write_glyphs(tmp_path / "split" / part, "ab", canvas=32)
    return {"one": tmp_path / "split", "two": write_glyphs(tmp_path / "plain", "acd", canvas=32)}


def test_merged_collections_keep_a_given_split_and_get_one_where_they_have_none(two_scripts):
    collection = split_collection(read_collections(two_scripts), SplitConfig(), seed=0)
    assert (
        collection.classes == collection.part("test").classes == ["one/a", "one/b", "two/a", "two/c", "two/d"]
    )
    given = [item for item in collection.items if item.label.startswith("one/")]
    assert all((item.split == "test") == ("/test/" in item.name) for item in given)


def test_a_collection_takes_the_prefix_that_a_model_has_for_it(two_scripts):
    classes, plain = read_collections(two_scripts).classes, read_collection(two_scripts["two"])
    assert in_terms_of(plain, classes).classes == ["two/a", "two/c", "two/d"]
    only_a = plain.having(item for item in plain.items if item.label == "a")
    assert in_terms_of(only_a, classes) == only_a  # it could be either
