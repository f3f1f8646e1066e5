import json
import os
import re
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

import paleotype
from paleotype.inference.batch.books import write_books
from paleotype.inference.batch.rows import Row
from paleotype.inference.batch.sorted_folders import sort_into
from paleotype.inference.batch.sources import Source
from support import scans
from support.archives import classify, make_archive, read_rows, shared_model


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
    assert not imported & {"torch", "onnx", "pandas", "mlflow", "sklearn", "pyvips", "pypdfium2", "loky"}


def test_rows_agree_with_the_python_interface_in_every_format(model, archive, tmp_path):
    printed = classify(model, archive, archive / "bound.pdf")  # named twice, classified once
    classify(model, archive, "-o", "out.csv")
    classify(model, archive, "-o", "out.jsonl")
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

    assert "4 unreadable" in classify(model, folder, "-o", tmp_path / "out.csv", status=3).stderr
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


def test_any_name_gets_one_row_and_keeps_it(model, tmp_path):
    accented = [unicodedata.normalize(form, "é") for form in ("NFC", "NFD")]
    names = [*accented, "a b", "寫本", 'a,"b"\nc', "x[page=2]", "=1+1", os.fsdecode(b"latin-\xe9")]
    for name in names:
        scans.KINDS["png"](tmp_path / f"{name}.png", scans.page())
    classify(model, ".", "-o", "out.csv", cwd=tmp_path)
    assert "8 from an earlier run" in classify(model, ".", "-o", "out.csv", cwd=tmp_path).stderr
    expected = [*names[:-2], "'=1+1", r"latin-\xe9"]
    assert sorted(row["path"] for row in read_rows(tmp_path / "out.csv")) == sorted(
        f"{n}.png" for n in expected
    )


def test_sorting_keeps_relative_paths_and_overwrites_nothing(model, archive, tmp_path):
    (archive / "book-1/empty.jpg").touch()
    (taken := archive / "sorted/unreadable/book-1/empty.jpg").parent.mkdir(parents=True)
    taken.write_text("mine")
    for _ in range(2):  # the second run does not take the sorted pages for new ones
        done = classify(model, archive, "-o", "out.csv", "--sort-into", archive / "sorted", status=3)
        assert "13 pages" in done.stderr
        assert f"another file is there: {taken}" in done.stderr
    assert taken.read_text() == "mine"
    for row in read_rows(tmp_path / "out.csv"):
        if row["label"]:
            assert (archive / "sorted" / row["label"] / row["path"].removeprefix("scans/")).samefile(
                row["path"]
            )


def answer(path, *pages):
    """Each page is a label, or a status that has none."""
    statuses = [page if page in ("blank", "uncertain") else "ok" for page in pages]
    rows = [
        Row("", 1, len(pages), status, page, "", "", "") for status, page in zip(statuses, pages, strict=True)
    ]
    return Source.of(path), rows


def test_a_label_cannot_lead_out_of_the_folder_and_another_disk_gets_copies(archive, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("another disk")

    monkeypatch.setattr("pathlib.Path.hardlink_to", refuse)
    sort_into(
        tmp_path / "sorted", [answer(archive / "bound.tif", "../up", "..", "blank")], archive.absolute()
    )
    copies = sorted((tmp_path / "sorted").glob("*/*"))
    assert [copy.parent.name for copy in copies] == ["%2E%2E", "%2E.%2Fup"]
    assert copies[0].read_bytes() == (archive / "bound.tif").read_bytes()


@pytest.mark.parametrize(
    ("depth", "expected"),
    [
        (None, [("a/1", "roman", "2", "1", "1"), ("a/2", "roman", "1", "1", "0")]),
        (1, [("a", "roman", "3", "2", "1")]),
    ],
)
def test_books_count_pages_by_script_with_blanks_aside(tmp_path, depth, expected):
    pages = {"a/1/x.jpg": "roman", "a/1/y.jpg": "blank", "a/1/z.jpg": "uncertain", "a/2/x.jpg": "roman"}
    answers = [answer(tmp_path / name, page) for name, page in pages.items()]
    answers.append(answer(tmp_path / "a/b.tif", "roman", "italic", "italic"))
    write_books(tmp_path / "books.csv", answers, tmp_path, depth, ["italic", "roman"], "model")
    assert [
        (os.path.relpath(row["book"], tmp_path), row["label"], row["pages"], row["pages_roman"], row["blank"])
        for row in read_rows(tmp_path / "books.csv")
    ] == [*expected, ("a/b.tif", "italic", "3", "1", "0")]


def test_books_include_the_pages_of_an_earlier_run(model, archive, tmp_path):
    classify(model, archive / "book-0", "-o", "out.csv", "--books", "books.csv")
    classify(model, archive, "-o", "out.csv", "--books", "books.csv")
    assert [(row["book"], row["pages"]) for row in read_rows(tmp_path / "books.csv")] == [
        (f"scans/{name}", "3") for name in ("book-0", "book-1", "bound.pdf", "bound.tif")
    ]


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
        ("nothing -o out.csv", "no images"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(model, archive, tmp_path, arguments, cause):
    theirs = {"labels.csv": "path,label\na.jpg,roman\n", "labels.jsonl": '{"path": "a.jpg"}'}
    for name, content in theirs.items():
        (tmp_path / name).write_text(content)
    shutil.copytree(archive, tmp_path / "nothing", ignore=shutil.ignore_patterns("*.*"))
    (line,) = classify(model, *arguments.split(), status=1).stderr.splitlines()
    assert cause in line
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*.*")} == theirs
