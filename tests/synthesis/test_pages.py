import csv
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, features

from paleotype.cli import main
from paleotype.files import project_template
from paleotype.synthesis.fonts import default_faces
from paleotype.synthesis.pages import NO_TEXT, Hand, design_book, render_page
from paleotype.synthesis.words import mock_latin, words_of

SANS, *_, TYPEWRITER = default_faces()
WORDS = mock_latin(40)


def render(output, *arguments):
    small = ["--books", "2", "--height", "200", "--workers", "1"]
    return CliRunner().invoke(main, ["render", "-o", str(output), *small, *map(str, arguments)])


def pages(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.jpg")}


def test_a_seed_gives_the_same_pages_whatever_else_is_rendered(tmp_path):
    render(tmp_path / "one", SANS.path)
    render(tmp_path / "more", TYPEWRITER.path, SANS.path, "--books", 3, "--pages", 3)
    render(tmp_path / "other", SANS.path, "--seed", 1)
    one, more, other = (pages(tmp_path / name) for name in ("one", "more", "other"))
    assert "dejavu-sans/dejavu-sans-02/01.jpg" in one
    assert one.items() < more.items()
    assert len(set(more.values())) == 18
    assert not set(one.values()) & set(other.values())
    assert not {Path(name).parent for name in one} & {Path(name).parent for name in other}


def test_books_differ_in_size_and_their_pages_do_not(rendered_pages):
    sizes = [{Image.open(page).size for page in book.iterdir()} for book in rendered_pages.glob("*/*")]
    assert [len(found) for found in sizes] == [1] * 15
    assert len(set.union(*sizes)) > 10


def test_a_word_that_the_font_cannot_draw_is_left_out(tmp_path):
    for name, text in {"plain": "liber scriptus", "mixed": "liber 書物 scriptus"}.items():
        (tmp_path / f"{name}.txt").write_text(text, encoding="utf-8")
        assert render(tmp_path / name, SANS.path, "--text", tmp_path / f"{name}.txt").exit_code == 0
    assert pages(tmp_path / "plain") == pages(tmp_path / "mixed") != {}


@pytest.mark.skipif(not features.check("raqm"), reason="Pillow cannot shape text here")
def test_right_to_left_lines_are_ragged_on_the_left():
    book = design_book((Hand(SANS, ("ספר", "כתוב", "בקולמוס")),), True, 300, np.random.default_rng(0))
    ink = render_page(book, np.random.default_rng(0)).pixels < (book.paper + book.ink) / 2
    columns = np.flatnonzero(ink.any(axis=0))
    assert ink[:, columns[-20:]].sum() > 2 * ink[:, columns[:20]].sum()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["broken.ttf"], "cannot be read as a font"),
        (["empty"], "holds no fonts"),
        ([SANS.path, "copy.ttf"], "are both dejavu-sans"),
        ([SANS.path, "--text", "chinese.txt"], "character that is not in dejavu-sans"),
        ([SANS.path, "--mixed", 1], "need two faces"),
        (["--count", 5], "--count is not for pages"),
        (["--distortion", "handwriting"], "Give --kind glyphs"),
        (["--height", 64], "holds no text"),
        (["--text", "latin1.txt"], "not UTF-8"),
        (["-o", "."], "is not empty"),
    ],
)
def test_mistakes_end_in_one_line(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    Path("broken.ttf").write_bytes(SANS.path.read_bytes()[:300])
    Path("copy.ttf").write_bytes(SANS.path.read_bytes())
    Path("chinese.txt").write_text("書物 1 書", encoding="utf-8")
    Path("latin1.txt").write_text("épître", encoding="latin-1")
    result = render("out", *arguments)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr
    assert not Path("out").exists()


@settings(max_examples=20)
@given(height=st.integers(128, 600), seed=st.integers(0, 2**32), right_to_left=st.booleans())
def test_every_design_gives_a_page_with_ink_on_it(height, seed, right_to_left):
    random = np.random.default_rng(seed)
    book = design_book((Hand(SANS, WORDS),), right_to_left, height, random)
    page = render_page(book, random).pixels
    assert page.shape == (book.height, book.width)
    assert 0.005 < (page < book.paper - 40).mean() < 0.4


def test_the_committed_sample_is_what_the_defaults_render(tmp_path):
    CliRunner().invoke(main, ["render", "-o", str(tmp_path), "--books", "1", "--workers", "1"])
    (listing,) = (project_template() / "sample").rglob("*.dir")
    committed = {entry["relpath"]: entry["md5"] for entry in json.loads(listing.read_text())}
    rendered = {name: hashlib.md5(content).hexdigest() for name, content in pages(tmp_path).items()}
    assert len(rendered) == 10
    assert rendered.items() <= committed.items()


@pytest.mark.parametrize("right_to_left", [False, True])
def test_a_mixed_page_says_which_face_is_where(right_to_left):
    # Rows of dots and rows of blocks, so that the ink itself shows which hand wrote a line.
    hands = (Hand(SANS, ("....",)), Hand(SANS, ("████",)))
    random = np.random.default_rng(3)
    book = design_book(hands, right_to_left, 500, random)
    page = render_page(book, random)
    ink = page.pixels < (book.paper + book.ink) / 2
    assert ink[page.faces == 0].mean() < 0.1 < 0.5 < ink[page.faces == 1].mean()
    assert ink[page.faces == NO_TEXT].mean() < 0.01
    assert 0.1 < page.shares[1] < 0.6


def test_mixed_books_get_their_shares_in_a_table(tmp_path):
    render(tmp_path, SANS.path, TYPEWRITER.path, "--mixed", 0.5, "--height", 400)
    with (tmp_path / "labels.csv").open() as file:
        labels = {row["path"]: row["label"] for row in csv.DictReader(file)}
    assert labels.keys() == pages(tmp_path).keys()
    assert labels["dejavu-sans/dejavu-sans-02/01.jpg"] == "dejavu-sans"
    shares = dict(part.split(":") for part in labels["dejavu-sans/dejavu-sans-01/01.jpg"].split("|"))
    assert list(shares) == ["dejavu-sans", "cmtt10"]
    assert sum(map(float, shares.values())) == pytest.approx(1, abs=0.002)


def test_lines_have_the_height_asked_for_until_they_are_damaged(tmp_path):
    lines = (SANS.path, "--kind", "lines", "--lines", 3, "--height", 48)
    render(tmp_path / "clean", *lines)
    render(tmp_path / "damaged", *lines, "--distortion", "scan")
    clean, damaged = (
        [Image.open(p).size for p in (tmp_path / n).rglob("*.jpg")] for n in ("clean", "damaged")
    )
    assert [height for width, height in clean if width > 100] == [48] * 6
    assert len({height for _, height in damaged}) > 3


def test_text_without_spaces_is_cut_between_letters():
    assert words_of("abcde" * 6 + " Schreibschrift")[-3:] == ("eabc", "de", "Schreibschrift")
