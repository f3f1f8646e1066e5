import csv
import json
import shutil
from collections import defaultdict

import lxml.html
import pytest
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

from paleotype.cli import main
from paleotype.data.reading import read_collection
from paleotype.errors import PaleotypeError
from paleotype.parallel import Executor
from paleotype.reports.audit import audit
from support.browser import PHONE, chromium, fits_the_screen, tab, watched  # noqa: F401
from support.collections import plant


@pytest.fixture
def pages(rendered_pages, tmp_path):
    return shutil.copytree(rendered_pages, tmp_path / "pages")


def test_the_report_shows_each_fault_in_a_given_split(pages, tmp_path):
    root = tmp_path / "given"
    shutil.move(pages, root / "train")
    first, second, *_ = sorted(root.rglob("*.jpg"))
    label = first.parents[1].name
    plant(first, root / "test" / label / "leak" / "=leak.jpg", "cropped")
    (root / "train/<script>x/other").mkdir(parents=True)
    shutil.copy(second, root / "train/<script>x/other/same.jpg")
    Image.new("RGB", (300, 400), "ivory").save(first.with_name("blank.png"))
    first.with_name("broken.jpg").write_bytes(first.read_bytes()[:2000])

    result = CliRunner().invoke(main, ["audit", str(root), "-o", str(tmp_path / "report"), "--workers=1"])
    assert result.exit_code == 0, result.output
    assert "1 set of copies across the split. A model is scored" in result.output
    counts = json.loads((tmp_path / "report/audit.json").read_text())
    faults = ("unreadable_pages", "blank_pages", "copies_with_different_labels", "copies_across_the_split")
    assert [counts[name] for name in faults] == [1, 1, 1, 1]
    clusters = defaultdict(set)
    for row in csv.DictReader((tmp_path / "report/duplicates.csv").read_text().splitlines()):
        clusters[row["cluster"], row["kind"]].add(root / row["path"])
    assert {kind: paths & {first, second} for (_, kind), paths in clusters.items()} == {
        "near": {first},
        "exact": {second},
    }

    page = lxml.html.parse(tmp_path / "report/index.html").getroot()
    assert "broken.jpg" in page.text_content() and "<script>x" in page.text_content()
    assert not page.xpath("//script | //link[@href != 'data:,']")
    assert {source[:15] for source in page.xpath("//@src")} == {"data:image/jpeg"}
    with pytest.raises(PaleotypeError, match=r"broken\.jpg"):
        audit(read_collection(root), tmp_path / "stage", executor=Executor(1))


def test_a_page_of_the_users_is_not_overwritten(rendered_pages, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    result = CliRunner().invoke(main, ["audit", str(rendered_pages), "-o", str(tmp_path)])
    assert result.exit_code == 1 and (tmp_path / "index.html").read_text() == "mine"


def test_pages_of_any_shape_or_container_are_audited(rendered_pages, tmp_path):
    first, second = (Image.open(path) for path in sorted(rendered_pages.rglob("*.jpg"))[:2])
    (folder := tmp_path / "odd" / "a").mkdir(parents=True)
    first.save(folder / "book.pdf", save_all=True, append_images=[second])
    second.save(folder / "page.tif")
    for size in ((1, 1), (2, 9000), (20000, 40)):
        first.resize(size).save(folder / f"{size}.png")
    tied = audit(read_collection(folder.parent), tmp_path / "report", executor=Executor(1))
    assert {item.name for item in tied.items if item.duplicate_group} == {"a/book.pdf", "a/page.tif"}


@pytest.mark.slow
def test_what_to_fix_comes_first_and_each_tile_leads_to_it(pages, tmp_path, chromium, tab):  # noqa: F811
    first, other = sorted(pages.rglob("*.jpg"))[::29]
    for number in range(8):
        shutil.copy(first, first.with_name(f"copy-{number}.jpg"))
    shutil.copy(first, other.with_name("the-odd-one.jpg"))
    Image.new("L", (300, 400), 235).save(first.with_name("blank.png"))
    first.with_name("link.jpg").symlink_to("nowhere.jpg")
    collection = read_collection(pages, allow_missing=True)
    with pytest.raises(PaleotypeError, match="leads nowhere"):
        audit(collection, tmp_path / "report", executor=Executor(1))

    tab.goto((tmp_path / "report/index.html").as_uri())
    assert tab.locator("h2").first.inner_text() == "What to fix"
    assert tab.locator("h3").all_inner_texts() == [
        "1 missing file",
        "1 set of copies with different labels",
        "1 page found in several books",
        "1 blank page",
        "10 pages with an exact copy",
    ]
    assert "the-odd-one.jpg" in tab.locator("#copies_with_different_labels ~ .gallery").first.inner_text()
    assert "paleotype audit" not in tab.locator("main").inner_text()
    for tile in tab.locator(".figures a").all():
        tile.click()
        expect(tab.locator(":target")).to_be_in_viewport()
    with watched(chromium, PHONE) as phone:
        phone.goto(tab.url)
        assert fits_the_screen(phone)
