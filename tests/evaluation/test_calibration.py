import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from paleotype.data.collection import Item
from paleotype.evaluation.calibration import fit_temperatures, safe_threshold
from paleotype.evaluation.metrics import Outcome, score
from paleotype.inference.evidence import Evidence, is_settled, judge, softmax
from paleotype.inference.model_file import Calibration
from paleotype.inference.prediction import Prediction
from paleotype.io.pages import file_page

CLASSES = ["a", "b", "c"]


def test_temperatures_undo_each_answers_overconfidence():
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, (8000, 4))
    truth = np.array([random.choice(4, p=chances) for chances in softmax(scores)])
    boasts = np.array([3, 3, 1, 0.5])
    fitted = fit_temperatures(scores * boasts[scores.argmax(axis=1), None], truth, np.arange(8000))
    assert fitted == pytest.approx(boasts, rel=0.12)


def test_the_threshold_keeps_its_promise_when_a_books_pages_go_wrong_together():
    """A book's confidence is its chance of being right, so above t the true precision is (1 + t) / 2."""
    random = np.random.default_rng(0)
    thresholds = []
    for _ in range(30):
        confidence = random.uniform(0.6, 1, 400)
        right = random.random(400) < confidence
        thresholds.append(
            safe_threshold(*(np.repeat(a, 5) for a in (confidence, right, np.arange(400))), 0.9)
        )
    found = [threshold for threshold in thresholds if threshold is not None]
    assert len(found) >= 27
    assert sum((1 + threshold) / 2 < 0.9 for threshold in found) <= 5


@pytest.mark.parametrize(("books", "safe"), [(5, False), (100, True)])
def test_faultless_pages_prove_little_if_they_come_from_few_books(books, safe):
    threshold = safe_threshold(np.full(500, 0.99), np.ones(500, bool), np.arange(500) % books, 0.95)
    assert (threshold is not None) == safe


@pytest.mark.parametrize(
    ("evidence", "status"),
    [
        (Evidence(np.array([[5.0, 0, 0]]), 0.5), "ok"),
        (Evidence(np.array([[1.0, 0, 0]]), 0.5), "uncertain"),
        (Evidence(np.array([[5.0, 0, 0]]), 2.0), "unfamiliar"),
        (Evidence(np.array([[5.0, 0, 0]]), 0.5, "mirrored"), "unfamiliar"),
        (None, "blank"),
    ],
)
def test_status(evidence, status):
    prediction = judge(evidence, CLASSES, Calibration(threshold=0.9, farthest=1.0))
    assert (prediction.status, prediction.label) == (status, "a" if evidence else None)


def test_a_mixed_page_is_not_a_doubtful_page():
    scores = np.array([[6.0, 0, 0]] * 5 + [[0, 0, 6.0]] * 3)
    prediction = judge(Evidence(scores, 0), CLASSES, Calibration(threshold=0.9))
    assert (prediction.status, prediction.label) == ("ok", "a")
    assert (prediction.second_label, prediction.second_share) == ("c", 3 / 8)


@given(st.integers(0, 10_000), st.permutations(range(3)))
def test_the_answer_does_not_depend_on_the_order_of_the_classes(seed, order):
    scores = np.random.default_rng(seed).normal(0, 5, (8, 3))
    one = judge(Evidence(scores, 0), CLASSES, Calibration())
    other = judge(Evidence(scores[:, order], 0), [CLASSES[i] for i in order], Calibration())
    assert (one.label, one.second_label) == (other.label, other.second_label)
    assert one.label != one.second_label


@given(st.lists(st.tuples(st.sampled_from(CLASSES), st.sampled_from([*CLASSES, "d", None])), min_size=1))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scores_equal_scikit_learns(pairs):
    scores = score(
        [
            Outcome(
                Item(file_page(""), "", str(number), truth),
                Prediction("uncertain" if answer else "blank", answer),
            )
            for number, (truth, answer) in enumerate(pairs)
        ]
    )
    truth, answers = [pair[0] for pair in pairs], [pair[1] or "" for pair in pairs]
    expected = metrics.precision_recall_fscore_support(
        truth, answers, labels=sorted(set(truth)), average="macro", zero_division=0
    )
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, answers))
    assert (scores.macro_precision, scores.macro_recall, scores.macro_f1) == pytest.approx(expected[:3])


def test_inputs_that_disagree_lower_the_confidence():
    steady = np.tile([2.0, 0.0], (8, 1)) + np.outer([1, -1] * 4, [0.5, -0.5])
    unsteady = np.tile([2.0, 0.0], (8, 1)) + np.outer([1, -1] * 4, [0.9, -0.9])
    calibration = Calibration(usual_spread=Evidence(steady, 0).spread)
    sure, unsure = (judge(Evidence(scores, 0), ["a", "b"], calibration) for scores in (steady, unsteady))
    assert sure.confidence == pytest.approx(1 / (1 + np.exp(-2)))
    assert unsure.confidence == pytest.approx(1 / (1 + np.exp(-2 / 1.8)))


@pytest.mark.parametrize(
    ("scores", "settled"), [([[3, 0], [2, 0]], True), ([[3, 0], [0.5, 0]], False), ([[3, 0], [0, 3]], False)]
)
def test_a_page_is_settled_only_when_every_input_plainly_agrees(scores, settled):
    assert is_settled(np.array(scores)) == settled
