from collections import Counter
from dataclasses import replace
from itertools import cycle

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from paleotype.config.schema import SplitConfig
from paleotype.data.collection import Collection, Item
from paleotype.data.splits import crossing, fold_collection, split_collection
from paleotype.errors import PaleotypeError
from paleotype.io.pages import file_page

# Any book may hold pages of several classes.
PAGES = st.lists(
    st.tuples(st.sampled_from("abcd"), st.integers(0, 24).map("book{}".format)), min_size=1, max_size=80
)
SEEDS = st.integers(0, 2**32 - 1)


def collection_of(pages):
    items = (
        Item(file_page(""), f"{n}.jpg", f"digest{n}", label, book=book)
        for n, (label, book) in enumerate(pages)
    )
    return Collection("pages", tuple(items))


def even(**books):
    return collection_of([(label, f"{label}{n}") for label, count in books.items() for n in range(count)] * 3)


def places(collection):
    return {item.book: item.split for item in collection.items}


def books_in(collection, split):
    return Counter(label for label, _ in {(item.label, item.book) for item in collection.part(split).items})


@given(PAGES, SEEDS)
def test_no_book_crosses_a_split_and_every_class_is_trained_on(pages, seed):
    result = split_collection(collection_of(pages), SplitConfig(), seed)
    assert len(result.part("train", "val", "test")) == len(pages)
    assert not crossing(result.items, lambda item: item.book)
    assert result.part("train").classes == result.classes


@given(PAGES, SEEDS, st.data())
def test_adding_or_reordering_pages_moves_no_book(pages, seed, data):
    more = data.draw(st.permutations(pages + data.draw(st.lists(st.sampled_from(pages), max_size=30))))
    before, after = (split_collection(collection_of(each), SplitConfig(), seed) for each in (pages, more))
    assert places(before) == places(after)


@given(PAGES, SEEDS, st.integers(2, 5))
def test_folds_test_each_book_once_unless_a_class_has_no_other(pages, seed, folds):
    books = {label: {book for own, book in pages if own == label} for label, _ in pages}
    testable = {book for _, book in pages} - {min(own) for own in books.values() if len(own) == 1}
    assume(len(testable) >= folds)
    parts = fold_collection(collection_of(pages), folds, SplitConfig(), seed)
    assert not any(crossing(part.items, lambda item: item.book) for part in parts)
    assert sorted(book for part in parts for book in places(part.part("test"))) == sorted(testable)


@given(st.lists(st.integers(2, 20), min_size=3, max_size=3), SEEDS)
def test_folds_are_even_in_each_class_and_in_all(counts, seed):
    parts = fold_collection(even(**dict(zip("abc", counts, strict=True))), 5, SplitConfig(), seed)
    tested = [books_in(part, "test") for part in parts]
    for sizes in (*([fold[label] for fold in tested] for label in "abc"), [fold.total() for fold in tested]):
        assert max(sizes) - min(sizes) <= 1


def test_classes_are_cut_by_count_of_books():
    collection = even(a=20, b=3, c=2, lone=1)
    result = split_collection(collection, SplitConfig(), 0)
    assert books_in(result, "test") == {"a": 4, "b": 1, "c": 1}
    assert books_in(result, "val") == {"a": 3, "b": 1}
    assert result.notes == ("Trained on but not measurable, having only one book: lone.",)
    assert places(result) != places(split_collection(collection, SplitConfig(), 1))


def test_twins_keep_two_books_together_except_in_a_split_by_page():
    collection = even(a=10, b=10)
    tied = collection.having(replace(item, duplicate_group=item.book[1:]) for item in collection.items)
    assert not crossing(split_collection(tied, SplitConfig(), 0).items, lambda item: item.duplicate_group)
    at_random = split_collection(tied, SplitConfig(by="page"), 0)
    assert crossing(at_random.items, lambda item: item.book)
    assert "optimistic" in at_random.notes[0]


def test_a_given_split_is_kept_and_its_leaks_are_reported():
    items = [replace(item, split="test" if item.book == "a0" else "train") for item in even(a=8).items]
    items[1] = replace(items[1], split="test")
    result = split_collection(Collection("pages", tuple(items)), SplitConfig(), 0)
    assert result.part("test").items == tuple(item for item in items if item.split == "test")
    assert books_in(result, "val") == {"a": 1}
    assert "puts 1 book on two sides (a1)" in result.notes[0]


def test_impossible_splits_say_why():
    with pytest.raises(PaleotypeError, match="too few for 5 folds"):
        fold_collection(even(a=2, b=2), 5, SplitConfig(), 0)
    with pytest.raises(PaleotypeError, match="nothing to train on"):
        split_collection(even(a=5), SplitConfig(validation=0.5, test=0.5), 0)


def with_sources(collection, sources):
    pairs = zip(collection.items, cycle(sources))
    return collection.having(replace(item, columns={"Source": source}) for item, source in pairs)


@given(PAGES, st.lists(st.sampled_from([*"pqrstuvw", "P", ""]), min_size=1, max_size=80), SEEDS)
def test_folds_by_a_column_part_neither_its_values_nor_books(pages, sources, seed):
    own_books = [(label, f"{book}{n % len(sources) // 2}") for n, (label, book) in enumerate(pages)]
    collection = with_sources(collection_of(own_books), sources)
    try:
        folds = fold_collection(collection, 2, SplitConfig(validation=0), seed, "source")
    except PaleotypeError:
        assume(False)
    for fold in folds:
        assert fold.part("test").items and fold.part("train").items
        assert not crossing(fold.items, lambda item: item.book)
        assert not crossing(fold.items, lambda item: item.columns["Source"].lower())
    assert max(Counter(item.name for fold in folds for item in fold.part("test").items).values()) == 1


def test_folds_by_a_column_say_what_they_cannot_hold_out():
    collection = with_sources(collection_of([("a", "1"), ("a", "2"), ("b", "3"), ("b", "4")]), "pqrr")
    first, _ = fold_collection(collection, 2, SplitConfig(), 0, "source")
    assert first.notes[-1] == "Trained on but not measurable, having no source to hold out: b."
    with pytest.raises(PaleotypeError, match=r"no values in a column 'library'.*book, Source"):
        fold_collection(collection, 2, SplitConfig(), 0, "library")


def test_books_that_share_a_page_are_not_called_one_book():
    collection = even(a=5, b=5)
    tied = collection.having(
        replace(item, duplicate_group="a0" if item.label == "a" else None) for item in collection.items
    )
    [note] = split_collection(tied, SplitConfig(), 0).notes
    assert "only books that share pages" in note
