import csv
import string
from collections import Counter
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection, TTFont
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, features

from paleotype.cli import main
from paleotype.synthesis import collections, glyphs
from paleotype.synthesis.alphabets import Form, alphabet_of, class_name, read_alphabet
from paleotype.synthesis.drawing import draw, letters_of, repertoire
from paleotype.synthesis.fonts import default_families, find_faces, read_faces

FACES = {face.label: face for face in default_families()}
SANS = FACES["dejavu-sans"]
NOTO = Path("/usr/share/fonts/truetype/noto")
needs_noto = pytest.mark.skipif(
    not ((NOTO / "NotoSansModi-Regular.ttf").exists() and features.check("raqm")),
    reason="needs fonts-noto-core, and shaping",
)


def render(output, *arguments):
    fixed = ["render", "--kind", "glyphs", "--workers", "1", "-o", str(output)]
    return CliRunner().invoke(main, [*fixed, *map(str, arguments)])


def table(folder):
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def pictures(distortion, count, character="E", size=64):
    made = glyphs.DISTORTIONS[distortion](draw(SANS, character), size, np.random.default_rng(0))
    return list(islice(made, count))


def test_the_default_is_balanced_over_94_characters_and_11_families():
    plan = glyphs.plan_glyphs(read_alphabet("ascii"), list(FACES.values()), 186_120)
    assert [drawings.total() for drawings in plan.values()] == [1980] * 94
    families, faces = Counter(), Counter()
    for drawings in plan.values():
        for (face, _), count in drawings.items():
            families[face.family] += count
            faces[face.label] += count
    assert (len(families), len(faces)) == (11, 32)
    assert max(families.values()) < 1.02 * min(families.values())
    assert faces["indie-flower"] == pytest.approx(4 * faces["arvo-bold"], rel=0.01)


def test_the_table_has_character_family_and_style(tmp_path):
    fonts = [FACES[name].path for name in ("dejavu-sans", "stixgeneral-bold-italic")]
    for name, seed in (("first", 0), ("again", 0), ("other", 1)):
        assert (
            render(tmp_path / name, *fonts, "--characters", "aA/", "--count", 12, "--seed", seed).exit_code
            == 0
        )
    rows = table(tmp_path / "first")
    assert Counter(row["label"] for row in rows) == {"small-a": 4, "capital-a": 4, "solidus": 4}
    styles = {(row["font"], row["bold"], row["italic"]) for row in rows}
    assert styles == {("dejavu-sans", "no", "no"), ("stixgeneral", "yes", "yes")}
    first, again, other = (
        [(tmp_path / name / row["path"]).read_bytes() for row in rows] for name in ("first", "again", "other")
    )
    assert first == again
    assert len({*first, *other}) == 24
    assert Image.open(tmp_path / "first" / rows[0]["path"]).size == (64, 64)


def test_each_instance_of_a_variable_font_is_a_face():
    faces = {face.style: face for face in read_faces(FACES["oswald"].path)}
    assert [faces[style].bold for style in ("Light", "Regular", "Bold")] == [False, False, True]
    light, regular, bold = (int(draw(faces[style], "H").sum()) for style in ("Light", "Regular", "Bold"))
    assert light < regular < bold
    assert FACES["playfair-display-bold-italic"].italic


def test_a_folder_may_hold_collections_repeats_and_broken_files(tmp_path):
    collection = TTCollection()
    collection.fonts = [TTFont(FACES[name].path) for name in ("arvo", "arvo-bold")]
    collection.save(tmp_path / "a.ttc")
    (tmp_path / "b.TTF").write_bytes(FACES["arvo"].path.read_bytes())
    (tmp_path / "c.otf").write_text("not a font")
    faces, notes = find_faces([tmp_path])
    assert [(face.label, face.bold) for face in faces] == [("arvo", False), ("arvo-bold", True)]
    assert np.array_equal(draw(faces[1], "g"), draw(FACES["arvo-bold"], "g"))
    assert notes == ["Skipped 1 unreadable font: c.otf.", "Skipped 1 repeated face: arvo."]


