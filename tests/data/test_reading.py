import shutil
import unicodedata
from dataclasses import replace

import pandas
import pytest
from PIL import Image

from paleotype.config.schema import SplitConfig
from paleotype.data.label_files import label_files
from paleotype.data.loading import open_collection
from paleotype.data.manifest import read_manifest, write_manifest
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.errors import PaleotypeError
from paleotype.outputs import OutputFolder
from paleotype.parallel import Executor
from support.collections import make


def described(source):
    return [(item.name, item.label, item.book, item.split) for item in read_collection(source).items]


def test_class_book_and_split_folders(tmp_path):
    make(tmp_path / "plain", "a/1.png", "b/ms/quire/2.png", "loose.png")
    assert described(tmp_path / "plain") == [
        ("a/1.png", "a", None, None),
        ("b/ms/quire/2.png", "b", "ms", None),
    ]
    notes = " ".join(read_collection(tmp_path / "plain").notes)
    assert "1 image outside any class folder" in notes and "No book for 1 page" in notes

    make(tmp_path / "split", "Train/a/ms/1.png", "validation/a/2.png", "test/b/3.png")
    assert [row[1:] for row in described(tmp_path / "split")] == [
        ("a", "ms", "train"),
        ("b", None, "test"),
        ("a", None, "val"),
    ]
    with pytest.raises(PaleotypeError, match=r"both split folders .* and others \(extra\)"):
        read_collection(make(tmp_path / "split", "extra/a/4.png"))


def test_no_books_is_said_plainly(tmp_path):
    [note] = read_collection(make(tmp_path, "a/1.png", "b/2.png")).notes
    assert note.startswith("No book information") and "optimistic" in note


def test_a_folder_is_read_through_its_table(tmp_path):
    make(tmp_path, "img/1.png", "img/2.png", "img/new.png")
    (tmp_path / "pages.csv").write_text("Image,Type\nimg\\1.png,vesta\nimg\\2.png,\n")
    (tmp_path / "answers.csv").write_text("path,status,label,confidence\nimg/1.png,ok,forum,0.9\n")
    assert described(tmp_path) == described(tmp_path / "pages.csv") == [("img/1.png", "vesta", None, None)]
    assert read_collection(tmp_path).notes[:2] == (
        "Skipped 1 row of pages.csv with no label: line 3.",
        "Skipped 1 image that pages.csv does not list: img/new.png.",
    )
    shutil.copy(tmp_path / "pages.csv", tmp_path / "older.csv")
    with pytest.raises(PaleotypeError, match="several label tables"):
        read_collection(tmp_path)
    assert read_collection(tmp_path / "pages.csv").name == tmp_path.name
    assert read_collection(tmp_path / "older.csv").name == f"{tmp_path.name}-older"


@pytest.mark.parametrize(
    "written", ["scans/é.png", "SCANS\\É.PNG", ".\\scans\\é.png", "D:\\work\\scans\\é.png"]
)
def test_paths_from_another_system(tmp_path, written):
    name = unicodedata.normalize("NFD", "scans/é.png")
    assert described(make(tmp_path, name, table=f"path,label\n{written},a\n")) == [(name, "a", None, None)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1.png,a\n3.png,a\n4.png,a", "line 3 names '3.png', which does not exist.*'4.png' .line 4"),
        ("1.png,Textualis\n2.png,textualis", r"'Textualis' \(line 2\) and 'textualis' \(line 3\)"),
        ("1.png,a,BnF 1\n2.png,a,bnf 1", r"books 'BnF 1' \(line 2\) and 'bnf 1' \(line 3\)"),
        ("1.png,a\n2.png,a\n./1.png,b", "label 'a' on line 2 and 'b' on line 4"),
        ("1.png,a,,holdout", "line 2 has the split 'holdout'"),
        (",a", "line 2 has the label 'a' but no path"),
        ("1.png,a\n2.png,a:100", r"'a:100' \(line 3\) looks like the class 'a'"),
        ("1.png,a:0.7; b:0.3", "line 2 has the label .* Put a bar"),
        ("1.png,a:0.0", "line 2 has the label"),
        ("..,a", "does not exist"),
        ("1.png,", "no labelled images"),
    ],
)
def test_a_fault_in_the_table_is_named_by_line(tmp_path, rows, message):
    with pytest.raises(PaleotypeError, match=message):
        read_collection(make(tmp_path, "1.png", "2.png", table=f"path,label,book,split\n{rows}\n"))


