from dataclasses import astuple

import pytest

from paleotype.data.collection import Item
from paleotype.evaluation.evaluate import long_book_note
from paleotype.evaluation.metrics import NO_LABEL, Outcome, score
from paleotype.inference.prediction import Prediction
from paleotype.io.pages import file_page
from paleotype.taxonomy import Taxonomy
from support.trees import NODES


def outcome(truth, guess, safe=None, book=None, nodes=NODES):
    status = "blank" if guess is None else "ok" if safe == guess else "uncertain"
    item = Item(file_page(""), "", f"{truth} {guess} {safe}", truth, book)
    return Outcome(item, Prediction(status, guess, safe_label=safe), Taxonomy(nodes))


def test_a_page_without_an_answer_is_wrong_and_an_answer_without_pages_is_no_class():
    scores = score([outcome(*pair, nodes=[]) for pair in (("a", "a"), ("a", None), ("b", "a"), ("b", "z"))])
    assert (scores.accuracy, scores.macro_f1, scores.by_level) == (0.25, 0.25, {})
    assert scores.labels == ["a", "b", "z", NO_LABEL] and scores.confusion[0] == [1, 0, 0, 1]


def test_scores_by_level_and_by_branch():
    scores = score(
        [
            outcome("textualis", "textualis", "textualis"),
            outcome("textualis", "cursiva", "gothic"),
            outcome("cursiva", "caroline", "caroline"),
            outcome("cursiva", "roman", "latin"),
            outcome("blank", None, "blank"),
        ]
    )
    assert astuple(scores.by_level["route"]) == (5, 0.8, 0.8, 1)
    assert astuple(scores.by_level["family"]) == (4, 0.5, 0.5, 1)
    assert astuple(scores.by_level["class"]) == pytest.approx((5, 0.4, 0.6, 2 / 3))
    assert astuple(scores.by_branch["hand"]) == (4, 1, 0.75, 0.5, 0.5)


def test_a_book_that_is_most_of_the_pages_is_named():
    short = [outcome("roman", "fraktur", book=name) for name in "bcd"]
    note = long_book_note([*[outcome("roman", "roman", book="a")] * 27, *short])
    assert "a is 90%" in note and "25.0%" in note
    assert long_book_note(short) is None
