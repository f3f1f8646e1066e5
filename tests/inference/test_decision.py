"""From evidence to an answer, with and without a taxonomy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.errors import PaleotypeError
from paleotype.inference.calibration import Calibration
from paleotype.inference.decision import DecisionRule
from paleotype.inference.evidence import Evidence, is_settled
from paleotype.inference.hierarchy import Hierarchy
from paleotype.taxonomy import Taxonomy
from support.trees import CLASSES, NODES, line, logits, model_info, page, tree_rule


def flat_rule(classes="abc", **calibration):
    return DecisionRule(model_info(classes, Calibration(**calibration), nodes=[]))


def answer(rule, inputs):
    inputs = np.array(inputs, float)
    return rule.predict(Evidence(inputs, 0, second_script=rule.second_script_inputs(inputs)))


@pytest.mark.parametrize(
    ("evidence", "status", "safe"),
    [
        (Evidence(np.array([[5.0, 0, 0]]), 0.5), "ok", "a"),
        (Evidence(np.array([[1.0, 0, 0]]), 0.5), "uncertain", None),
        (Evidence(np.array([[5.0, 0, 0]]), 2.0), "unfamiliar", None),
        (Evidence(np.array([[5.0, 0, 0]]), 0.5, "mirrored"), "unfamiliar", None),
        (None, "blank", "blank"),
    ],
)
def test_status_without_a_taxonomy(evidence, status, safe):
    prediction = flat_rule(threshold=0.9, farthest=1.0).predict(evidence)
    assert (prediction.status, prediction.label, prediction.safe_label) == (status, evidence and "a", safe)


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        (page(textualis=8), ("ok", "textualis", "textualis", "Latn", "handwritten")),
        (page(textualis=4.1, cursiva=3.9), ("uncertain", "textualis", "gothic", "Latn", "handwritten")),
        (page(textualis=3.5, caroline=4.5), ("uncertain", "caroline", "hand", "Latn", "handwritten")),
        (page(textualis=4.5, roman=4), ("uncertain", "textualis", "latin", "Latn", None)),
        (page(textualis=4.5, greek_hand=4), ("uncertain", "textualis", None, None, None)),
        (page(fraktur=8), ("ok", "fraktur", "fraktur", "Latf", "printed")),
        (page(blank=8), ("blank", None, "blank", "Zxxx", None)),
        (page(blank=4.5, roman=4), ("uncertain", "blank", None, None, None)),
    ],
)
def test_the_safe_label_is_the_finest_name_that_is_sure(evidence, expected):
    found = tree_rule().predict(evidence)
    assert (found.status, found.label, found.safe_label, found.iso15924, found.production) == expected


@given(st.integers(0, 10_000), st.booleans())
def test_probabilities_add_up_and_the_safe_label_lies_above_the_label(seed, additive):
    random = np.random.default_rng(seed)
    hierarchy = Hierarchy(Taxonomy(NODES), CLASSES, additive)
    temperatures = random.uniform(0.2, 3, len(hierarchy.options))
    probabilities = hierarchy.probabilities(random.normal(0, 4, len(CLASSES)), temperatures)
    assert probabilities.sum() == pytest.approx(1)
    found = tree_rule().decide(probabilities)
    if found.label:
        assert found.safe_label is None or Taxonomy(NODES).covers(found.safe_label, found.label)
        assert (found.status == "ok") == (found.safe_label == found.label)


def test_a_networks_tree_at_temperature_one_is_its_plain_softmax():
    hierarchy, given_logits = Hierarchy(Taxonomy(NODES), CLASSES, False), logits(roman=2, cursiva=-1)
    expected = np.exp(given_logits) / np.exp(given_logits).sum()
    assert hierarchy.probabilities(given_logits, np.ones(len(hierarchy.options))) == pytest.approx(expected)


def test_a_class_with_too_few_books_is_answered_by_its_parent():
    found = tree_rule(unproven=["greek-hand"]).predict(page(greek_hand=20))
    assert (found.status, found.label, found.safe_label) == ("uncertain", "greek-hand", "greek")


def test_a_line_has_thresholds_of_its_own():
    rule = tree_rule(line_threshold=0.9999)
    assert [rule.predict(each(roman=6)).status for each in (page, line)] == ["ok", "uncertain"]


def test_a_higher_precision_asks_for_more_confidence():
    statuses = [tree_rule(precision=p).predict(page(roman=6)).status for p in (0.9, 0.96, 0.995)]
    assert statuses == ["ok", "uncertain", "uncertain"]
    with pytest.raises(PaleotypeError, match="no curve"):
        DecisionRule(model_info(calibration=Calibration(threshold=0.9), nodes=[]), precision=0.99)


def test_only_settles_a_doubt_but_forces_no_page():
    rule, doubtful = tree_rule(only=["print"]), page(roman=5.5, textualis=5)
    assert tree_rule().predict(doubtful).safe_label == "latin"
    assert rule.predict(doubtful).safe_label == "roman"
    outside = rule.predict(page(textualis=8))
    assert (outside.status, outside.safe_label) == ("unfamiliar", None)
    assert outside.label in ("roman", "fraktur") and "looks like textualis" in outside.message
    assert tree_rule(only=["roman"]).predict(page(roman=4, fraktur=5.5)).safe_label is None
    with pytest.raises(PaleotypeError, match="knows no 'prnt'"):
        tree_rule(only=["prnt"])


def test_a_doubtful_line_leans_on_its_neighbours_only_where_they_agree_with_it():
    rule = tree_rule()
    sure, greek, leaning = line(roman=8), line(greek_print=8), line(roman=2.5, greek_print=1)

    def middle(*lines):
        return rule.lean_on_neighbours(list(map(rule.predict, lines)))[1].safe_label

    assert rule.predict(leaning).safe_label is None
    assert middle(sure, leaning, sure) == "roman"
    assert middle(sure, leaning, line(fraktur=8)) == "print"
    assert middle(greek, leaning, greek) is None
    assert middle(sure, leaning, greek) is None


def test_a_mixed_page_is_not_a_doubtful_page():
    found = answer(flat_rule(threshold=0.9), [[6, 0, 0]] * 5 + [[0, 0, 6]] * 3)
    assert (found.status, found.label, found.second_label, found.second_share) == ("ok", "a", "c", 3 / 8)


def test_a_second_route_is_noticed_though_its_class_is_in_doubt_and_a_picture_is_no_script():
    roman = [logits(roman=8)] * 6
    assert (
        answer(tree_rule(), roman + [logits(greek_print=4.2, greek_hand=4)] * 2).second_label == "greek-print"
    )
    assert answer(tree_rule(), roman + [logits(picture=8)] * 3).second_label is None


@given(st.integers(0, 10_000), st.permutations(range(3)))
def test_the_answer_does_not_depend_on_the_order_of_the_classes(seed, order):
    inputs = np.random.default_rng(seed).normal(0, 5, (8, 3))
    one, other = answer(flat_rule(), inputs), answer(flat_rule(["abc"[i] for i in order]), inputs[:, order])
    assert (one.label, one.second_label) == (other.label, other.second_label)
    assert one.label != one.second_label


def test_inputs_that_disagree_lower_the_confidence():
    steady, unsteady = (np.tile([2.0, 0.0], (8, 1)) + np.outer([1, -1] * 4, [by, -by]) for by in (0.5, 0.9))
    rule = flat_rule("ab", usual_spread=Evidence(steady, 0).spread)
    assert answer(rule, steady).confidence == pytest.approx(1 / (1 + np.exp(-2)))
    assert answer(rule, unsteady).confidence == pytest.approx(1 / (1 + np.exp(-2 / 1.8)))


def test_a_scribble_is_unfamiliar_however_sure_the_model_is():
    rule = flat_rule(["a", "not-a-character"], threshold=0.5)
    assert rule.predict(replace(page(), logits=np.array([[0.0, 9]]))).status == "unfamiliar"


@pytest.mark.parametrize(
    ("inputs", "settled"), [([[3, 0], [2, 0]], True), ([[3, 0], [0.5, 0]], False), ([[3, 0], [0, 3]], False)]
)
def test_a_page_is_settled_only_when_every_input_plainly_agrees(inputs, settled):
    assert is_settled(np.array(inputs)) == settled


def test_classes_without_writing_have_a_threshold_of_their_own():
    rule = tree_rule()
    assert rule.threshold_key("blank", False) != rule.threshold_key("greek-hand", False)
    assert rule.threshold_key("no-text", False) == rule.threshold_key("greek", False)


def test_a_family_is_not_safe_where_its_logit_is_lower_than_held_out_pages_had():
    rule = tree_rule()
    rule.calibration.pages.least_logits["gothic"] = 7
    assert rule.predict(page(textualis=4.1, cursiva=3.9)).safe_label == "gothic"
    faint = rule.predict(page(textualis=3, cursiva=3))
    assert faint.safe_label == "hand"
    assert faint.probabilities["textualis"] + faint.probabilities["cursiva"] > 0.9
