import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from paleotype.inference.batch import sorted_folders
from paleotype.inference.batch.index import ListedFile
from paleotype.inference.batch.rows import OutputRow
from paleotype.io.pages import file_page
from support.archives import classify_here, make_book, page_of_kind, without_file_numbers

SORTED = Path("sorted")
SORT = ("--sort-into", SORTED)


def entries(folder=SORTED):
    return sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/**/*.png"))


@pytest.fixture
def scans(tree):
    return make_book(Path("scans/a"), ["roman", "antiqua", "doubtful", "blank"]).parent


def test_scans_are_copied_by_label_or_by_safe_label_and_linked_on_request(tree, scans):
    classify_here(tree, scans, *SORT)
    assert entries() == ["blank/a/4.png", "roman/a/1.png", "uncertain/a/2.png", "uncertain/a/3.png"]
    assert (SORTED / "roman/a/1.png").read_bytes() == (scans / "a/1.png").read_bytes()
    assert (scans / "a/1.png").stat().st_nlink == 1
    classify_here(tree, scans, *SORT, "--sort-by", "safe_label", "--link")
    assert entries() == ["antiqua/a/2.png", "blank/a/4.png", "roman/a/1.png", "uncertain/a/3.png"]
    assert (SORTED / "antiqua/a/2.png").samefile(scans / "a/2.png")


@pytest.mark.parametrize("file_numbers", [True, False])
def test_a_stale_copy_is_taken_back_unless_it_was_changed(tree, scans, monkeypatch, file_numbers):
    if not file_numbers:
        without_file_numbers(monkeypatch)
    classify_here(tree, scans, *SORT)
    (retouched := SORTED / "uncertain/a/2.png").write_text("retouched")
    (taken := SORTED / "greek/a/3.png").parent.mkdir(parents=True)
    taken.write_text("mine")
    make_book(scans / "a", ["greek"] * 3)
    said = classify_here(tree, scans, *SORT).stderr
    assert entries() == ["blank/a/4.png", *(f"greek/a/{n}.png" for n in "123"), "uncertain/a/2.png"]
    assert not (SORTED / "roman").exists()
    assert (retouched.read_text(), taken.read_text()) == ("retouched", "mine")
    assert f"another file is there: {taken}" in said
    assert f"have been changed: {retouched}" in said


def test_the_copy_of_another_scan_of_the_same_name_is_not_taken_back(tree):
    for kind in ("roman", "greek"):
        classify_here(tree, make_book(Path(kind), [kind]), *SORT)
    assert entries() == ["greek/1.png", "roman/1.png"]


def test_links_of_the_first_release_become_copies_in_the_right_folder(tree):
    scan = make_book(Path("scans"), ["roman"]) / "1.png"
    for name in ("roman", "greek"):
        (SORTED / name).mkdir(parents=True)
        (SORTED / name / "1.png").hardlink_to(scan)
    classify_here(tree, "scans", *SORT)
    assert (entries(), scan.stat().st_nlink) == (["roman/1.png"], 1)


def test_copies_are_scans_only_when_they_are_asked_for(tree, scans):
    classify_here(tree, scans, "--sort-into", scans / "sorted")
    said = classify_here(tree, scans).stderr
    assert "4 pages" in said
    assert "4 written by paleotype" in said
    assert "4 pages" in classify_here(tree, scans / "sorted").stderr


def test_members_of_a_zip_are_unpacked(tree, scans):
    shutil.make_archive("book", "zip", scans / "a")
    classify_here(tree, "book.zip", *SORT)
    assert (SORTED / "roman/book.zip/1.png").read_bytes() == (scans / "a/1.png").read_bytes()


def test_too_little_room_stops_the_run_before_it_starts(tree, scans, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    monkeypatch.setattr(sorted_folders, "_cloned", lambda *_: False)
    done = classify_here(tree, scans, *SORT, status=1)
    assert ("GB free" in done.stderr, done.stdout, SORTED.exists()) == (True, "", False)
    classify_here(tree, scans, *SORT, "--link")


def test_a_label_cannot_lead_out_of_the_folder_and_another_disk_gets_copies(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("another disk")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    page_of_kind("roman").save(scan := tmp_path / "1.png")
    rows = [OutputRow("", 1, 3, "ok", label, "", "", "") for label in ("../up", "..", "Blank")]
    file = ListedFile(file_page(scan), str(scan), "1b2", rows)
    sorted_folders.SortedFolder(tmp_path / "sorted", link=True).fill([file], tmp_path)
    assert entries(tmp_path / "sorted") == ["%2E%2E/1.png", "%2E.%2Fup/1.png", "Blank (class)/1.png"]