@pytest.mark.parametrize("name", ["book.tif", "book.pdf"])
def test_a_file_of_many_pages_is_a_book(tmp_path, name):
    first, *rest = (Image.new("L", (40, 40), shade) for shade in (0, 100, 200))
    make(tmp_path, "a/1.png")
    first.save(tmp_path / "a" / name, save_all=True, append_images=rest)
    pages = [(item.page, item.book) for item in read_collection(tmp_path).items]
    assert pages == [(1, None), *((page, f"a/{name}") for page in (1, 2, 3))]

    make(tmp_path, table=f"path,page,label\na/{name},3,x\na/{name},1,y\na/1.png,12r,z\na/1.png,12r,z\n")
    assert [(item.page, item.label) for item in read_collection(tmp_path).items] == [
        (1, "z"),
        (1, "y"),
        (3, "x"),
    ]
    with pytest.raises(PaleotypeError, match="line 2 asks for page '4'"):
        read_collection(make(tmp_path, table=f"path,page,label\na/{name},4,x\n"))


def test_every_unreadable_image_is_named_before_training(tmp_path, rendered_pages):
    make(tmp_path, "a/good.png")
    (tmp_path / "a/empty.png").touch()
    (tmp_path / "a/half.jpg").write_bytes(next(rendered_pages.rglob("*.jpg")).read_bytes()[:3000])
    with pytest.raises(PaleotypeError, match=r"2 images .*a/empty.png \(the file is empty\); a/half.jpg"):
        open_collection(tmp_path)


def test_a_manifest_is_the_same_wherever_the_collection_lies(tmp_path):
    texts = []
    for place in ("here", "there"):
        table = "path,label,book,century\né.png,a,ms,15\n2.png,a,other,\n"
        root = make(tmp_path / place / "scans", "é.png", "2.png", table=table)
        collection = replace(split_collection(read_collection(root), SplitConfig(), 0), notes=("A note.",))
        write_manifest(collection, tmp_path / "manifest")
        assert read_manifest(tmp_path / "manifest", root) == collection
        texts.append((tmp_path / "manifest").read_bytes())
    assert texts[0] == texts[1]


@pytest.mark.parametrize(
    ("cell", "weights"),
    [
        *(
            (cell, {"a": 1})
            for cell in ("a:1.0", "a:1", "a: 0,8", "a:100%", "a|", "|a", "a:3|", "a|a", "a:1|b:0")
        ),
        *((cell, {cell: 1}) for cell in ("|", ":", "Type 4:120", "10:30")),
        ("b:1|a:3|", {"a": 0.75, "b": 0.25}),
    ],
)
def test_a_stray_bar_or_weight_makes_no_class(tmp_path, cell, weights):
    [item] = read_collection(make(tmp_path, "1.png", table=f'path,label\n1.png,"{cell}"\n')).items
    assert (item.weights, item.is_mixed) == (weights, len(weights) > 1)


def test_an_assumed_code_page_is_named_beside_a_label_as_it_was_read(tmp_path):
    make(tmp_path, "1.png")
    (tmp_path / "labels.csv").write_bytes("path;label;book\n1.png;łacińska;Łódź 12\n".encode("cp1250"))
    [note] = read_collection(tmp_path).notes
    assert "Windows-1252" in note and "'³aciñska'" in note and "--encoding" in note
    named = read_collection(tmp_path, "cp1250")
    assert (named.classes, named.items[0].book, named.notes) == (["łacińska"], "Łódź 12", ())

    (tmp_path / "labels.csv").write_bytes("path;label\nŁódź.png;a\n".encode("cp1250"))
    with pytest.raises(PaleotypeError, match=r"does not exist.*Windows-1252 was assumed"):
        read_collection(make(tmp_path, "Łódź.png"))


@pytest.mark.parametrize("top", ["", "data/"])
def test_hugging_face_metadata_in_each_split(tmp_path, top):
    make(tmp_path / top, "train/scanA/1.png", "train/2.png", "validation/3.png", "test/4.png")
    (tmp_path / top / "train/metadata.csv").write_text("file_name,label\nscanA/1.png,a\n2.png,b\n")
    (tmp_path / top / "validation/metadata.jsonl").write_text(
        '{"file_name": "3.png", "label": 7, "book": null}\n'
    )
    assert described(tmp_path) == [
        (f"{top}train/2.png", "b", None, "train"),
        (f"{top}train/scanA/1.png", "a", None, "train"),
        (f"{top}validation/3.png", "7", None, "val"),
    ]
    assert f"does not list: {top}test/4.png" in read_collection(tmp_path).notes[0]
    assert [path.name for path in label_files(tmp_path)] == ["metadata.csv", "metadata.jsonl"]


