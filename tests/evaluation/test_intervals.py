import numpy as np
import pytest

from paleotype.errors import PaleotypeError
from paleotype.evaluation import intervals
from paleotype.evaluation.intervals import SCORES, paired_difference, paired_differences, score_intervals
from paleotype.evaluation.metrics import score
from support.outcomes import book_outcomes, simulated


def books(*rights):
    return [outcome for number, right in enumerate(rights) for outcome in book_outcomes(number, right)]


def test_intervals_cover_a_known_truth_at_about_their_rate(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 1000)
    random = np.random.default_rng(0)
    strong, weak = map(score, simulated(random, 9000, 0.75, 0.6))
    covered = []
    for _ in range(400):
        first, second = simulated(random, 24, 0.75, 0.6)
        own, paired = score_intervals(first), paired_differences(first, second)
        truths = [(own[name], getattr(strong, name)) for name in SCORES]
        truths += [(paired[name], getattr(strong, name) - getattr(weak, name)) for name in SCORES]
        covered.append([interval.low <= truth <= interval.high for interval, truth in truths])
    rates = np.mean(covered, axis=0)
    assert rates.min() >= 0.92 and rates.mean() <= 0.975


def test_the_values_are_the_scores():
    [outcomes] = simulated(np.random.default_rng(1), 20, 0.6)
    for name, interval in score_intervals(outcomes).items():
        assert interval.value == pytest.approx(getattr(score(outcomes), name))


def test_more_pages_of_the_same_books_narrow_nothing():
    few, many = (score_intervals(books(*[[n % 4 > 0] * pages for n in range(12)])) for pages in (1, 50))
    assert many["accuracy"].low == pytest.approx(few["accuracy"].low, abs=0.02)


def test_a_few_books_that_are_all_right_leave_doubt():
    for interval in score_intervals(books(*[[True] * 10] * 5)).values():
        assert interval.low < 0.7 and interval.high == 1


def test_pairing_tells_apart_models_whose_own_intervals_overlap():
    good, poor = (books(*[[n < right] for n in range(60)]) for right in (36, 28))
    assert score_intervals(good)["accuracy"].low < score_intervals(poor)["accuracy"].high
    assert paired_difference(good, poor[::-1]).verdict == "better"
    assert paired_difference(poor, good).verdict == "worse"
    assert paired_difference(good, good).verdict == "cannot tell"
    assert paired_difference(good, poor, level=0.999).low < paired_difference(good, poor).low


def test_two_books_decide_nothing():
    assert (
        paired_difference(books([True] * 99, [True] * 99), books([False] * 99, [False] * 99)).verdict
        == "cannot tell"
    )


def test_different_pages_cannot_be_paired():
    with pytest.raises(PaleotypeError, match="different pages"):
        paired_difference(books([True], [True]), books([True]))