def test_a_listed_character_that_is_empty_or_a_box_is_not_drawn(tmp_path):
    def outline(*corners):
        pen = TTGlyphPen(None)
        if corners:
            pen.moveTo(corners[0])
            for corner in corners[1:]:
                pen.lineTo(corner)
            pen.closePath()
        return pen.glyph()

    box = [(0, 0), (0, 700), (500, 700), (500, 0)]
    shapes = {".notdef": outline(*box), "a": outline(*box[:3]), "b": outline(*box), "c": outline()}
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(shapes))
    builder.setupCharacterMap({ord(name): name for name in "abc"})
    builder.setupGlyf(shapes)
    builder.setupHorizontalMetrics(dict.fromkeys(shapes, (600, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Gaps", "styleName": "Regular"})
    builder.setupPost()
    builder.save(tmp_path / "gaps.ttf")
    result = render(tmp_path / "out", tmp_path / "gaps.ttf", "--characters", "abcd", "--count", 4)
    assert [row["label"] for row in table(tmp_path / "out")] == ["small-a"] * 4
    assert "Left out 3 classes that no font can draw: small-b, small-c, small-d." in result.stderr


def test_a_font_of_boxes_draws_nothing():
    (boxes,) = read_faces(next(SANS.path.parent.glob("LastResort*")))
    assert not repertoire(boxes, "aक書")


def test_noise_and_rotation_each_come_three_times_in_five():
    (clean,) = pictures("none", 1, "█")
    inked = [picture < 255 for picture in pictures("noise", 400, "█")]
    noisy = [cv2.connectedComponents((~ink).astype(np.uint8), connectivity=4)[0] > 2 for ink in inked]
    widths = np.array([ink.any(axis=0).sum() for ink in inked])
    assert np.mean(noisy) == pytest.approx(0.6, abs=0.07)
    assert np.mean(widths > (clean < 255).any(axis=0).sum() + 1) == pytest.approx(0.6, abs=0.08)
    assert not any(ink[[0, -1]].any() or ink[:, [0, -1]].any() for ink in inked)


def test_scans_vary_in_size_and_paper():
    scans = pictures("scan", 30)
    assert min(map(len, scans)) < 48 < 96 < max(map(len, scans))
    assert all(scan.min() + 60 < np.median(scan) < 252 for scan in scans)


def test_handwriting_keeps_a_letters_build_and_varies_its_pen():
    written = [picture < 160 for picture in pictures("handwriting", 40, "8")]
    regions = [cv2.connectedComponents((~ink).astype(np.uint8), connectivity=4)[0] - 1 for ink in written]
    assert np.mean(np.equal(regions, 3)) > 0.8  # two loops, and the paper around them
    areas = [ink.sum() for ink in written]
    assert max(areas) > 2.5 * min(areas)


@settings(max_examples=60)
@given(
    face=st.sampled_from(sorted(FACES)),
    character=st.sampled_from(".,'-|i%W" + string.ascii_letters),
    distortion=st.sampled_from(sorted(glyphs.DISTORTIONS)),
    size=st.integers(32, 128),
)
def test_every_distortion_leaves_ink(face, character, distortion, size):
    made = glyphs.DISTORTIONS[distortion](draw(FACES[face], character), size, np.random.default_rng(size))
    assert np.ptp(next(made)) > 20


@given(st.lists(st.characters(), min_size=2, max_size=2, unique=True))
def test_class_names_differ_even_where_case_does_not(pair):
    first, second = map(class_name, pair)
    assert first != second
    assert set(first) <= set(string.ascii_lowercase + string.digits + "-")


def test_a_conjunct_is_one_letter():
    assert letters_of("क्षत्रिय") == ["क्ष", "त्रि", "य"]
    assert list(alphabet_of("e\u0301 é\nЖ")) == ["small-e-with-acute", "cyrillic-capital-zhe"]


def test_an_alphabet_table_may_give_a_class_several_forms(tmp_path):
    (tmp_path / "a.csv").write_text('Our letters\n\nCharacter;Label\ns;s\nſ;s\n";";stop\n', encoding="utf-16")
    assert read_alphabet(str(tmp_path / "a.csv")) == {"s": [Form("s"), Form("ſ")], "stop": [Form(";")]}


@needs_noto
def test_the_modi_and_devanagari_table_is_drawn_whole_and_shaped(tmp_path):
    fonts = [NOTO / "NotoSansModi-Regular.ttf", NOTO / "NotoSansDevanagari-Regular.ttf"]
    render(tmp_path, *fonts, "--alphabet", "modi-devanagari", "--count", 93, "--distortion", "none")
    rows = table(tmp_path)
    assert Counter(row["label"].split("/")[0] for row in rows) == {"modi": 47, "devanagari": 46}
    assert len({(tmp_path / row["path"]).read_bytes() for row in rows}) == 93
    (face,) = read_faces(fonts[1])
    assert draw(face, "क्ष").shape[1] < 1.2 * draw(face, "क").shape[1]
    assert not np.array_equal(draw(face, "झ"), draw(face, "झ", language="ne"))


def test_an_interrupted_run_leaves_no_collection(tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setitem(glyphs.DISTORTIONS, "noise", interrupted)
    assert render(tmp_path, SANS.path, "--characters", "ab", "--count", 2).exit_code == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "rows", "cause"),
    [
        (["--characters", "書"], "", "No font has any"),
        (["--characters", " "], "", "no characters"),
        (["--count", 5], "", "too few for 94 classes"),
        (["--alphabet", "abc"], "", "--characters"),
        (["--alphabet", "ascii", "--characters", "a"], "", "Give only one"),
        (["--books", 2], "", "--books is not for glyphs"),
        (["--alphabet", "a.csv"], "abc", "no header"),
        (["--alphabet", "a.csv"], "label,character\na,a\nA,A", "line 3: 'A' and 'a' would share a folder"),
        (["--alphabet", "a.csv"], "label,character\ncomma,,", "line 2 lacks its character"),
        (["--alphabet", "a.csv"], "label,character\na|b,a", "mark mixed classes"),
    ],
)
def test_mistakes_end_in_one_line(tmp_path, monkeypatch, arguments, rows, cause):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(rows)
    result = render("out", SANS.path, *arguments)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr
    assert not Path("out").exists()


def test_a_file_that_appears_during_rendering_is_not_replaced(tmp_path, monkeypatch):
    def interfering(work, *_):
        (tmp_path / "labels.csv").write_text("mine")
        return work

    monkeypatch.setattr(collections, "progress", interfering)
    options = ["--kind=glyphs", "--characters=ab", "--count=2", "--workers=1", f"--output={tmp_path}"]
    assert "appeared while rendering" in CliRunner().invoke(main, ["render", *options]).output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
