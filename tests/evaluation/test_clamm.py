import csv
import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from paleotype.cli import main
from paleotype.evaluation.clamm import belonging_row, column_numbers, score_belonging, script_number
from support import REAL_DATA

RESULTS = REAL_DATA / "clamm-results"
MATRIX = "FILENAME,SCRIPT_TYPE1,SCRIPT_TYPE2,SCRIPT_TYPE3\na.tif,0.7,0.2,0.1\nb.tif,0.1,0.3,0.6\n"
LABELS = "FILENAME,SCRIPT_TYPE\na.tif,1\nb.tif,2\n"


def clamm(*arguments):
    return CliRunner().invoke(main, ["clamm", *map(str, arguments)])


def score(folder, matrix=MATRIX, labels=LABELS):
    (folder / "matrix.csv").write_text(matrix)
    (folder / "truth.csv").write_text(labels)
    return clamm("score", folder / "matrix.csv", folder / "truth.csv", "--json")


def read(path):
    with path.open() as file:
        header, *rows = csv.reader(file)
    return header, [row[0] for row in rows], np.array([row[1:] for row in rows], float)


@pytest.mark.realdata
@pytest.mark.skipif(not RESULTS.exists(), reason="needs the competition's results")
@pytest.mark.parametrize(("entrant", "accuracy"), [("Tensmeyer", "85.25%"), ("Christlein", "78.10%")])
def test_the_published_accuracies(entrant, accuracy):
    result = clamm("score", RESULTS / f"Icdar2017_{entrant}_belonging.csv", RESULTS / "Ground-Truth.csv")
    assert result.stdout.splitlines()[1].split() == ["accuracy", accuracy]


@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX,
        "Year2017;File name;D3;D1;D2\n9;B;0,6;0,1;0,3\n9;scans\\A.TIFF;0,1;0,7;0,2\n",
        "My entry\n\nimage\t1\t2\t3\na.tif\t70%\t20%\t10%\nb.tif\t\t3\t6\nc.tif\t1\t0\t0\n",
    ],
)
def test_columns_go_by_number_and_rows_by_name(tmp_path, matrix):
    scores = json.loads(score(tmp_path, matrix).stdout)
    assert (scores["accuracy"], scores["fuzzy_score"]) == (0.5, 2.5)
    assert [own["accuracy"] for own in scores["by_script"].values()] == [1, 0]


def test_a_missing_page_is_wrong_and_a_script_may_be_named(tmp_path):
    scores = json.loads(score(tmp_path, labels="file,script\na,Caroline\nb,half uncial\nc,1\nd,1\n").stdout)
    assert (scores["accuracy"], scores["mean_script_accuracy"]) == (0.5, pytest.approx(2 / 3))
    assert "lacks 2 pages" in scores["notes"][1]


def test_a_page_may_have_two_true_scripts(tmp_path):
    result = score(tmp_path, labels="FILENAME,SCRIPT_TYPE1,SCRIPT_TYPE2\na.tif,2,1\nb.tif,3,1\n")
    assert json.loads(result.stdout)["fuzzy_score"] == (4 + 2) / 2


@pytest.mark.parametrize(
    ("scripts", "points"), [([2, 1], 4), ([1], 4), ([1, 3], 2), ([2, 3], 1), ([2], 1), ([3], -2)]
)
def test_fuzzy_points(scripts, points):
    assert score_belonging({"a": scripts}, {"a": np.array([0.6, 0.3, 0.1])}).fuzzy_score == points


@pytest.mark.parametrize(
    ("matrix", "labels", "cause"),
    [
        (LABELS, MATRIX, "Give the belonging matrix first"),
        (MATRIX.replace("TYPE3", "TYPE5"), LABELS, "numbers its scripts 1, 2, 5"),
        (MATRIX.replace("0.3", "nan"), LABELS, "line 3 has 'nan' under SCRIPT_TYPE2"),
        (MATRIX + "a.tif,0,1,0", LABELS, "line 4 gives a.tif other weights"),
        (MATRIX + "a.jpg,0,1,0", LABELS, "count as one"),
        (MATRIX, LABELS + "c.tif,Fraktur", "line 4 has the script 'Fraktur'"),
        (MATRIX, "FILENAME,SCRIPT_TYPE\nz.tif,1", "none of the same files"),
    ],
)
def test_mistakes_end_in_one_line(tmp_path, matrix, labels, cause):
    result = score(tmp_path, matrix, labels)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr


def test_classes_take_the_competitions_numbers_or_else_their_own_order():
    assert [script_number(label) for label in ("7", "07", "10_Textualis_meridionalis", "0")] == [
        7,
        7,
        10,
        None,
    ]
    assert column_numbers(["1", "10", "2"]) == [1, 10, 2]
    assert column_numbers(["humanistica", "print", "textualis"]) == [4, None, 11]
    assert column_numbers(["kufic", "naskh"]) == [1, 2]


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3) | st.just([]))
def test_a_belonging_row_sums_to_one_over_the_known_scripts(probabilities):
    row = belonging_row(probabilities, [4, None, 11])
    assert len(row) == 12
    assert row[[3, 10]].sum() == pytest.approx(1)


def test_an_entry_is_written_whole_and_can_be_scored(rendered_pages, tmp_path):
    images, entry = tmp_path / "images", tmp_path / "entry"
    shutil.copytree(rendered_pages / "cmtt10", images)
    shutil.copy(images / "cmtt10-01" / "01.jpg", images / "copy.jpg")
    Image.new("L", (300, 400), 230).save(images / "blank.png")
    (images / "broken.tif").write_bytes(b"II*\0")
    result = clamm("write", images, "-o", entry, "--workers", 1)
    assert "blank.png" in result.stdout
    assert "broken.tif" in result.stdout

    header, names, weights = read(entry / "belonging.csv")
    assert header == ["FILENAME", *(f"SCRIPT_TYPE{number}" for number in range(1, 13))]
    assert weights.sum(axis=1) == pytest.approx([1] * 13)
    header, same_names, distances = read(entry / "distances.csv")
    assert header[1:] == same_names == names
    assert np.array_equal(distances, distances.T)
    assert distances.sum() == pytest.approx(1)
    assert np.sort(distances[names.index("copy.jpg")])[:3].round(6).astype(bool).tolist() == [
        False,
        False,
        True,
    ]

    scored = clamm("score", entry / "belonging.csv", entry / "answers.csv", "--json")
    assert json.loads(scored.stdout)["accuracy"] == 1
    assert clamm("write", images, "-o", entry, "--no-distances").exit_code == 0
    assert not (entry / "distances.csv").exists()
