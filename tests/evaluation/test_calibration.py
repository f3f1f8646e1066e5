from dataclasses import replace

import numpy as np
import pytest

from paleotype.data.collection import Item
from paleotype.evaluation.calibration import Examined, calibrate, outcomes_of
from paleotype.evaluation.metrics import score
from paleotype.evaluation.temperatures import fit_temperatures, fit_tree_temperatures
from paleotype.evaluation.thresholds import ScoredAnswer, books_needed, precision_curve
from paleotype.heads import softmax
from paleotype.inference.evidence import Evidence
from paleotype.inference.hierarchy import Hierarchy
from paleotype.io.pages import file_page
from paleotype.taxonomy import Taxonomy
from support.models import probe_config
from support.trees import CLASSES, NODES, model_info


def threshold(confidence, right, books, target):
    curve = precision_curve(
        list(map(ScoredAnswer, confidence, np.where(right, -1, confidence), books)), [target]
    )
    return curve[0][1] if curve else None


def test_temperatures_undo_each_answers_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (8000, 4))
    truth = np.array([random.choice(4, p=chances) for chances in softmax(logits)])
    boasts = np.array([3, 3, 1, 0.5])
    fitted = fit_temperatures(logits * boasts[logits.argmax(axis=1), None], truth, np.arange(8000))
    assert fitted == pytest.approx(boasts, rel=0.12)


def test_each_choice_in_a_tree_gets_its_own_temperature_and_it_follows_a_pages_quality():
    random, hierarchy = np.random.default_rng(0), Hierarchy(Taxonomy(NODES), CLASSES, True)
    logits = random.normal(0, 2, (8000, len(CLASSES)))
    quality = np.column_stack([np.ones(8000), random.normal(0, 0.5, 8000)])
    true = np.column_stack(
        [np.linspace(-0.5, 1, len(hierarchy.choices)), np.full(len(hierarchy.choices), 0.7)]
    )
    true = true[hierarchy.choice_of]
    true[0, 0] += 0.6  # one option whose logits are too large
    chances = hierarchy.probabilities(logits, np.exp(quality @ true.T))
    truth = np.array([random.choice(len(CLASSES), p=row) for row in chances])
    assert fit_tree_temperatures(hierarchy, logits, quality, truth, np.arange(8000)) == pytest.approx(
        true, abs=0.3
    )


def test_the_threshold_keeps_its_promise_when_a_books_pages_go_wrong_together():
    """A book's confidence is its chance of being right, so above t the true precision is (1 + t) / 2."""
    random, thresholds = np.random.default_rng(0), []
    for _ in range(30):
        confidence = random.uniform(0.6, 1, 400)
        right = random.random(400) < confidence
        thresholds.append(threshold(*(np.repeat(a, 5) for a in (confidence, right, np.arange(400))), 0.9))
    found = [each for each in thresholds if each is not None]
    assert len(found) >= 27
    assert sum((1 + each) / 2 < 0.9 for each in found) <= 5


@pytest.mark.parametrize("target", [0.9, 0.95])
@pytest.mark.parametrize(("share", "safe"), [(0.7, False), (1.2, True)])
def test_faultless_pages_prove_a_precision_only_with_the_books_that_are_said_to_be_needed(
    target, share, safe
):
    books = np.arange(500) % round(share * books_needed(target))
    assert (threshold(np.full(500, 0.99), np.ones(500, bool), books, target) is not None) == safe


def made_up_books(seed, counts):
    """Print is easy and the two Gothic scripts are hard. Each book errs as a whole."""
    random, pages = np.random.default_rng(seed), []
    for label, count in counts.items():
        for number in range(count):
            book = 8.0 * (np.array(CLASSES) == label) + random.normal(0, 0.4, len(CLASSES))
            if label in ("textualis", "cursiva"):
                rival = "cursiva" if label == "textualis" else "textualis"
                book[[CLASSES.index(label), CLASSES.index(rival)]] += np.array([-1, 1]) * random.normal(
                    3, 1.5
                )
            for folio in range(2):
                name = f"{seed} {label} {number}"
                item = Item(file_page(""), "", f"{name} {folio}", label, name)
                pages.append(Examined(item, Evidence(book + random.normal(0, 0.3, (6, len(CLASSES))), 1.0)))
    return pages


def test_easy_print_does_not_pay_for_wrong_manuscripts():
    counts = {"roman": 400, "fraktur": 400, "textualis": 150, "cursiva": 150, "caroline": 50}
    info = model_info()
    info = replace(info, calibration=calibrate(made_up_books(0, counts), info, probe_config()))
    scores = score(outcomes_of(made_up_books(1, counts), info))
    hands, printed = scores.by_branch["hand"], scores.by_branch["print"]
    assert printed.ok_share > 0.95 and 0.2 < hands.ok_share < 0.7
    assert hands.ok_precision >= 0.95 and hands.safe_precision >= 0.95
    assert scores.by_level["family"].safe_share > 0.95


def test_a_class_is_unproven_if_it_or_its_only_rival_has_too_few_books():
    counts = {"greek-print": 40, "greek-hand": 1, "roman": 40, "fraktur": 40, "picture": 2}
    unproven = calibrate(made_up_books(0, counts), model_info(), probe_config()).unproven
    assert {"greek-print", "greek-hand", "picture", "no-text"} <= set(unproven)
    assert not {"greek", "roman", "fraktur"} & set(unproven)


def test_a_model_that_cannot_notice_a_turn_is_never_sure_of_a_wrong_turned_page():
    pages, info = made_up_books(0, {"roman": 60, "fraktur": 60}), model_info(nodes=[])
    misread = Evidence(pages[-1].evidence.pooled[None], 1.0)  # a roman page, turned, looks like Fraktur

    def status(held_out):
        calibrated = replace(info, calibration=calibrate(held_out, info, probe_config()))
        return outcomes_of([Examined(pages[0].item, misread)], calibrated)[0].prediction.status

    assert status(pages) == "ok"
    assert status([replace(pages[0], turned=misread), *pages[1:]]) == "uncertain"
