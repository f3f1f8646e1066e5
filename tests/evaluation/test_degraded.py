from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paleotype
from paleotype.data.reading import read_collection
from paleotype.evaluation import degraded
from paleotype.evaluation.degraded import DEGRADATIONS, degrade, degraded_outcomes
from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.parallel import Executor
from paleotype.synthesis.collections import render_collection
from paleotype.synthesis.fonts import default_faces
from paleotype.views.text import find_text


@pytest.fixture(scope="module")
def items(rendered_pages):
    return read_collection(rendered_pages).items[:5]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Large enough for its letters to stay apart at half the size."""
    folder = tmp_path_factory.mktemp("large") / "pages"
    render_collection(folder, default_faces()[:1], books=1, pages=1, height=1200, executor=Executor(1))
    return read_scan(file_page(next(folder.rglob("*.jpg")))).pixels


@pytest.mark.parametrize("kind", DEGRADATIONS)
def test_a_copy_is_fixed_and_damaged_but_still_text(page, kind):
    copy = degrade(page, kind, "key")
    assert np.array_equal(copy, degrade(page, kind, "key"))
    assert not np.array_equal(copy, page)
    assert find_text(copy).pitch / len(copy) == pytest.approx(find_text(page).pitch / len(page), rel=0.2)


@given(
    st.sampled_from(list(DEGRADATIONS)),
    st.integers(1, 40),
    st.sampled_from([1, 7, 40, 3200]),
    st.integers(0, 255),
)
def test_any_page_keeps_its_scale_or_is_halved(kind, height, width, level):
    copy = degrade(np.full((height, width), level, np.uint8), kind, "key")
    assert copy.dtype == np.uint8 and copy.size
    assert copy.shape[1] == pytest.approx(width / 2 if kind == "low_resolution" else width, abs=1)


def test_few_pages_get_every_kind_and_many_take_turns(items, monkeypatch):
    model = paleotype.load("latin")
    every = degraded_outcomes(model, items, Executor(1))
    assert {kind: len(outcomes) for kind, outcomes in every.items()} == dict.fromkeys(DEGRADATIONS, 5)
    assert len({outcomes[0].prediction.confidence for outcomes in every.values()}) > 1

    monkeypatch.setattr(degraded, "MOST_COPIES", 10)
    some = degraded_outcomes(model, items[::-1], Executor(1))
    assert Counter(o.item for outcomes in some.values() for o in outcomes) == dict.fromkeys(items, 2)
    assert all(len(some[kind]) == 2 and all(o in every[kind] for o in some[kind]) for kind in DEGRADATIONS)


def test_an_unreadable_page_counts_as_wrong(items, tmp_path):
    (tmp_path / "torn.jpg").write_text("no picture")
    torn = replace(items[0], ref=file_page(tmp_path / "torn.jpg"))
    outcomes = degraded_outcomes(paleotype.load("latin"), [torn], Executor(1))
    assert [outcome.prediction.status for (outcome,) in outcomes.values()] == ["unreadable"] * 5
