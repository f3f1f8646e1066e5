"""`classify --report`, and its page in Chromium."""

import io
import json
import os
import shutil
import subprocess
import sys
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

import paleotype
from paleotype.data.reading import read_collection
from paleotype.errors import PaleotypeError
from paleotype.inference.batch import work
from paleotype.inference.batch.previews import classify_with_preview
from paleotype.io.folders import find_images
from paleotype.io.pages import file_page
from paleotype.io.scan import Scan
from paleotype.reports.pages import TEMPLATES
from paleotype.spreadsheet import csv_line, text_cell
from paleotype.taxonomy import Node, Taxonomy
from support import scans
from support.archives import classify, make_archive, read_rows
from support.browser import PHONE, chromium, fits_the_screen, tab, watched  # noqa: F401
from support.models import TINY
from support.reviews import (
    build,
    card,
    download,
    downloaded_labels,
    give_label,
    labels_in,
    latin,
    listed_pages,
    load,
    with_answers,
    write_scans,
)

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
    with pytest.raises(PaleotypeError, match="not written by paleotype"):
        build(archive, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_pages_are_grouped_most_doubtful_first_and_open_to_their_patches(tab, report):
    tab.goto(report.as_uri())
    pages = {
        page["name"] + f", page {page['page']}" * (page["pages"] > 1): page for page in listed_pages(report)
    }
    for grouping in (None, "book", "label", "status"):  # it opens with no groups
        if grouping:
            tab.select_option("#grouping", grouping)
        while tab.get_by_role("button", name="Show more").count():
            tab.get_by_role("button", name="Show more").first.click()
        groups = [group.locator(".name").all_inner_texts() for group in tab.locator("#groups section").all()]
        assert sorted(name for group in groups for name in group) == sorted(pages)
        assert (len(groups) == 1) == (grouping is None)
        for group in groups:
            assert len({pages[name].get(grouping) for name in group}) == 1
            doubts = [
                (pages[n]["status"] == "ok", pages[n]["confidence"]) for n in group if pages[n]["label"]
            ]
            assert doubts == sorted(doubts)

    card(tab, "bound.pdf, page 2").locator(".open").click()
    answer = latin().classify_page(file_page(pages["bound.pdf, page 2"]["path"], 2))
    expect(tab.locator("#chances button").first).to_contain_text(f"{answer.label}{answer.confidence:.1%}")
    tab.click("#patches summary")
    expect(tab.locator("#leaf .box").first).to_be_visible()
    assert tab.locator("#inputs img").count() == tab.locator("#leaf .box").count() > 1
    decoded = "(image) => Object.assign(image, {loading: 'eager'}).decode()"
    assert tab.evaluate(f"Promise.all([...viewer.querySelectorAll('img')].map({decoded}))")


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
    assert table.read_text("utf-8-sig").splitlines()[0] == "path,page,book,label,decided_as,checksum"
    assert labels_in(table, archive) == {
        ("bound.tif", first["page"]): first["label"],
        ("bound.tif", second["page"]): second["chances"][1][0],
    }


def test_a_book_takes_one_label_but_for_blanks_and_pages_decided_singly(tab, archive, report, tmp_path):
    tab.goto(report.as_uri())
    give_label(tab, "book-0/001.jpg", "gloss")
    give_label(tab, "book-0/000.jpg", "wrong", whole_book=True)
    tab.select_option("#grouping", "book")
    tab.get_by_label("A label for all of scans/book-0").fill(" TEXTUALIS ")
    tab.keyboard.press("Enter")
    table = download(tab, tmp_path)
    labels = {name: label for (name, _), label in labels_in(table, archive).items()}
    assert labels == {"book-0/000.jpg": "textualis", "book-0/001.jpg": "gloss", "book-0/002.jpg": "textualis"}
    assert {item.book for item in read_collection(table).items} == {"scans/book-0"}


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
        assert load(phone, table) == "Loaded 10 decisions: 10 new."
        assert download(phone, tmp_path / "again").read_bytes() == table.read_bytes()
        assert fits_the_screen(phone)
        phone.locator(".card .open").first.tap()
        assert phone.evaluate("viewer.scrollWidth <= viewer.clientWidth")


def test_loading_takes_a_table_from_a_spreadsheet_but_never_the_models_guesses(
    tab, archive, report, tmp_path
):
    tab.goto(report.as_uri())
    tab.set_input_files("#table", archive.parent / "pages.csv")
    expect(tab.locator("#said")).to_contain_text("holds the model's guesses")
    saved = tmp_path / "saved.csv"
    saved.write_text("Label;Path;Page\r\nuncial;bound.pdf;3\r\nuncial;gone.jpg;1\r\n;book-1/000.jpg;1\r\n")
    tab.set_input_files("#table", saved)
    expect(tab.locator("#said")).to_contain_text(
        "Loaded 1 decision: 1 new. Found 1 under another path. Skipped 1 row"
    )
    assert labels_in(download(tab, tmp_path), archive) == {("bound.pdf", 3): "uncial"}


def test_every_label_that_the_page_accepts_is_one_that_training_accepts(tab, tmp_path):
    tab.add_script_tag(content=(TEMPLATES / "review/labels.js").read_text())
    write_scans(tmp_path, *(f"{number}.png" for number in range(6)))
    words = [
        "Textualis",
        "textualis",
        "NEW",
        "new",
        "a",
        "A",
        "|",
        "|",
        " ",
        ":",
        ":0.7",
        ":0",
        ": 30%",
        ":-1",
    ]
    spell = """(labels) => {
        const vocabulary = new Vocabulary(["textualis"]);
        return labels.filter(tidied).flatMap((label) => {
            try { return [vocabulary.spelt(label)] } catch { return [] }
        });
    }"""
    typed = ["Textualis|Cursiva", "CURSIVA:0.7 | textualis:0.3", "TEXTUALIS:1.0", "Cursiva|", "a:0.7|b"]
    assert tab.evaluate(spell, typed) == [
        "textualis|Cursiva",
        "Cursiva:0.7|textualis:0.3",
        "textualis",
        "Cursiva",
    ]

    @given(st.lists(st.lists(st.sampled_from(words), min_size=1, max_size=5).map("".join), max_size=5))
    def check(labels):
        rows = [
            (f"{number}.png", label)
            for number, label in enumerate(tab.evaluate(spell, ["textualis", *labels]))
        ]
        (table := tmp_path / "labels.csv").write_text("".join(map(csv_line, [("path", "label"), *rows])))
        assert len(read_collection(table).items) == len(rows)

    check()


def test_the_page_writes_and_reads_cells_as_python_does(tab):
    tab.add_script_tag(content=(TEMPLATES / "review/table.js").read_text())
    cells = st.text("=+-@'\t\r\n 019٣.,:/%eE\"a;") | st.sampled_from(["True", "false", "12345678901234"])

    @given(st.lists(cells, min_size=1, max_size=30))
    def check(texts):
        assert tab.evaluate("(texts) => texts.map(textCell)", texts) == list(map(text_cell, texts))
        assert tab.evaluate("(texts) => csvRows(`a,b\\n${texts.map(quoted)}`)[1]", texts) == texts

    check()


def test_a_double_click_does_what_one_click_does(tab, report):
    tab.goto(report.as_uri())
    give_label(tab, "book-0/000.jpg", "gloss")
    first = card(tab, "book-0/000.jpg")
    first.get_by_role("button", name="Clear").dblclick()
    expect(tab.locator("#progress")).to_contain_text("0 of")
    first.get_by_role("button", name="Confirm").dblclick()
    expect(first).to_contain_text("✓ Confirmed")
    card(tab, "book-1/000.jpg").locator(".open").dblclick()
    expect(tab.locator("#viewed-name")).to_have_text("book-1/000.jpg")
    tab.dblclick("#confirm")
    expect(tab.locator("#progress")).to_contain_text("2 of")


@pytest.mark.parametrize("in_viewer", [False, True])
def test_confirming_a_book_leaves_the_pages_that_were_read_otherwise(tab, tmp_path, in_viewer):
    source = write_scans(tmp_path / "scans", *(f"{number}.png" for number in range(4)))
    guesses = ["cursiva", "hybrida", "cursiva", "caroline"]
    tab.goto(with_answers(build(source, tmp_path / "r"), lambda n, _: {"label": guesses[n]}).as_uri())
    if in_viewer:
        card(tab, "2.png").locator(".open").click()
        tab.check("#whole-book")
    else:
        tab.select_option("#grouping", "book")
    tab.get_by_role("button", name="Confirm the 2 pages read as cursiva").click()
    tab.keyboard.press("Escape")
    assert downloaded_labels(tab, source) == {"0.png": "cursiva", "2.png": "cursiva"}


def test_keys_work_at_once_and_skip_no_page_behind_show_more(tab, tmp_path):
    source = write_scans(tmp_path / "scans", *(f"a/{number}.png" for number in range(10)), "b/0.png")
    page = with_answers(build(source, tmp_path / "r"), lambda n, _: {"status": "ok", "confidence": n / 20})
    tab.goto(page.as_uri())
    tab.keyboard.press("c")
    expect(card(tab, "a/0.png")).to_contain_text("Confirmed")
    for keys, reached in ((["ArrowDown"] * 2, "a/8.png"), (["c"] * 10, "b/0.png")):
        tab.select_option("#grouping", "book")
        expect(tab.get_by_role("button", name="Show more (2 pages left)")).to_be_visible()
        tab.evaluate("scrollTo(0, 0)")
        for key in keys:
            tab.keyboard.press(key)
        expect(tab.locator(".current .name")).to_have_text(reached)
    assert set(downloaded_labels(tab, source)) == {f"a/{number}.png" for number in range(10)}

    tab.set_viewport_size({"width": 1280, "height": 400})
    tab.evaluate("scrollTo(0, 400)")
    tab.keyboard.press("c")  # the current card is out of sight
    expect(tab.locator("#progress")).to_contain_text("10 of")


def test_back_and_escape_each_leave_one_thing_and_a_reload_keeps_the_view(tab, report):
    tab.goto(report.as_uri())
    tab.select_option("#grouping", "book")
    card(tab, "book-1/001.jpg").locator(".open").click()
    for key in ("l", "g", "Escape"):
        tab.keyboard.press(key)
    expect(tab.locator("#typed")).to_be_visible()
    expect(tab.locator("#typed")).to_have_value("")
    tab.reload()
    expect(tab.locator("#viewed-name")).to_have_text("book-1/001.jpg")
    tab.evaluate("history.back()")
    expect(tab.locator("#viewer")).to_be_hidden()
    expect(tab.locator("#grouping")).to_have_value("book")
    expect(tab.locator(".current .name")).to_have_text("book-1/001.jpg")

    for key in ("Enter", "ArrowRight", "Escape"):
        tab.keyboard.press(key)
    tab.wait_for_function("() => !history.state")
    tab.go_back()
    assert tab.url == "about:blank"


def test_search_ignores_accents_and_a_typed_class_gets_a_key(tab, tmp_path):
    source = write_scans(tmp_path / "scans", "Évangéliaire/1.png", "København/1.png", "other/1.png")
    tab.goto(build(source, tmp_path / "r").as_uri())
    for sought, found in {"evangeliaire": "Évangéliaire", "kobenhavn": "København", "óther": "other"}.items():
        tab.fill("#search", sought)
        expect(tab.locator(".card .name")).to_have_text([f"{found}/1.png"])
    give_label(tab, "other/1.png", "uncial")
    tab.reload()
    card(tab, "København/1.png").locator(".open").click()
    expect(tab.locator("#chances button").last).to_have_text("6uncial")
    tab.keyboard.press("6")
    tab.fill("#typed", "a:0.7|b")
    tab.keyboard.press("Enter")
    expect(tab.locator("#said-in-viewer")).to_contain_text("Give each class a weight")
    tab.click("#close")
    assert downloaded_labels(tab, source) == {"other/1.png": "uncial", "København/1.png": "uncial"}


def test_cards_show_a_second_script_and_the_safe_label_which_groups_and_filters(tab, tmp_path):
    model = paleotype.load("latin")
    parents = {"gothic": "latin", "cursiva": "gothic", "hybrida": "gothic", "caroline": "latin"}
    model.taxonomy = Taxonomy([Node("latin"), *(Node(*pair) for pair in parents.items())])
    answers = [
        {"label": "cursiva", "safeLabel": "gothic", "second": ["caroline", 0.4]},
        {"label": "hybrida", "safeLabel": "gothic"},
        {"label": "caroline", "safeLabel": None},
    ]
    page = build(write_scans(tmp_path / "scans", "0.png", "1.png", "2.png"), tmp_path / "r", model=model)
    doubt = {"status": "uncertain", "confidence": 0.5, "second": None}
    tab.goto(with_answers(page, lambda number, _: doubt | answers[number]).as_uri())
    expect(card(tab, "0.png")).to_contain_text("and 40% in caroline")
    expect(card(tab, "1.png")).to_contain_text("safely gothic")
    tab.select_option("#grouping", "safe")
    expect(tab.locator("#groups h2")).to_have_text(["latin › gothic 2 pages", "(no safe label) 1 page"])
    tab.select_option("#script", "gothic")
    expect(tab.locator(".card .name")).to_have_text(["0.png", "1.png"])
    tab.keyboard.press("Enter")
    expect(tab.locator("#safe")).to_have_text("Safe label: latin › gothic")
    expect(tab.locator("#meaning")).to_contain_text("best guess")


def test_a_page_opens_on_whole_lines_at_reading_size_and_zooms(tab, tmp_path):
    column = scans.page(0, 500, 1400)
    pixels = np.hstack([np.full((1400, 900), 255, np.uint8), column, np.full((1400, 200), 255, np.uint8)])
    Image.fromarray(pixels).save(tmp_path / "folio.tif")
    tab.goto(build(tmp_path / "folio.tif", tmp_path / "r").as_uri())
    tab.keyboard.press("Enter")
    pane, leaf = (tab.locator(name).bounding_box() for name in ("#pane", "#leaf img"))
    scale = leaf["width"] / pixels.shape[1]
    inked = np.flatnonzero((pixels < 128).mean(axis=0) > 0.05)[[0, -1]] * scale + leaf["x"]
    assert pane["x"] <= inked[0] < inked[1] <= pane["x"] + pane["width"]
    assert scale > 1
    tab.wait_for_function("() => leaf.firstChild.naturalWidth === 1600")
    tab.keyboard.press("+")
    assert tab.locator("#leaf img").bounding_box()["width"] > 1.3 * leaf["width"]
    tab.keyboard.press("f")
    assert tab.locator("#leaf img").bounding_box()["width"] <= pane["width"]
    tab.keyboard.press("r")
    turned = tab.locator("#leaf img").bounding_box()
    assert turned["height"] > turned["width"]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_page_that_the_model_turned_is_shown_as_its_file_has_it(quarters, monkeypatch):
    upright = np.pad(scans.page(0, 300, 300), ((0, 500), (0, 300)), constant_values=255)
    stored = Scan(np.ascontiguousarray(np.rot90(upright, -quarters)))
    prediction, evidence, inputs = latin().inspect(Scan(upright))
    monkeypatch.setattr(
        latin(), "inspect", lambda _: (prediction, replace(evidence, turned=90 * quarters), inputs)
    )
    _, preview = classify_with_preview(latin(), stored, "")
    shown = np.asarray(Image.open(io.BytesIO(preview.pictures["scan"])))
    assert np.abs(shown.astype(int) - stored.pixels).mean() < 5
    for _, _, left, top, width, height in preview.facts["inputs"]:
        box = np.array([[left, top, left + width, top + height]]) * np.tile(shown.shape[::-1], 2) / 100
        assert (stored.regions(box)[0] < 128).mean() > 0.03


def test_candidate_classes_have_examples_that_say_where_they_are_from(tab, tmp_path):
    labelled = write_scans(tmp_path / "labelled", "caroline/psalter/1.png", first_seed=9)
    pages = write_scans(tmp_path / "scans", "a/1.png", "a/2.png", "b/1.png", "c/1.png")
    page = build(pages, tmp_path / "r", examples=read_collection(labelled))
    chances = [["cursiva", 0.5], ["hybrida", 0.3], ["caroline", 0.2]]
    answer = {"label": "cursiva", "status": "ok", "chances": chances, "second": None, "turned": False}
    tab.goto(with_answers(page, lambda *_: answer).as_uri())
    give_label(tab, "c/1.png", "hybrida")
    card(tab, "a/1.png").locator(".open").click()
    captions = ["ok by the model · b/1.png", "you decided · c/1.png", "labelled · psalter"]
    expect(tab.locator("#chances li:has(.chance) figcaption")).to_have_text(captions)
    tab.wait_for_function("() => [...chances.querySelectorAll('img')].every((image) => image.naturalWidth)")


@pytest.mark.slow
def test_a_correction_trains(tab, rendered_pages, tmp_path):
    tab.goto(build(rendered_pages, tmp_path / "review").as_uri())
    tab.select_option("#grouping", "book")
    names = dict(zip(sorted(rendered_pages.iterdir()), ["=new", "نسخ"], strict=False))
    for folder, label in names.items():
        for book in sorted(folder.iterdir())[:3]:
            tab.fill("#search", f"{folder.name}/{book.name}")
            tab.get_by_label("A label for all of").fill(label)
            tab.keyboard.press("Enter")
    give_label(tab, min(rendered_pages.rglob("*.jpg")).relative_to(rendered_pages).as_posix(), "=NEW | نسخ")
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
