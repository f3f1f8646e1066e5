"""Log loss by book, and the recommendation that rests on it."""

import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.evaluation.log_loss import log_loss_by_book, loss_difference
from paleotype.evaluation.selection import Candidate, recommend
from support.outcomes import answered, book_outcomes


def with_losses(losses, pages=1):
    """Outcomes of a book for each loss."""
    items = ([each.item for each in book_outcomes(number, [True] * pages)] for number in range(len(losses)))
    return [
        answered(item, item.label, math.exp(-loss))
        for book, loss in zip(items, losses, strict=True)
        for item in book
    ]


def candidate(name, losses, speed=10, size=10**6):
    return Candidate(name, with_losses(losses), speed, size)


def test_a_long_book_counts_once_and_a_hopeless_page_is_capped():
    outcomes = with_losses([0.2], pages=50) + with_losses([9, 1.0])[1:]
    assert log_loss_by_book(outcomes) == pytest.approx(0.6)
    assert log_loss_by_book(with_losses([30])) == pytest.approx(math.log(100))


def test_the_interval_of_a_difference_holds_the_truth_as_often_as_it_says():
    random = np.random.default_rng(0)
    found = [
        loss_difference(with_losses([1.0] * 6), with_losses(random.normal(1.2, 0.25, 6))).interval
        for _ in range(400)
    ]
    assert np.mean([each.low < 0.2 < each.high for each in found]) == pytest.approx(0.95, abs=0.03)


def test_a_clear_winner_is_recommended_however_slow():
    found = recommend([candidate("quick", [1.0, 1.1, 1.2] * 3, speed=100), candidate("good", [0.2] * 9)])
    assert found.sentence.startswith("Recommended: good. Its log loss is clearly the lowest: 0.90 below")


def test_an_unclear_lead_still_names_a_model_and_the_books_that_would_settle_it():
    found = recommend([candidate("a", [0.5] * 10), candidate("b", [0.1, 1.1] * 5, speed=100)])
    assert found.model == "a"
    # A lead of 0.1 with a deviation of 0.527 shows on (2.8 × 0.527 / 0.1)² = 218 books.
    assert re.search("cannot be told from b .* About 210 more held-out books", found.reason)


def test_of_two_equal_models_the_cheaper_is_recommended():
    found = recommend([candidate("big", [0.5, 0.7] * 5), candidate("small", [0.7, 0.52] * 5, 30, 10**5)])
    assert found.model == "small"
    assert "is 3 times as fast and is 10 times smaller" in found.reason


def test_where_log_losses_tie_a_more_accurate_model_beats_a_cheaper_one():
    items = [each.item for each in with_losses([1.6] * 10)]
    wrong = [answered(item, "other", 0.3) for item in items]  # which leaves 0.1 for the true class
    right = [answered(item, item.label, 0.099) for item in items]
    found = recommend([Candidate("small", wrong, 10, 10**5), Candidate("right", right, 10, 10**6)])
    assert found.model == "right" and "is right more often (100% against 0%)" in found.reason


@pytest.mark.parametrize(("few", "expected"), [([0.1, 0.9, 0.2], "folded"), ([0.1, 0.12, 0.11], "lucky")])
def test_a_model_scored_on_a_few_books_has_to_win_clearly(few, expected):
    assert recommend([candidate("lucky", few), candidate("folded", [0.6] * 20)]).model == expected


LOSSES = st.lists(st.floats(0, 2), min_size=1, max_size=6)


@given(st.lists(st.tuples(LOSSES, st.sampled_from([1, 10])), min_size=1, max_size=4))
def test_any_models_get_one_recommendation_and_a_place_each(models):
    found = recommend([candidate(f"m{number}", *each) for number, each in enumerate(models)])
    assert sorted(place.name for place in found.ranking) == [f"m{number}" for number in range(len(models))]
    assert not re.search(r"\b(nan|inf)\b", found.reason)