def test_one_hugging_face_table_for_all_splits_and_one_that_is_not_read(tmp_path):
    make(tmp_path, "train/1.png", "test/2.png")
    (tmp_path / "metadata.csv").write_text("file_name,label\ntrain/1.png,a\ntest/2.png,a\n")
    assert [row[3] for row in described(tmp_path)] == ["test", "train"]
    (tmp_path / "metadata.csv").rename(tmp_path / "train/metadata.parquet")
    with pytest.raises(PaleotypeError, match=r"metadata\.parquet is in a format"):
        read_collection(tmp_path)


@pytest.mark.parametrize("header", ["file_name,labels", "image_file_name,label"])
def test_hugging_faces_other_names(tmp_path, header):
    make(tmp_path, "eval/scanA/1.png")
    (tmp_path / "eval/metadata.csv").write_text(f"{header}\nscanA/1.png,a\n")
    assert described(tmp_path) == [("eval/scanA/1.png", "a", None, "test")]


def test_a_table_in_a_split_folder_is_never_passed_over_in_silence(tmp_path):
    table = make(tmp_path, "train/scanA/1.png") / "train/metadata.jsonl"
    table.write_text('{"file_name": "scanA/1.png", "hand": "a"}')
    assert "not those of train/metadata.jsonl" in read_collection(tmp_path).notes[0]
    table.write_text('{"file_name": "scanA/1.png", "label": "a"}\n{"file_na')
    with pytest.raises(PaleotypeError, match="line 2 is not a JSON object"):
        read_collection(tmp_path)


def test_a_pdf_is_one_book_though_a_split_has_only_one_of_its_pages(tmp_path):
    make(tmp_path, "train/a/book.pdf", "train/a/leaf.pdf", "test/a/book.pdf")
    leaf = Image.new("L", (8, 8), 99)
    leaf.save(tmp_path / "train/a/book.pdf", save_all=True, append_images=[leaf])
    assert [row[2] for row in described(tmp_path)] == [*["test/a/book.pdf"] * 3, None]


def test_a_dataframe_reads_as_its_table_does(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, "1.png", "2.png", "3.png"))
    make(tmp_path, table="Image,Script,Book,Century\n1.png,a,12,15\n2.png,b,,\n3.png,,7,\n")
    frame = pandas.read_csv("labels.csv")
    for given in (frame, frame.set_index("Image"), frame.convert_dtypes()):
        assert read_collection(given).items == read_collection(tmp_path).items
    with pytest.raises(PaleotypeError, match="DataFrame has no header naming a path and a label"):
        read_collection(frame[["Image"]])


def test_what_paleotype_wrote_is_neither_a_class_nor_labels(tmp_path):
    before = read_collection(make(tmp_path, "a/1.png", "b/2.png"))
    with OutputFolder(tmp_path / "sweep").write("scores.png") as partial:
        Image.new("L", (8, 8)).save(partial)
    with OutputFolder(tmp_path).write("answers.csv") as partial:
        partial.write_text("FILENAME,SCRIPT_TYPE\na/1.png,3\n")
    assert read_collection(tmp_path) == before
    with pytest.raises(PaleotypeError, match="a result that paleotype wrote"):
        read_collection(tmp_path / "answers.csv")


def test_files_that_are_not_read_are_reported(tmp_path):
    make(tmp_path, "a/1.png")
    for name in ("2.docx", "3.docx", "1.xml"):
        (tmp_path / "a" / name).write_bytes(b"something")
    assert read_collection(tmp_path).notes[0] == "Skipped 2 files of no known scan format: 2 .docx."
    (tmp_path / "a/4.djvu").write_bytes(b"AT&TFORM\0\0\0\4DJVU")
    with pytest.raises(PaleotypeError, match=r"a/4\.djvu \(.*DjVu"):
        open_collection(tmp_path, Executor(1))


def test_a_dead_link_is_named_and_survives_a_manifest(tmp_path):
    (make(tmp_path, "a/1.png") / "a/2.png").symlink_to("gone.png")
    with pytest.raises(PaleotypeError, match=r"a/2\.png \(it is a link that leads nowhere"):
        read_collection(tmp_path)
    write_manifest(read_collection(tmp_path, allow_missing=True), tmp_path / "manifest")
    assert [bool(item.missing) for item in read_manifest(tmp_path / "manifest", tmp_path).items] == [
        False,
        True,
    ]
