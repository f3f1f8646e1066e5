"""`paleotype add`, on a real project."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from paleotype.cli import main
from paleotype.config.schema import SplitConfig
from paleotype.data.loading import open_collection
from paleotype.data.splits import split_collection
from paleotype.parallel import Executor
from support.projects import contents, run


def paleotype(*arguments, fails=False):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output


def pages():
    """As the pipeline's split stage sees them."""
    return split_collection(open_collection(Path("data"), Executor(1)), SplitConfig(), 0)


def reviewed(*rows):
    table = Path("../reviewed.csv")
    table.write_text(
        "\n".join(["path,page,book,label", *(f"{path},1,{book},{label}" for path, book, label in rows)])
    )
    return table


@pytest.fixture
def scans(rendered_pages, tmp_path, monkeypatch):
    """A project in the working folder, which lacks every second page and the last two books of each class."""
    scans = Path(shutil.copytree(rendered_pages, tmp_path / "scans"))
    for book in scans.glob("*/*-0[45]"):
        shutil.rmtree(book)
    for page in scans.rglob("02.jpg"):
        page.unlink()
    (scans / "taxonomy.csv").write_text(
        "\n".join(["name,parent", "print,", *(f"{p.name},print" for p in scans.glob("*/"))])
    )
    paleotype("init", tmp_path / "project", "--data", scans)
    monkeypatch.chdir(tmp_path / "project")
    return scans


def test_pages_are_added_and_relabelled_and_the_test_books_stay(scans, rendered_pages):
    before, files = pages(), contents(Path("data"))
    tested, corrected = before.part("test").items[0], before.part("train").items[0]
    other_label = next(label for label in before.classes if label != corrected.label)
    new_books = [
        (page, page.parent.name, page.parents[1].name.upper()) for page in rendered_pages.glob("*/*-04/*.jpg")
    ]
    table = reviewed(
        (scans / corrected.name, "any name", other_label.upper()),
        (
            rendered_pages / tested.name.replace("01.jpg", "02.jpg"),
            f"shelf/{tested.book}",
            tested.label.upper(),
        ),
        (rendered_pages / "cmtt10/cmtt10-05/01.jpg", "odd one", "new hand"),
        *new_books,
    )
    printed = paleotype("add", table)
    assert "Added 8 pages and relabelled 1." in printed and "1 new page joined" in printed
    assert "1 earlier table to data-replaced" in printed

    after = pages()
    by_key = {item.key: item for item in after.items}
    assert (len(after), by_key[corrected.key].label, by_key[corrected.key].book) == (
        17,
        other_label,
        corrected.book,
    )
    assert sorted(item.book for item in after.part("test").items) == sorted(
        item.book for item in (*before.part("test").items, tested)
    )
    assert after.part("val")
    assert {node.name: node.parent for node in after.taxonomy}.items() >= {
        ("new hand", None),
        ("cmtt10", "print"),
    }
    assert "nothing was changed" in paleotype("add", table)
    assert "corrections" in paleotype("init", ".", "--data", scans, fails=True)

    run(Path.cwd(), "git", "checkout", "--", "data.dvc")
    run(Path.cwd(), "dvc", "checkout", "data.dvc")
    assert contents(Path("data")) == files


def test_a_bad_table_changes_nothing(scans, tmp_path, monkeypatch):
    page = min(scans.rglob("*.jpg"))
    (tmp_path / "broken.jpg").write_bytes(page.read_bytes()[:300])
    shutil.copy(page, tmp_path / "copy.jpg")
    before = contents(Path("data")), Path("data.dvc").read_text()
    assert "cannot be read" in paleotype("add", reviewed((tmp_path / "broken.jpg", "", "a")), fails=True)
    table = reviewed((page, "", "a"), (tmp_path / "copy.jpg", "", "b")).resolve()
    assert "different labels" in paleotype("add", table, fails=True)
    assert (contents(Path("data")), Path("data.dvc").read_text()) == before
    monkeypatch.chdir(tmp_path)
    assert "not in a project" in paleotype("add", table, fails=True)
