from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paleotype.config.schema import ViewConfig
from paleotype.io.decoding import scan_from_array
from paleotype.io.scan import Scan
from paleotype.views.inputs import VIEWS, cut_inputs, training_side
from paleotype.views.lines import as_line
from paleotype.views.text import find_text, has_writing

PATCHES = ViewConfig("patches", 96, inputs=8, line_height=24)


def minims(pitch=30, lines=20, slope=0.0, stanza=0, seed=0):
    """A page of upright strokes in lines, with a margin of three lines. No font can change it."""
    random = np.random.RandomState(seed)
    page = np.full(((lines + 6) * pitch, 20 * pitch), 215, np.uint8)
    for line in range(3, lines + 3):
        x = 3 * pitch
        while x < 17 * pitch and not (stanza and line % stanza == 0):
            foot = round((line + 0.7) * pitch + slope * (x - 10 * pitch))
            tall = 0.65 if random.rand() < 0.2 else 0.4
            page[foot - round(tall * pitch) : foot, x : x + max(2, pitch // 10)] = 40
            x += round(pitch * random.choice([0.2, 0.25, 0.3, 0.6]))
    return page


@settings(max_examples=25)
@given(st.integers(14, 70), st.floats(-0.05, 0.05), st.booleans(), st.sampled_from([0, 5]))
def test_pitch_slope_and_polarity_are_found(pitch, slope, negative, stanza):
    page = minims(pitch, slope=slope, stanza=stanza)
    text = find_text(255 - page if negative else page)
    assert text.pitch == pytest.approx(pitch, rel=0.04)
    assert text.slope == pytest.approx(slope, abs=0.012)
    assert text.light_ink == negative


def test_patches_avoid_margins_and_pictures():
    page = minims()
    blotches = cv2.GaussianBlur(np.random.RandomState(0).rand(330, 420), (0, 0), 2)
    page[60:390, 90:510] = np.where(blotches > 0.5, 0, 255)
    boxes = cut_inputs(Scan(page), PATCHES).boxes
    assert len(boxes) == 8
    assert (boxes[:, :2] > (60, 350)).all() and (boxes[:, 2:] < (540, 720)).all()


def test_boxes_are_in_the_pixels_of_the_file():
    whole, reduced = (cut_inputs(Scan(minims(), reduction), PATCHES).boxes for reduction in (1, 4))
    assert reduced == pytest.approx(4 * whole)


def test_letters_too_small_for_a_reduced_scan_are_decoded_again():
    spread = np.tile(minims(pitch=28), (3, 5))
    reduced = scan_from_array(spread, VIEWS["patches"].long_side)
    assert reduced.reduction == 2
    assert np.array_equal(cut_inputs(reduced, PATCHES).pixels, cut_inputs(Scan(spread), PATCHES).pixels)


def test_a_negative_gives_the_same_patches():
    positive, negative = (cut_inputs(Scan(page), PATCHES).pixels for page in (minims(), 255 - minims()))
    assert np.abs(positive.astype(int) - negative).mean() < 1


def test_a_single_line_is_read_in_either_polarity():
    line = minims()[90:130]
    for image in (line, 255 - line):
        patches = cut_inputs(Scan(image), PATCHES).pixels
        assert len(patches) >= 3 and np.median(patches) > 200 and patches.min() < 50


@pytest.mark.parametrize("lines", [3, 4, 6])
def test_a_wide_paragraph_is_not_taken_for_one_line(lines):
    paragraph = np.tile(minims(pitch=90)[270 : 270 + 90 * lines], 2)
    assert find_text(paragraph).pitch == pytest.approx(90, rel=0.05)


@pytest.mark.parametrize("name", VIEWS)
def test_bare_paper_gives_no_inputs(name):
    paper = np.random.RandomState(0).randint(210, 216, (600, 400)).astype(np.uint8)
    assert len(cut_inputs(Scan(paper), ViewConfig(name, 64, inputs=4)).pixels) == 0


@given(
    st.sampled_from(list(VIEWS)), st.integers(1, 400), st.integers(1, 400), st.booleans(), st.integers(0, 9)
)
@settings(max_examples=150)
def test_any_image_gives_inputs_of_the_promised_shape(name, height, width, training, seed):
    view = ViewConfig(name, 48, inputs=3, training_inputs=5, margin=0.3)
    image = np.random.RandomState(seed).randint(0, 256, (height, width)).astype(np.uint8)
    inputs = cut_inputs(Scan(image), view, training=training)
    side = training_side(view) if training else 48
    promised = ((256,), np.float32) if name == "texture" else ((side, side), np.uint8)
    assert not len(inputs.pixels) or (inputs.pixels.shape[1:], inputs.pixels.dtype) == promised
    assert len(inputs.pixels) == len(inputs.boxes) <= (5 if training else 3)


def golden_pixels(name, version):
    page = minims(slope=0.02)
    view = ViewConfig(name, 64, inputs=2, pen=0.1, windows=(3, 11), region="line", version=version)
    pixels = cut_inputs(Scan(page[88:116, 80:130] if name == "glyph" else page), view).pixels
    return np.uint8(255 * pixels.reshape(2, 16, 16)) if name == "texture" else pixels


@pytest.mark.parametrize("name", VIEWS)
def test_a_version_of_a_view_keeps_its_pixels(name):
    """Models and caches rely on them. To change a view, add a version and its picture."""
    for version in (1, 2):
        pictures = sorted(Path(__file__).parent.glob(f"golden/{name}-[1-{version}].png"))
        golden = cv2.imread(str(pictures[-1]), 0)
        # Processors round interpolation differently.
        assert np.abs(np.hstack(golden_pixels(name, version)).astype(int) - golden).max() <= 3


def test_two_lines_are_too_few_to_repeat_and_are_still_not_one_line():
    line = cv2.putText(np.full((50, 900), 220, np.uint8), "minimum in nullum " * 4, (0, 32), 0, 0.7, 30, 1)
    two = np.vstack([line, np.roll(line, 37, axis=1)])
    assert find_text(two, version=1).pitch == pytest.approx(len(two) / 1.4)
    assert find_text(two).pitch < 0.6 * len(two)


def test_a_line_is_known_for_one_and_its_imitation_looks_like_it():
    real, whole = cut_inputs(Scan(minims()[90:130]), PATCHES), cut_inputs(Scan(minims()), PATCHES)
    assert real.is_line and not whole.is_line
    period = round(1.4 * PATCHES.line_height)
    for patch in (real.pixels[0], *(as_line(whole.pixels, PATCHES, seed)[0] for seed in range(5))):
        assert np.corrcoef(patch[period:].ravel(), patch[:-period].ravel())[0, 1] > 0.9


def test_a_tight_line_between_dark_neighbours_is_not_taken_for_light_ink():
    line = minims()[90:130].copy()
    line[[0, -1]] = line.min()
    assert find_text(line, version=1).light_ink and not find_text(line).light_ink


def leaf():
    """Grainy paper on a dark table, with a fold and a shadow."""
    paper = np.random.default_rng(0).normal(200, 2, (1400, 1000)) - np.linspace(0, 30, 1000)
    paper[:, 500:503] -= 60
    return np.pad(paper, 120, constant_values=15).astype(np.uint8)


def test_a_leaf_is_blank_whatever_its_edges_until_a_word_is_written_on_it():
    assert not has_writing(leaf()) and len(cut_inputs(Scan(leaf()), PATCHES).pixels) == 0
    assert has_writing(cv2.putText(leaf(), "Finis.", (300, 400), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 40, 2))
    assert has_writing(200 + minims() // 10)  # faded


def test_columns_of_text_are_measured_like_rows():
    rows = minims(pitch=40)
    assert find_text(np.ascontiguousarray(rows.T)).pitch == pytest.approx(40, rel=0.05)
