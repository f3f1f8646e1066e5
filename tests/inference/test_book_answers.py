"""A book's answer, pooled from its pages."""

from dataclasses import replace
from types import SimpleNamespace

from paleotype.inference.books import pool_book
from support.trees import page, tree_rule

RULE = tree_rule()
MODEL = SimpleNamespace(rule=RULE, taxonomy=RULE.taxonomy, classes=RULE.classes)


def book(*pages):
    return pool_book(MODEL, [replace(RULE.predict(each), page=n) for n, each in enumerate(pages, 1)])


def test_many_pages_that_lean_one_way_are_an_answer():
    leaning = page(textualis=5, cursiva=3.1)
    assert RULE.predict(leaning).status == "uncertain"
    assert book(leaning).label is None
    assert (book(*[leaning] * 17).label, book(*[leaning] * 17).safe_label) == ("textualis", "textualis")


def test_one_sure_page_among_doubtful_ones_is_not():
    doubtful = [
        page(textualis=4, cursiva=4.3),
        page(textualis=4.2, cursiva=4),
        page(cursiva=4, textualis=3.9),
    ]
    found = book(page(textualis=8), *doubtful * 3)
    assert (found.label, found.safe_label) == (None, "gothic")


def test_bindings_and_blanks_are_passed_over():
    found = book(page(picture=8), None, None, page(roman=8), page(picture=8))
    assert (found.label, found.second_label, found.settled) == ("roman", None, True)
    assert book(page(picture=8), None).safe_label == "picture"
    assert book(None).safe_label is None


def test_a_second_script_is_named_with_its_pages_and_leaves_the_first_sure():
    greek = [page(greek_print=8), page(greek_print=4.1, greek_hand=4)]
    found = book(*[page(roman=8)] * 5, *greek, page(roman=8))
    assert (found.safe_label, found.second_label, found.second_pages) == ("roman", "greek", (6, 7))
    assert not found.settled


def test_a_book_does_not_get_the_family_that_its_pages_were_refused():
    rule = tree_rule()
    rule.calibration.pages.least_logits["gothic"] = 7
    model = SimpleNamespace(rule=rule, taxonomy=rule.taxonomy, classes=rule.classes)
    weak, strong = rule.predict(page(textualis=6)), rule.predict(page(textualis=9))
    assert (weak.safe_label, strong.safe_label) == ("hand", "textualis")
    assert pool_book(model, [weak]).safe_label == "hand"
    assert pool_book(model, [weak, weak, strong]).safe_label == "hand"
    assert pool_book(model, [weak, strong, strong]).safe_label == "textualis"
