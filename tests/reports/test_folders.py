"""A report replaces only its own earlier self, and its pictures are never taken for scans."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from paleotype.cli import main
from paleotype.data.reading import read_collection
from paleotype.errors import PaleotypeError
from paleotype.io.folders import find_images
from paleotype.outputs import RECORD
from paleotype.reports.folders import Destination
from paleotype.reports.pages import render_page

PAGE = "review/unfinished.html"  # the one template that needs no values


@pytest.fixture(autouse=True)
def scans(rendered_pages, tmp_path, monkeypatch):
    """The working folder is a collection of two classes, `a` and `b`, each with 01.jpg and 02.jpg."""
    for name, book in zip("ab", sorted(rendered_pages.glob("*/*-01")), strict=False):
        shutil.copytree(book, tmp_path / name)
    monkeypatch.chdir(tmp_path)


def run(command):
    return CliRunner().invoke(main, [*command.split(), "--workers=1"], catch_exceptions=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*") if path.is_file()}


def test_pages_of_one_name_are_explained_in_folders_of_their_own():
    first, second = map(Image.open, ("a/02.jpg", "b/02.jpg"))
    first.save("01.pdf", save_all=True, append_images=[second])
    folders = {"a/01.jpg": "01", "b/01.jpg": "01-2", "01.pdf": "01-3", "01.pdf --page 2": "01-page-2"}
    for page, folder in [*folders.items(), ("b/01.jpg", "01-2")]:
        assert f"explained/{folder}/index.html" in run(f"explain {page} --show map").stdout
    assert len({path.read_bytes() for path in Path("explained").glob("*/map.png")}) == 4


def test_a_second_look_at_a_page_leaves_nothing_of_the_first_and_all_of_the_users():
    run("explain a/01.jpg -o out --show map")
    Path("out/features.png").write_text("mine")
    run("explain a/01.jpg -o out --show occlusion")
    assert "features.png was not written by" in run("explain a/01.jpg -o out --show features").stderr
    assert contents("out").keys() == {"index.html", "occlusion.png", "features.png"}
    assert contents("out")["features.png"] == b"mine"


@pytest.mark.parametrize(
    "command",
    [
        "explain b/01.jpg",
        "explain a/01.jpg -m glyphs",
        "audit .",
        "similar .",
        "demo --cdn",
        "compare . --model vgg",
    ],
)
def test_a_report_about_something_else_is_kept(command):
    run("explain a/01.jpg -o out --show map")
    before = contents("out")
    result = CliRunner().invoke(main, [*command.split(), "-o", "out"])
    assert (result.exit_code, "about something else" in result.stderr) == (1, True)
    assert contents("out") == before


def test_a_default_folder_with_the_users_files_is_passed_over():
    shutil.copytree("a", "explained/01")
    assert Destination.of(None, "explained", "01").check() == Path("explained/01-2")


def test_reports_among_the_scans_change_no_listing_and_no_collection():
    images, collection = list(find_images([Path()])), read_collection(Path())
    for command in ("explain a/01.jpg", "explain b/01.jpg -o b", "similar . a/01.jpg", "audit ."):
        assert run(command).exit_code == 0
    assert "collection's labels" in run("audit . -o .").stderr
    assert "collection's labels" in run("compare . --model vgg -o .").stderr
    assert len(list(Path().rglob("*.png"))) == 8
    assert list(find_images([Path()])) == images
    assert read_collection(Path()) == collection


@pytest.mark.parametrize("name", ["../a/01.jpg", "x/../../a/01.jpg"])
def test_a_page_cannot_claim_a_file_outside_its_folder(name):
    destination = Destination(Path("out"), ["test"])
    page = destination.write_page(render_page(PAGE), "claimed.png") / "index.html"
    Path("out/x").mkdir()
    page.write_text(page.read_text().replace("claimed.png", name))
    with pytest.raises(PaleotypeError, match="changed since"):
        destination.write_page(render_page(PAGE))
    assert Path("a/01.jpg").exists()


def written(destination, **files):
    return destination.write(render_page(PAGE), {f"{name}.csv": text for name, text in files.items()})


def edit(path, seconds_later=0):
    path.write_text(path.read_text() + "mine")
    os.utime(path, (path.stat().st_mtime + seconds_later,) * 2)


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "as first released"])
@pytest.mark.parametrize("name", ["index.html", "table.csv"])
def test_an_edited_file_of_a_report_is_never_replaced(name, recorded):
    folder = written(Destination.of(None, "audit", "x"), table="first")
    if not recorded:
        (folder / RECORD).unlink()
    edit(folder / name, 0 if recorded else 600)
    before = contents(folder)
    with pytest.raises(PaleotypeError, match="changed since"):
        written(Destination.of(folder, "audit", "x"), table="second")
    assert written(Destination.of(None, "audit", "x"), table="second") == Path("audit/x-2")
    assert contents(folder) == before


def test_of_the_files_that_a_report_no_longer_has_only_the_unchanged_go():
    destination = Destination(Path("out"), ["test"])
    edit(written(destination, kept="1", gone="2", renewed="3") / "kept.csv")
    after = contents(written(destination, renewed="4"))
    assert after.keys() == {"index.html", "kept.csv", "renewed.csv"} and after["renewed.csv"] == b"4"


def test_a_report_without_hashes_is_replaced_but_not_lost():
    destination = Destination(Path("out"), ["test"])
    (written(destination, table="first", stale="old") / RECORD).unlink()
    for _ in range(2):
        assert contents(written(destination, table="second")).keys() == {"index.html", "table.csv"}
    assert [path.read_text() for path in Path("out").glob(".earlier-report-*/table.csv")] == ["first"]
