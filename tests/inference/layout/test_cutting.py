import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.inference.layout.cutting import cut_line, cut_region, outline_from_baseline
from paleotype.io.layout.document import NO_POINTS, box_around
from support.layouts import verses_page

PITCH = 34  # so close that a loose box holds parts of both neighbours
PAGE, LINES = verses_page(PITCH)
ALONE = verses_page(PITCH, only=4)[0]
BASELINES = [np.array([[box[0], y], [box[2], y]], float) for box, y in LINES]
TIGHT = box_around([np.reshape(LINES[4][0], (2, 2)).astype(float)])
LOOSE = TIGHT + np.array([[0, -14], [0, -14], [0, 14], [0, 14]])


def assert_is_the_line_alone(cut):
    expected = cut_line(ALONE, TIGHT, NO_POINTS)
    assert len(cut) == pytest.approx(len(expected), rel=0.15)
    assert (235.0 - cut).sum() == pytest.approx((235.0 - expected).sum(), rel=0.04)  # ink
    blurred = (cv2.blur(cv2.resize(each, expected.shape[::-1]), (5, 5)).ravel() for each in (cut, expected))
    assert np.corrcoef(*blurred)[0, 1] > 0.8


def test_a_line_keeps_all_its_own_ink():
    assert (cut_line(PAGE, TIGHT, NO_POINTS) < 130).sum() == pytest.approx((ALONE < 130).sum(), rel=0.01)


@pytest.mark.parametrize("outline", [TIGHT, LOOSE, outline_from_baseline(BASELINES[4], BASELINES, 1000)])
@pytest.mark.parametrize("baseline", [NO_POINTS, BASELINES[4], BASELINES[4][::-1]])
def test_any_outline_gives_the_line_without_its_neighbours(outline, baseline):
    assert_is_the_line_alone(cut_line(PAGE, outline, baseline))


def test_light_ink_is_cut_like_dark_ink():
    assert_is_the_line_alone(255 - cut_line(255 - PAGE, LOOSE, NO_POINTS))


@pytest.mark.parametrize(("degrees", "given_as"), [(12, "baseline"), (-12, "outline"), (1.7, "box")])
def test_a_slanting_line_is_levelled(degrees, given_as):
    turn = cv2.getRotationMatrix2D((500, 300), degrees, 1)
    page = cv2.warpAffine(PAGE, turn, PAGE.shape[::-1], borderValue=235)
    outline, baseline = (points @ turn[:, :2].T + turn[:, 2] for points in (TIGHT, BASELINES[4]))
    outline = box_around([outline]) if given_as == "box" else outline
    assert_is_the_line_alone(cut_line(page, outline, baseline if given_as == "baseline" else NO_POINTS))


def test_a_curved_line_is_straightened_along_its_baseline():
    y, x = np.indices(PAGE.shape, np.float32)
    left, right = BASELINES[4][:, 0]

    def sag(x):
        return 25 * np.sin(np.pi * (x - left) / (right - left))

    page = cv2.remap(PAGE, x, (y - sag(x)).astype(np.float32), cv2.INTER_LINEAR, borderValue=235)
    along = np.linspace(left, right, 12)
    baseline = np.column_stack([along, LINES[4][1] + sag(along)])
    outline = outline_from_baseline(baseline, [baseline - (0, PITCH)], 1000)
    assert_is_the_line_alone(cut_line(page, outline, baseline))


def test_a_column_stays_upright():
    assert np.array_equal(cut_line(ALONE.T, TIGHT[:, ::-1], NO_POINTS), cut_region(ALONE, [TIGHT]).T)


points = st.lists(st.tuples(st.integers(-300, 1300), st.integers(-300, 900)), max_size=5)


@given(points.filter(lambda corners: len(corners) > 2), points, st.sampled_from([PAGE, np.zeros_like(PAGE)]))
def test_any_shape_gives_a_picture_or_nothing(outline, baseline, page):
    outline, baseline = (np.reshape(each, (-1, 2)).astype(float) for each in (outline, baseline))
    for cut in (cut_line(page, outline, baseline), cut_region(page, [outline])):
        assert (cut.dtype, cut.ndim) == (np.uint8, 2)
        assert not cut.size or page.min() <= cut.min() <= cut.max() <= page.max()
