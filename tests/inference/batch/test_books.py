from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.inference.batch.books import page_ranges
from support.archives import classify_here, make_book, page_of_kind, read_rows

BOOKS = Path("books.csv")


def books(*columns):
    return [tuple(row[column] for column in columns) for row in read_rows(BOOKS)]


@pytest.mark.parametrize(
    ("depth", "expected"),
    [
        ([], [("scans/a/1", "2", "1", "1"), ("scans/a/2", "1", "1", "0")]),
        (["--book-depth", 1], [("scans/a", "3", "2", "1")]),
    ],
)
def test_books_count_pages_by_script_with_blanks_aside(tree, depth, expected):
    make_book(Path("scans/a/1"), ["roman", "blank", "doubtful"])
    make_book(Path("scans/a/2"), ["roman"])
    first, *more = map(page_of_kind, ["roman", "italic", "italic"])
    first.save("scans/a/b.tif", save_all=True, append_images=more)
    classify_here(tree, "scans", "--books", BOOKS, *depth)
    assert books("book", "pages", "pages_roman", "blank") == [*expected, ("scans/a/b.tif", "3", "1", "0")]


def test_a_book_pools_its_pages_and_a_resumed_run_agrees(tree):
    make_book(Path("scans/leaning"), ["antiqua"] * 17)
    make_book(
        Path("scans/mixed"),
        ["roman", "greek", "blank", "doubtful", "greek", *["roman"] * 4, "greek", "roman"],
    )
    classify_here(tree, "scans", "--books", BOOKS)
    assert books("label", "safe_label", "iso15924", "production", "second_label", "second_pages") == [
        ("roman", "antiqua", "Latn", "printed", "", ""),
        ("roman", "roman", "Latn", "printed", "greek", "'2-5, 10"),
    ]
    whole = BOOKS.read_text()
    classify_here(tree, *Path("scans").glob("*/1*.png"), "-o", "out.jsonl")
    classify_here(tree, "scans", "-o", "out.jsonl", "--books", BOOKS)
    assert BOOKS.read_text() == whole


@given(st.lists(st.booleans(), max_size=30))
def test_ranges_hold_just_their_pages(marks):
    pages = {number for number, mark in enumerate(marks, 1) if mark}
    ranges = [text.split("-") for text in page_ranges(pages, range(1, len(marks) + 1)).split(", ") if text]
    assert [page for ends in ranges for page in range(int(ends[0]), int(ends[-1]) + 1)] == sorted(pages)


RELEASED = """book,label,pages,uncertain,unfamiliar,unreadable,blank,model,pages_a,pages_b
x,b,4,1,0,0,2,0123456789ab,1,2
"""


@pytest.mark.parametrize(
    ("edits", "status"),
    [
        ({}, 0),
        ({"x,b": "x,a"}, 1),
        ({"x,b,4": "x,b,5"}, 1),
        ({"_b\n": "_b,note\n", ",2\n": ",2,seen\n"}, 1),
    ],
)
def test_a_table_of_the_first_release_is_replaced_only_if_unedited(tree, edits, status):
    table = RELEASED
    for old, new in edits.items():
        table = table.replace(old, new)
    BOOKS.write_text(table)
    classify_here(tree, make_book(Path("a"), ["roman"]), "--books", BOOKS, status=status)
    assert (BOOKS.read_text() == table) == bool(status)


def test_an_edited_table_stops_the_run_before_it_starts(tree):
    classify_here(tree, make_book(Path("a"), ["roman"]), "--books", BOOKS)
    BOOKS.write_text(edited := BOOKS.read_text().replace("a,roman", "a,italic"))
    assert "left alone" in classify_here(tree, "a", "-o", "out.csv", "--books", BOOKS, status=1).stderr
    assert (BOOKS.read_text(), Path("out.csv").exists()) == (edited, False)
