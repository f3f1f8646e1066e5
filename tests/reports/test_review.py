"""`classify --report`, and its page in Chromium."""

import json
import os
import shutil
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

import paleotype
from paleotype.data.reading import read_collection
from paleotype.errors import PaleotypeError
from paleotype.inference.batch import work
from paleotype.io.folders import find_images
from paleotype.io.pages import file_page
from paleotype.reports.pages import TEMPLATES
from paleotype.spreadsheet import text_cell
from support import scans
from support.archives import classify, make_archive, read_rows
from support.browser import PHONE, chromium, fits_the_screen, tab, watched  # noqa: F401
from support.models import TINY
from support.reviews import build, card, download, give_label, labels_in, listed_pages

# ruff: noqa: F811


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Two folders, a PDF and a TIFF of three pages each; a blank page and a broken file. Read only."""
    folder = make_archive(tmp_path_factory.mktemp("review") / "scans")
    Image.new("L", (400, 600), 240).save(folder / "book-0/blank.png")
    (folder / "book-0/broken.jpg").write_bytes(b"")
    return folder


@pytest.fixture(scope="module")
def report(archive):
    return build(archive, archive.parent / "review", archive.parent / "pages.csv")


@pytest.mark.slow
def test_the_command_gives_the_same_rows_and_a_report_of_them(archive, report, tmp_path):
    done = classify(
        "latin", archive, "-o", tmp_path / "out.csv", "--report", tmp_path / "r", "--workers", 1, status=3
    )
    assert str(tmp_path / "r/index.html") in done.stderr
    build(archive, None, tmp_path / "plain.csv")
    rows = read_rows(tmp_path / "out.csv")
    assert rows == read_rows(tmp_path / "plain.csv")
    assert [
        (page["path"], page["page"], page["status"]) for page in listed_pages(tmp_path / "r/index.html")
    ] == [(row["path"], int(row["page"]), row["status"]) for row in rows]
    assert not list(find_images([tmp_path / "r"]))


def test_a_page_is_decoded_once_and_a_resumed_run_fills_the_report(archive, tmp_path, monkeypatch):
    source = shutil.copytree(archive / "book-1", tmp_path / "scans")
    shutil.copy(archive / "bound.pdf", source)
    build(source, None, tmp_path / "pages.csv")
    decoded, read_scan = [], work.read_scan
    monkeypatch.setattr(work, "read_scan", lambda *given: decoded.append(given[0]) or read_scan(*given))
    shutil.copy(archive / "book-0/000.jpg", source / "new.jpg")
    page = build(source, tmp_path / "review", tmp_path / "pages.csv")
    assert len(decoded) == len(set(decoded)) == len(listed_pages(page)) == 7

    (source / "000.jpg").unlink()
    shutil.copy(archive / "book-0/001.jpg", source / "new.jpg")
    build(source, tmp_path / "review", tmp_path / "pages.csv")
    assert decoded[7:] == [file_page(source / "new.jpg")]
    assert len(list(page.parent.glob("previews/*/*.page.thm"))) == len(listed_pages(page)) == 6


def test_a_folder_with_a_page_of_its_own_is_left_alone(archive, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(PaleotypeError, match="not from a paleotype report"):
        build(archive, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_pages_are_grouped_most_doubtful_first_and_open_to_their_patches(tab, report):
    tab.goto(report.as_uri())
    pages = {
        page["name"] + f", page {page['page']}" * (page["pages"] > 1): page for page in listed_pages(report)
    }
    for grouping in ("book", "label", "status"):
        tab.select_option("#grouping", grouping)
        while tab.get_by_role("button", name="Show more").count():
            tab.get_by_role("button", name="Show more").first.click()
        groups = [group.locator(".name").all_inner_texts() for group in tab.locator("#groups section").all()]
        assert sorted(name for group in groups for name in group) == sorted(pages)
        for group in groups:
            assert len({pages[name][grouping] for name in group}) == 1
            doubts = [
                (pages[n]["status"] == "ok", pages[n]["confidence"]) for n in group if pages[n]["label"]
            ]
            assert doubts == sorted(doubts)

    card(tab, "bound.pdf, page 2").locator(".open").click()
    answer = paleotype.load().classify_page(file_page(pages["bound.pdf, page 2"]["path"], 2))
    expect(tab.locator("#chances button").first).to_contain_text(f"{answer.label}{answer.confidence:.1%}")
    assert tab.locator("#inputs img").count() == tab.locator("#leaf .box").count() > 1
    assert tab.evaluate("Promise.all([...viewer.querySelectorAll('img')].map((image) => image.decode()))")


def test_only_what_was_decided_by_keyboard_is_downloaded(tab, archive, report, tmp_path):
    tab.goto(report.as_uri())
    expect(tab.locator("#download")).to_be_disabled()
    tab.select_option("#grouping", "book")
    tab.fill("#search", "bound.tif")
    tab.locator(".card .open").first.focus()
    for key in ("Enter", "c", "2", "x", "c", "z"):  # confirm, correct, and confirm but take it back
        tab.keyboard.press(key)
    tab.keyboard.press("ArrowLeft")
    tab.keyboard.press("ArrowLeft")
    for _ in range(3):
        tab.keyboard.down("c")  # held down, it does not run on through the pages
    tab.keyboard.up("c")
    tab.keyboard.press("Escape")
    pages = [page for page in listed_pages(report) if page["name"] == "bound.tif"]
    first, second, _ = sorted(pages, key=lambda page: (page["status"] == "ok", page["confidence"]))
    table = download(tab, tmp_path)
    assert table.read_text("utf-8-sig").splitlines()[0] == "path,page,book,label"
    assert labels_in(table, archive) == {
        ("bound.tif", first["page"]): first["label"],
        ("bound.tif", second["page"]): second["chances"][1][0],
    }


def test_a_book_takes_one_label_but_for_blanks_and_pages_decided_singly(tab, archive, report, tmp_path):
    tab.goto(report.as_uri())
    give_label(tab, "book-0/001.jpg", "gloss")
    give_label(tab, "book-0/000.jpg", "wrong", whole_book=True)
    tab.select_option("#grouping", "book")
    tab.get_by_label("Another label for scans/book-0").fill(" TEXTUALIS ")
    tab.keyboard.press("Enter")
    table = download(tab, tmp_path)
    labels = {name: label for (name, _), label in labels_in(table, archive).items()}
    assert labels == {"book-0/000.jpg": "textualis", "book-0/001.jpg": "gloss", "book-0/002.jpg": "textualis"}
    assert {item.book for item in read_collection(table).items} == {"scans/book-0"}


def test_decisions_outlive_a_rebuilt_report_and_stay_with_their_report_and_scan(tab, archive, tmp_path):
    source = shutil.copytree(archive / "book-1", tmp_path / "scans")
    tab.goto(build(source, tmp_path / "review").as_uri())
    give_label(tab, "000.jpg", "kept")
    give_label(tab, "001.jpg", "of another scan")
    tab.reload()
    expect(tab.locator("#progress")).to_have_text("2 of 3 pages decided")

    tab.goto(build(source, tmp_path / "unrelated").as_uri())
    expect(tab.locator("#progress")).to_have_text("0 of 3 pages decided")

    shutil.rmtree(tmp_path / "review")
    os.utime(source / "000.jpg", (0, 0))
    shutil.copy(archive / "book-0/001.jpg", source / "001.jpg")
    tab.goto(build(source, tmp_path / "review").as_uri())
    assert labels_in(download(tab, tmp_path), source) == {("000.jpg", 1): "kept"}


def test_awkward_names_and_labels_stay_text_through_the_table_and_back(chromium, tab, tmp_path):
    labels = {
        "=1+1.png": "=SUM(A1)",
        '"a", b;c.png': 'say "x", y; z',
        "<img src=x onerror=alert(1)>.png": "</script><b>bold",
        "<!--<script>/{{ 7 }}.png": "'t Hoen",
        "-2/نسخ 𑘀.png": "نستعليق",
        unicodedata.normalize("NFD", "Écrits/é#%20?.png"): "01",
        "two\nlines .png": "__proto__",
        "A/1.png": "a: b",
        "a/1.png": "TRUE",
        os.fsdecode(b"caf\xe9.png"): "@home",
    }
    source = tmp_path / "=scans"
    for seed, name in enumerate(labels):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scans.page(seed, 200, 200)).save(source / name)
    page = build(source, tmp_path / "review")
    tab.goto(page.as_uri())
    by_shown_name = {os.fsencode(name).decode(errors="backslashreplace"): labels[name] for name in labels}
    tab.locator(".card .open").first.click()
    for _ in labels:
        tab.fill("#typed", by_shown_name[tab.locator("#viewed-name").text_content()])
        tab.keyboard.press("Enter")
    tab.keyboard.press("Escape")
    table = download(tab, tmp_path)
    assert labels_in(table, source) == {(name, 1): label for name, label in labels.items()}
    assert not any(cell.startswith(tuple("=+-@")) for row in read_rows(table) for cell in row.values())

    with watched(chromium, PHONE) as phone:
        phone.goto(page.as_uri())
        phone.set_input_files("#table", table)
        expect(phone.locator("#said")).to_have_text("Loaded 10 decisions.")
        assert download(phone, tmp_path / "again").read_bytes() == table.read_bytes()
        assert fits_the_screen(phone)


def test_loading_takes_a_table_from_a_spreadsheet_but_never_the_models_guesses(
    tab, archive, report, tmp_path
):
    tab.goto(report.as_uri())
    tab.set_input_files("#table", archive.parent / "pages.csv")
    expect(tab.locator("#said")).to_contain_text("holds the model's guesses")
    saved = tmp_path / "saved.csv"
    saved.write_text("Label;Path;Page\r\nuncial;bound.pdf;3\r\nuncial;gone.jpg;1\r\n;book-1/000.jpg;1\r\n")
    tab.set_input_files("#table", saved)
    expect(tab.locator("#said")).to_contain_text("Loaded 1 decision. Skipped 1 row")
    assert labels_in(download(tab, tmp_path), archive) == {("bound.pdf", 3): "uncial"}


def test_the_page_writes_and_reads_cells_as_python_does(tab):
    tab.add_script_tag(content=(TEMPLATES / "review/table.js").read_text())
    cells = st.text("=+-@'\t\r\n 019٣.,:/%eE\"a;") | st.sampled_from(["True", "false", "12345678901234"])

    @given(st.lists(cells, min_size=1, max_size=30))
    def check(texts):
        assert tab.evaluate("(texts) => texts.map(textCell)", texts) == list(map(text_cell, texts))
        assert tab.evaluate("(texts) => csvRows(`a,b\\n${texts.map(quoted)}`)[1]", texts) == texts

    check()


@pytest.mark.slow
def test_a_correction_trains(tab, rendered_pages, tmp_path):
    tab.goto(build(rendered_pages, tmp_path / "review").as_uri())
    tab.select_option("#grouping", "book")
    names = dict(zip(sorted(rendered_pages.iterdir()), ["=new", "نسخ"], strict=False))
    for folder, label in names.items():
        for book in sorted(folder.iterdir())[:3]:
            tab.fill("#search", f"{folder.name}/{book.name}")
            tab.get_by_label("Another label for").fill(label)
            tab.keyboard.press("Enter")
    settings = [f"--set={key}={json.dumps(value)}" for key, value in TINY.items()]
    command = [
        "train",
        download(tab, tmp_path),
        "--profile=sample",
        *settings,
        "--workers=1",
        "-o",
        "new.onnx",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "paleotype", *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert paleotype.load(tmp_path / "new.onnx").classes == list(names.values())
