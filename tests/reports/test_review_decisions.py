"""No decision on the review page is lost or changed in silence, whatever happens to the scans."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from paleotype.files import file_digest, value_digest
from support.browser import chromium, program, tab, watched  # noqa: F401
from support.firefox import firefox_tab
from support.reviews import build, card, download, downloaded_labels, give_label, load, write_scans

# ruff: noqa: F811

NAMES = ("a/1.png", "a/2.png", "a/3.png", "b/1.png")


@pytest.fixture
def scans(tmp_path):
    return write_scans(tmp_path / "scans", *NAMES)


@pytest.fixture
def rebuild(tab, scans, tmp_path):
    """Builds the report and opens it. It has been called once."""

    def rebuild(source=scans, report="review"):
        tab.goto(build(source, tmp_path / report).as_uri())

    rebuild()
    return rebuild


def test_decisions_follow_a_renamed_book_even_if_the_report_is_made_anew(tab, scans, rebuild, tmp_path):
    give_label(tab, "a/1.png", "uncial", whole_book=True)
    (scans / "a").rename(scans / "psalter")
    os.utime(scans / "psalter/1.png", (0, 0))
    shutil.rmtree(tmp_path / "review")
    rebuild()
    expect(tab.locator("#followed")).to_contain_text("Kept 3 decisions on scans that were moved")
    assert downloaded_labels(tab, scans) == {f"psalter/{number}.png": "uncial" for number in (1, 2, 3)}


def test_decisions_follow_their_scans_when_two_swap_names(tab, scans, rebuild):
    give_label(tab, "a/1.png", "first")
    give_label(tab, "a/2.png", "second")
    for old, new in (("1", "0"), ("2", "1"), ("0", "2")):
        (scans / f"a/{old}.png").rename(scans / f"a/{new}.png")
    rebuild()
    assert downloaded_labels(tab, scans) == {"a/2.png": "first", "a/1.png": "second"}


def test_decisions_on_another_folder_stay_in_the_table(tab, scans, rebuild):
    give_label(tab, "a/1.png", "uncial")
    rebuild(scans / "b")
    expect(tab.locator("#progress")).to_have_text("0 of 1 page decided")
    expect(tab.locator("#elsewhere")).to_contain_text("1 decision on scans that this report no longer lists")
    give_label(tab, "1.png", "insular")
    assert downloaded_labels(tab, scans) == {"a/1.png": "uncial", "b/1.png": "insular"}


def test_a_decision_on_a_changed_scan_waits_to_be_kept(tab, scans, rebuild):
    give_label(tab, "a/1.png", "uncial")
    give_label(tab, "b/1.png", "insular")
    write_scans(scans, "a/1.png", first_seed=9)
    rebuild()
    expect(card(tab, "a/1.png")).to_contain_text("Changed; was uncial")
    assert downloaded_labels(tab, scans) == {"b/1.png": "insular"}
    expect(tab.locator("#said")).to_contain_text("Left out 1 decision")
    rebuild(scans / "b")
    assert downloaded_labels(tab, scans) == {"b/1.png": "insular"}
    rebuild()
    tab.locator("#changed").get_by_role("button", name="Keep").click()
    assert downloaded_labels(tab, scans) == {"a/1.png": "uncial", "b/1.png": "insular"}
    expect(tab.locator(".notice")).to_have_count(0)


@pytest.mark.parametrize("harm", [os.remove, lambda path: path.write_bytes(b"")], ids=["deleted", "damaged"])
def test_a_lost_scan_does_not_spoil_the_table_and_gets_its_decision_back(tab, scans, rebuild, harm):
    give_label(tab, "a/1.png", "uncial")
    give_label(tab, "b/1.png", "insular")
    content = (scans / "a/1.png").read_bytes()
    harm(scans / "a/1.png")
    rebuild()
    expect(tab.locator("#gone")).to_contain_text("a/1.png: uncial")
    assert downloaded_labels(tab, scans) == {"b/1.png": "insular"}
    (scans / "a/1.png").write_bytes(content)
    rebuild()
    assert downloaded_labels(tab, scans) == {"a/1.png": "uncial", "b/1.png": "insular"}


def test_a_report_in_another_folder_offers_the_first_ones_decisions(tab, scans, rebuild):
    give_label(tab, "a/1.png", "uncial")
    rebuild(report="second")
    expect(tab.locator("#progress")).to_have_text("0 of 4 pages decided")
    tab.get_by_role("button", name="Take them").click()
    assert downloaded_labels(tab, scans) == {"a/1.png": "uncial"}


@pytest.mark.parametrize("columns", [6, 4], ids=["whole", "without-checksums"])
def test_a_table_loads_by_the_ending_of_its_paths_and_its_book_can_be_relabelled(
    chromium, tab, scans, rebuild, tmp_path, columns
):
    give_label(tab, "a/2.png", "gloss")
    give_label(tab, "a/1.png", "uncial", whole_book=True)
    table = download(tab, tmp_path)
    rows = [line.split(",")[:columns] for line in table.read_text().splitlines()]
    rows.append([f'"{scans}/c/1.png"', "1", "c", "of another book"])
    text = "\n".join(map(",".join, rows)).replace(str(scans), "D:/Scans").replace("/", "\\")
    table.write_text(text)
    with watched(chromium) as other:
        other.goto(tab.url)
        give_label(other, "a/3.png", "insular")
        assert load(other, table) == (
            "Loaded 3 decisions: 2 new, 1 changed. Found 3 under another path."
            " Skipped 1 row that no single readable scan here fits."
        )
        expect(other.locator("#loaded")).to_contain_text("a/3.png: insular → uncial")
        other.select_option("#grouping", "book")
        other.get_by_label("A label for all of scans/a").fill("caroline")
        other.keyboard.press("Enter")
        expected = {"a/1.png": "caroline", "a/2.png": "gloss", "a/3.png": "caroline"}
        assert downloaded_labels(other, scans) == expected


def test_a_row_that_fits_two_pages_is_given_to_neither(tab, rebuild, tmp_path):
    (table := tmp_path / "names.csv").write_text("path,label\n1.png,uncial\n2.png,insular\n")
    assert "Loaded 1 decision" in load(tab, table)
    expect(tab.locator("#loaded")).to_contain_text("Skipped 1.png: uncial")


def test_a_browser_that_keeps_nothing_says_so(tab, scans, rebuild):
    tab.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    tab.reload()
    give_label(tab, "a/1.png", "uncial")
    expect(tab.locator("#trouble")).to_contain_text("not keeping your decisions")
    assert downloaded_labels(tab, scans) == {"a/1.png": "uncial"}


@pytest.mark.parametrize("browser", ["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def test_the_first_releases_decisions_and_new_ones_outlive_a_restart_and_a_rename(
    browser, chromium, scans, tmp_path
):
    @contextmanager
    def started():
        if browser == "firefox":
            with firefox_tab(tmp_path / "profile") as tab:
                yield tab
        else:
            with chromium.browser_type.launch_persistent_context(
                tmp_path / "profile", executable_path=program()
            ) as context:
                yield context.new_page()

    def shown(tab):
        cards = "[...document.querySelectorAll('.card.decided')]"
        words = "['.name', '.decision'].map((part) => card.querySelector(part).textContent)"
        return dict(tab.evaluate(f"{cards}.map((card) => {words})"))

    page = build(scans, tmp_path / "review")
    key = f"paleotype review {value_digest(str(page.parent))[:16]}"
    old_id = value_digest([str(scans / "a/1.png"), 1, file_digest(scans / "a/1.png")])[:12]
    stored = [[old_id, ["Textualis|Cursiva", False]], ["0123456789ab", ["uncial", True]]]
    with started() as tab:
        tab.goto(page.as_uri())
        tab.evaluate(f"localStorage.setItem({key!r}, {json.dumps(stored)!r})")
        tab.reload()
        assert shown(tab) == {"a/1.png": "✎ textualis|cursiva"}
        assert "an unknown page: uncial" in tab.evaluate("document.getElementById('gone').textContent")
        other = "[...document.querySelectorAll('.card')].find((card) => card.textContent.includes('b/1.png'))"
        tab.evaluate(f"{other}.querySelector('footer button').click()")
    (scans / "a").rename(scans / "psalter")
    with started() as tab:
        tab.goto(build(scans, tmp_path / "review").as_uri())
        assert shown(tab) == {"psalter/1.png": "✎ textualis|cursiva", "b/1.png": "✓ Confirmed"}
