"""Finding the character in a photograph."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paleotype.config.loading import load_model_config
from paleotype.io.decoding import scan_from_array
from paleotype.views.inputs import cut_inputs
from paleotype.views.photograph import isolate_character
from support.photographs import KINDS, dotted_letter, photograph

VIEW = load_model_config("glyphnet").view
PLAIN_VIEW = replace(VIEW, isolate=False)


def seen(image, view=VIEW):
    return cut_inputs(scan_from_array(image, 256), view).pixels


def likeness(first, second):
    return np.corrcoef([cv2.GaussianBlur(each, (0, 0), 1).ravel() for (each,) in (first, second)])[0, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_photograph_gives_the_glyph_that_a_clean_image_gives(kind):
    random, clean = np.random.default_rng(0), seen(dotted_letter(), PLAIN_VIEW)
    found = [likeness(seen(photograph(dotted_letter(), kind, random)), clean) for _ in range(3)]
    assert sorted(found)[1] > 0.9


@pytest.mark.parametrize("kind", ["ruled", "desk", "shadow"])
def test_a_view_that_does_not_isolate_takes_the_clutter_for_ink_as_released_models_expect(kind):
    image = photograph(dotted_letter(), kind, np.random.default_rng(0))
    assert likeness(seen(image, PLAIN_VIEW), seen(image)) < 0.7


@pytest.mark.parametrize("negative", [False, True])
@pytest.mark.parametrize("pen", [2, 8, 28])
@pytest.mark.parametrize("margin", [0, 12, 30])
def test_a_glyph_that_is_already_cut_out_is_left_alone(margin, pen, negative):
    image = cv2.resize(dotted_letter(pen), None, fx=1.2, fy=1.2)
    left, top, width, height = cv2.boundingRect(255 - image)
    image = np.pad(image[top : top + height, left : left + width], margin, constant_values=255)
    image = 255 - image if negative else image
    assert likeness(seen(image), seen(image, PLAIN_VIEW)) > 0.97


def test_a_long_thin_headline_is_not_taken_for_a_ruled_line():
    image = np.pad(dotted_letter(2), 30, constant_values=255)
    assert likeness(seen(image), seen(image, PLAIN_VIEW)) > 0.97


def test_a_small_character_in_a_large_photograph_is_decoded_finer():
    image = np.full((2048, 2048), 220, np.uint8)
    image[300:460, 1500:1660] = np.minimum(cv2.resize(dotted_letter(), (160, 160)), 220)
    assert likeness(seen(image), seen(dotted_letter())) > 0.93


def test_bare_ruled_paper_is_blank():
    paper = np.random.default_rng(0).normal(200, 2, (400, 300)).astype(np.uint8)
    paper[20::40] = 110
    assert len(seen(paper)) == 0


@settings(max_examples=25)
@given(st.integers(120, 200), st.integers(128, 200), st.integers(0, 255), st.integers(1, 9), st.booleans())
def test_any_image_gives_one_of_its_own_shape(height, width, spread, block, upright):
    noise = np.random.default_rng(spread).integers(0, spread + 1, (height, width), np.uint8)
    image = noise.repeat(block, 0).repeat(block, 1)[:height, :width]
    image = np.ascontiguousarray(image.T if upright else image)
    isolated = isolate_character(image)
    assert (isolated.shape, isolated.dtype) == (image.shape, np.uint8)
