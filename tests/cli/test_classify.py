import json
import os
import re
import shutil
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from PIL import Image

import paleotype
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.synthesis.characters import characters_of
from support import scans
from support.archives import (
    classify,
    classify_here,
    make_archive,
    make_book,
    read_rows,
    shared_model,
    tree_model,
)


@pytest.fixture
def model(tmp_path_factory):
    return shared_model(tmp_path_factory)


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_archive(tmp_path / "scans").relative_to(tmp_path)


def test_one_image_prints_bars_and_imports_no_training_library(model, archive):
    done = classify(model, archive / "book-0/000.jpg", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    (answer,) = paleotype.load(model).classify(archive / "book-0/000.jpg")
    verdict, *bars = done.stdout.splitlines()
    assert verdict == f"scans/book-0/000.jpg: {answer.label} (ok)"
    assert [bar.split()[0] for bar in bars] == sorted(answer.probabilities, key=answer.probabilities.get)[
        ::-1
    ]
    assert bars[0].count("█") == pytest.approx(30 * answer.confidence, abs=1)
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "onnxruntime" in imported
    assert not imported & {
        "torch",
        "onnx",
        "pandas",
        "mlflow",
        "sklearn",
        "pyvips",
        "pypdfium2",
        "loky",
        "httpx",
        "lxml",
    }


def test_rows_agree_with_the_python_interface_in_every_format(model, archive, tmp_path):
    printed = classify(model, archive, archive / "bound.pdf")  # named twice, classified once
    classify_here(model, archive, "-o", "out.csv")
    classify_here(model, archive, "-o", "out.jsonl")
    assert printed.stdout == (tmp_path / "out.csv").read_text()
    assert "12 pages: 12 ok" in printed.stderr
    assert "italic, roman, sans" in printed.stderr

    loaded = paleotype.load(model)
    records = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    for row, record, answer in zip(
        read_rows(tmp_path / "out.csv"), records, loaded.classify(archive), strict=True
    ):
        assert row["path"] == record["path"] == answer.path
        assert int(row["page"]) == record["page"] == answer.page
        assert row["label"] == record["label"] == answer.label
        assert record["model"] == loaded.identity
        assert float(row["p_roman"]) == record["probabilities"]["roman"]
        assert float(row["p_roman"]) == pytest.approx(answer.probabilities["roman"], abs=1e-4)
        assert {"second_label", "second_share"} <= row.keys() & record.keys()


def test_every_kind_of_file_gets_the_clean_answer_and_bad_ones_their_cause(model, tmp_path):
    folder = tmp_path / "scans"
    folder.mkdir()
    for kind, save in scans.KINDS.items():
        save(folder / f"{kind}.JPG", scans.page())
    Image.fromarray(np.tile(scans.page()[5:45], 9)).save(folder / "strip.png")
    (folder / "empty.png").touch()
    (folder / "half.jpg").write_bytes((folder / "jpeg.JPG").read_bytes()[:20_000])
    (folder / "dangling.tif").symlink_to("nowhere")
    scans.locked_pdf(folder / "locked.pdf")

    assert "4 unreadable" in classify_here(model, folder, "-o", tmp_path / "out.csv", status=3).stderr
    rows = {row["path"].rpartition("/")[2]: row for row in read_rows(tmp_path / "out.csv")}
    for kind in scans.KINDS:
        assert float(rows[f"{kind}.JPG"]["p_italic"]) == pytest.approx(
            float(rows["png.JPG"]["p_italic"]), abs=0.03
        )
    assert rows["strip.png"]["label"]
    causes = {
        "empty.png": "empty",
        "half.jpg": "truncated",
        "locked.pdf": "password",
        "dangling.tif": "No such",
    }
    for name, cause in causes.items():
        assert (rows[name]["status"], rows[name]["label"]) == ("unreadable", "")
        assert cause in rows[name]["message"]


def test_any_name_gets_one_row_and_keeps_it(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    accented = [unicodedata.normalize(form, "é") for form in ("NFC", "NFD")]
    names = [*accented, "a b", "寫本", 'a,"b"\nc', "x[page=2]", "=1+1", os.fsdecode(b"latin-\xe9")]
    for name in names:
        scans.KINDS["png"](tmp_path / f"{name}.png", scans.page())
    classify_here(model, ".", "-o", "out.csv")
    assert "8 from an earlier run" in classify_here(model, ".", "-o", "out.csv").stderr
    expected = [*names[:-2], "'=1+1", r"latin-\xe9"]
    assert sorted(row["path"] for row in read_rows(tmp_path / "out.csv")) == sorted(
        f"{n}.png" for n in expected
    )


def test_one_image_prints_its_path_down_the_tree(tmp_path_factory, tmp_path, monkeypatch):
    model = tree_model(tmp_path_factory, monkeypatch)
    make_book(tmp_path, ["antiqua", "doubtful"])
    assert (
        "Safe: latin > antiqua (Latn, printed). Best guess: roman\n"
        in classify_here(model, tmp_path / "1.png").stdout
    )
    assert (
        "Nothing is safe. Best guess: latin > antiqua > roman\n"
        in classify_here(model, tmp_path / "2.png").stdout
    )


def test_only_and_precision_change_the_answers_and_are_not_mixed_in_one_output(
    tmp_path_factory, tmp_path, monkeypatch
):
    model, book = tree_model(tmp_path_factory, monkeypatch), make_book(tmp_path / "a", ["roman", "greek"])

    def safe_labels(*options):
        lines = classify_here(model, book, "--format", "jsonl", *options).stdout.splitlines()
        return [json.loads(line)["safe_label"] for line in lines]

    assert safe_labels() == ["roman", "greek"]
    assert safe_labels("--only", "latin") == ["roman", None]
    assert safe_labels("--precision", 0.99) == ["antiqua", None]
    classify_here(model, book, "-o", tmp_path / "out.csv")
    assert (
        "--only" in classify_here(model, book, "-o", tmp_path / "out.csv", "--only", "latin", status=1).stderr
    )


def test_no_file_is_left_out_in_silence(model, archive):
    (archive / "a.djvu").write_bytes(b"AT&TFORM")
    for name in ("a.docx", "b.docx", "a.xml"):
        (archive / name).write_text("text")
    done = classify_here(model, archive, status=3)
    assert re.search(r"a\.djvu,1,unreadable,,,.?DjVu", done.stdout)
    assert "Files passed over: 2 .docx, 1 .xml." in done.stderr


def test_what_a_library_prints_stays_off_standard_output(model, archive):
    noisy = """if True:
        import os
        from paleotype.cli import main
        from paleotype.inference.predictor import Model
        def noise(*arguments, start=Model.__init__, **options):
            print("noise", flush=True), os.write(1, b"noise"), start(*arguments, **options)
        Model.__init__ = noise
        main()"""
    command = [sys.executable, "-c", noisy, "classify", "-m", model, archive / "book-0"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == classify_here(model, archive / "book-0").stdout
    assert done.stderr.count("noise") >= 4  # the command's, and a worker's


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scans -o labels.csv", "left alone"),
        ("scans -o labels.jsonl", "left alone"),
        ("scans --books labels.csv", "left alone"),
        ("scans -o scans --format csv", "name of a file"),
        ("scans -o out.xlsx", "--format"),
        ("scans -o a.csv --books a.csv", "same file"),
        ("scans --sort-into .", "another folder"),
        ("scans -o out.csv --sort-into labels.csv/sorted", "cannot be written"),
        ("scans -o out.csv --books labels.csv/books.csv", "cannot be written"),
        ("scans -o labels.csv/out.csv", "cannot be written"),
        ("scans -o out.csv --routes labels.csv", "needs the columns"),
        ("scans --level line", "--alto"),
        ("scans --link", "--sort-into"),
        ("scans --alto labels.csv --per-book 8", "does not go with"),
        ("nothing -o out.csv", "no images"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(model, archive, tmp_path, arguments, cause):
    theirs = {"labels.csv": "path,label\na.jpg,roman\n", "labels.jsonl": '{"path": "a.jpg"}'}
    for name, content in theirs.items():
        (tmp_path / name).write_text(content)
    shutil.copytree(archive, tmp_path / "nothing", ignore=shutil.ignore_patterns("*.*"))
    (line,) = classify_here(model, *arguments.split(), status=1).stderr.splitlines()
    assert cause in line
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*.*")} == theirs


def test_one_glyph_prints_its_character(archive, monkeypatch):
    label, character = next(iter(characters_of(paleotype.load("glyphs").classes).items()))
    monkeypatch.setattr(Model, "classify_scan", lambda *_: Prediction("ok", label, 1, {label: 1}))
    assert classify_here("glyphs", archive / "book-0/000.jpg").stdout.splitlines()[1] == str(character)
