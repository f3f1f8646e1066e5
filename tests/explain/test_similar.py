import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

import paleotype
from paleotype.cli import main
from paleotype.data.collection import Item
from paleotype.evaluation.similarity import Space, class_similarity, projections, spread_sample
from paleotype.explain import similar as search
from paleotype.inference.embeddings import features_of
from paleotype.io.pages import file_page
from paleotype.parallel import Executor
from support.browser import PHONE, chromium, fits_the_screen, tab, watched  # noqa: F401

ODD = "$x_$ <b>&é"


def similar(*arguments):
    return CliRunner().invoke(main, ["similar", "--workers", "1", *map(str, arguments)])


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def item(label, book):
    return Item(file_page(book), book, book, label, book=book)


@pytest.fixture(scope="module")
def report(rendered_pages, tmp_path_factory):
    pages, folder = tmp_path_factory.mktemp("similar") / "pages", tmp_path_factory.mktemp("report")
    shutil.copytree(rendered_pages, pages)
    (pages / "cmtt10").rename(pages / ODD)
    for book in ("cmtt10-01", "cmtt10-04"):
        shutil.copy(pages / ODD / "cmtt10-01" / "01.jpg", pages / ODD / book / "02.jpg")
    (pages / ODD / "cmtt10-01" / "broken.jpg").write_text("no")
    result = similar(pages, pages / ODD / "cmtt10-01" / "01.jpg", "-o", folder, "--other-books", "--top", 3)
    assert "Left out 1 unreadable page" in result.stdout, result.output
    return folder


def test_the_nearest_pages_are_one_from_each_other_book(report):
    nearest = rows(report / "nearest.csv")
    assert (nearest[0]["path"], nearest[0]["similarity"]) == (f"{ODD}/cmtt10-04/02.jpg", "1.0")
    assert len({row["book"] for row in nearest} - {"cmtt10-01"}) == 3
    assert [row[row["class"]] for row in rows(report / "classes.csv")] == ["1.0"] * 3
    assert all(Image.open(report / name).width > 400 for name in ("features.png", "classes.png"))


@pytest.mark.slow
def test_choosing_a_point_shows_its_nearest_pages(report, chromium, tab):  # noqa: F811
    tab.goto((report / "index.html").as_uri())
    assert ODD in tab.locator("#legend").inner_text()
    point = tab.locator("#plot span").last
    name = point.get_attribute("title").partition(": ")[2]
    point.dispatch_event("click")
    expect(tab.locator("#chosen .asked")).to_contain_text(name)
    assert (tab.locator("#chosen figure").count(), tab.locator("#plot .near").count()) == (4, 3)
    tab.select_option("#class", ODD)
    tab.check("#pictured")
    assert tab.locator("#plot img").count() > 2
    assert tab.locator("#plot > :not(.faint)").count() == 10
    with watched(chromium, PHONE) as phone:
        phone.goto((report / "index.html").as_uri())
        assert fits_the_screen(phone)


@pytest.mark.slow
def test_it_opens_on_the_page_asked_about_and_leads_on_by_click_and_search(report, tab):  # noqa: F811
    tab.goto((report / "index.html").as_uri())
    heading = tab.locator("#heading")
    expect(heading).to_have_text(f"Nearest to {ODD}/cmtt10-01/01.jpg")
    tab.locator("#chosen a").first.click()
    expect(heading).to_have_text(f"Nearest to {ODD}/cmtt10-04/02.jpg")
    tab.go_back()
    expect(heading).to_contain_text("cmtt10-01/01.jpg")
    tab.fill("#search", "no such page")
    expect(tab.locator("#found")).to_have_text("No page matches.")
    tab.fill("#search", "&E/CMTT10-03 02.JPG")
    expect(tab.locator("#found a")).to_have_count(1)
    tab.press("#search", "Enter")
    expect(heading).to_contain_text("cmtt10-03/02.jpg")
    tab.reload()
    expect(heading).to_contain_text("cmtt10-03/02.jpg")


@pytest.mark.slow
def test_neighbours_are_the_true_ones_when_only_some_pages_are_plotted(
    rendered_pages,
    tmp_path,
    monkeypatch,
    tab,  # noqa: F811
):
    monkeypatch.setattr(search, "MOST_PLOTTED", 8)
    shutil.copy(max(rendered_pages.rglob("*.jpg")), outside := tmp_path / "outside.jpg")
    model = paleotype.load("latin")
    found, folder = search.find_similar(
        model, rendered_pages, [outside], tmp_path / "out", top=3, executor=Executor(1)
    )
    assert len(found.plotted) == 8 and found.asked["outside.jpg"] in found.plotted
    cards = found.cards[: found.pages]
    features = features_of(model, [card.item.ref for card in cards], Executor(1))
    points = Space.of(np.array([each.embedding for each in features])).points
    truth = np.argsort(-(points @ points.T - 9 * np.eye(len(points))), axis=1)[:, :3]

    tab.goto((folder / "index.html").as_uri())
    expect(tab.locator("#heading")).to_have_text("Nearest to outside.jpg")
    for place in range(0, len(cards), 5):
        tab.goto(f"{(folder / 'index.html').as_uri()}#page-{place}")
        expect(tab.locator("#chosen a")).to_contain_text([cards[other].item.name for other in truth[place]])


def test_a_plain_folder_finds_a_copy_first(rendered_pages, tmp_path):
    (tmp_path / "scans").mkdir()
    for number, page in enumerate(sorted(rendered_pages.glob("*/*-01/*.jpg"))):
        shutil.copy(page, tmp_path / "scans" / f"{number}.jpg")
    similar(tmp_path / "scans", page, "-o", tmp_path / "out")
    first, *others = rows(tmp_path / "out" / "nearest.csv")
    assert (first["path"], first["similarity"], len(others)) == ("5.jpg", "1.0", 5)
    assert not (tmp_path / "out" / "classes.csv").exists()


def test_queries_of_one_name_are_told_apart(rendered_pages, tmp_path):
    similar(rendered_pages, *sorted(rendered_pages.glob("cmtt10/*/01.jpg"))[:2], "-o", tmp_path, "--top", 1)
    queries = [row["query"] for row in rows(tmp_path / "nearest.csv")]
    assert queries == ["cmtt10-01/01.jpg", "cmtt10-02/01.jpg"]


def test_alike_classes_stand_together_and_a_long_book_counts_once():
    items = [item("a", "long")] * 9 + [item("a", "short"), item("b", "b"), item("c", "c")]
    points = np.array([[1.0, 0]] * 9 + [[0, 1], [-1, 0], [0.5**0.5, 0.5**0.5]])
    found = class_similarity(items, points)
    assert found.closest_pairs(1)[0][2] == pytest.approx(1)
    assert found.classes[1] != "b"


def test_a_small_class_is_plotted_whole():
    items = [item("many", str(number)) for number in range(50)] + [item("few", "x"), item("few", "y")]
    assert spread_sample(items, 10, seed=0)[-2:] == [50, 51]


def test_identical_pages_can_be_plotted():
    for plane in projections(Space.of(np.ones((3, 8))).points, seed=0).values():
        assert np.isfinite(plane).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["scans/a.png", "scans"], "Give the collection first"),
        (["scans", "scans/a.png"], "nothing to compare in 1 blank page"),
        (["scans"], "Give at least 3"),
        (["scans", "-o", "scans"], "taken for the collection's labels"),
        (["scans", "-o", "."], "not written by paleotype"),
    ],
)
def test_mistakes_end_in_one_line(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    Path("classes.csv").write_text("mine")
    Image.new("L", (300, 400), 230).save("scans/a.png")
    result = similar(*arguments)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr
