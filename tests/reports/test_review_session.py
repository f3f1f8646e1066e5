"""A long random session on the review page ends with the table that a simple model of it predicts.

Set PALEOTYPE_REVIEW_SESSIONS to try more seeds.
"""

import os
import random
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import pytest
from playwright.sync_api import expect

from paleotype.files import file_digest
from paleotype.spreadsheet import cell_text
from support.archives import read_rows
from support.browser import chromium, tab  # noqa: F401
from support.reviews import build, card, download, listed_pages, load, with_answers, write_scans

STEPS = 50
GUESSES = ("cursiva", "hybrida")
TYPED = {"gloss": "gloss", " CAROLINE ": "caroline", "Textualis | Cursiva": "textualis|cursiva"}


@dataclass(frozen=True)
class Scan:
    content: str
    name: str
    path: Path
    guess: str


@dataclass(frozen=True)
class Decision:
    label: str
    unit: str  # page or book
    path: Path  # where its scan was last listed


class Model:
    """A decision belongs to a scan's content."""

    def __init__(self):
        self.decisions, self.history, self.listed = {}, [], []

    def change(self, changes):
        if changes:
            self.history.append(self.decisions)
            self.decisions = {key: value for key, value in (self.decisions | changes).items() if value}

    def decide(self, scans, label, unit="page"):
        self.change({scan.content: Decision(label, unit, scan.path) for scan in scans})

    def decide_book(self, scans, label, in_view=None):
        singly = {content for content, decision in self.decisions.items() if decision.unit == "page"}
        self.decide([scan for scan in scans if scan == in_view or scan.content not in singly], label, "book")

    def clear(self, scans):
        self.change({scan.content: None for scan in scans if scan.content in self.decisions})

    def undo(self):
        if self.history:
            self.decisions = self.history.pop()

    def book_of(self, scan):
        return [other for other in self.listed if other.path.parent == scan.path.parent]

    def open(self, listed):
        self.listed, self.history = listed, []
        for scan in listed:
            if scan.content in self.decisions:
                self.decisions[scan.content] = replace(self.decisions[scan.content], path=scan.path)

    def table(self):
        return {
            content: decision
            for content, decision in self.decisions.items()
            if decision.path.exists() and file_digest(decision.path) == content
        }


class Session:
    """Each `do_` method does one thing in the browser, and the same to the model."""

    def __init__(self, tab, folder, seed):  # noqa: F811
        self.tab, self.folder, self.random, self.model = tab, folder, random.Random(seed), Model()
        self.scans = write_scans(folder / "scans", *(f"{book}/{n}.png" for book in "ab" for n in range(3)))
        self.numbers, self.tables = count(10), []
        self.rebuild(self.scans)

    def click(self, target):
        self.random.choice([target.click, target.dblclick])()

    def rebuild(self, source):
        def answer(number, page):
            guess, rival = GUESSES[:: 1 if int(page["checksum"], 16) % 3 else -1]
            return {"label": guess, "chances": [[guess, 0.6], [rival, 0.4]]}

        page = with_answers(build(source, self.folder / "review"), answer)
        self.tab.goto(page.as_uri())
        self.model.open(
            [
                Scan(file_digest(Path(each["path"])), each["name"], Path(each["path"]), each["label"])
                for each in listed_pages(page)
            ]
        )

    def scan_named(self, selector):
        name = self.tab.locator(selector).text_content()
        return next(scan for scan in self.model.listed if scan.name == name)

    def confirm_if_undecided(self, scan):
        if scan.content not in self.model.decisions:
            self.model.decide([scan], scan.guess)

    def do_card_buttons(self):
        scan = self.random.choice(self.model.listed)
        name = "Clear" if scan.content in self.model.decisions else "Confirm"
        self.click(card(self.tab, scan.name).get_by_role("button", name=name, exact=True))
        self.model.clear([scan]) if name == "Clear" else self.confirm_if_undecided(scan)

    def do_keys_in_the_list(self):
        self.tab.locator(".current .open").focus()
        self.tab.locator(".current").scroll_into_view_if_needed()
        for key in self.random.choices(["c", "c", "x", "z", "ArrowRight", "ArrowLeft", "ArrowDown"], k=4):
            scan = self.scan_named(".current .name")
            self.tab.keyboard.press(key)
            if key == "c":
                self.confirm_if_undecided(scan)
            elif key == "x":
                self.model.clear([scan])
            elif key == "z":
                self.model.undo()

    def do_viewer(self):
        scan = self.random.choice(self.model.listed)
        self.click(card(self.tab, scan.name).locator(".open"))
        for _ in range(self.random.randint(1, 3)):
            self.decide_in_viewer(self.scan_named("#viewed-name"))
        leave = ["document.getElementById('close').click()", "history.back()", None]
        script = self.random.choice(leave)
        self.tab.evaluate(script) if script else self.tab.keyboard.press("Escape")
        self.tab.wait_for_function("() => !viewer.open && !history.state")

    def decide_in_viewer(self, scan):
        whole = self.random.random() < 0.3
        self.tab.set_checked("#whole-book", whole)
        scans = self.model.book_of(scan) if whole else [scan]
        how = self.random.choice(["confirm", "rival", "type", "clear"])
        by_key = self.random.random() < 0.5
        if how == "clear":
            self.tab.keyboard.press("x") if by_key else self.click(self.tab.locator("#clear"))
            return self.model.clear(scans)
        if how == "confirm":
            self.tab.keyboard.press("c") if by_key else self.click(self.tab.locator("#confirm"))
            label, scans = scan.guess, [other for other in scans if other.guess == scan.guess]
        elif how == "rival":
            self.tab.keyboard.press("2") if by_key else self.click(self.tab.locator("#chances button").nth(1))
            label = GUESSES[1 - GUESSES.index(scan.guess)]
        else:
            text, label = self.random.choice(list(TYPED.items()))
            self.tab.fill("#typed", text)
            self.tab.keyboard.press("Enter")
        return self.model.decide_book(scans, label, scan) if whole else self.model.decide(scans, label)

    def do_book_buttons(self):
        scan = self.random.choice(self.model.listed)
        self.tab.select_option("#grouping", "book")
        form = self.tab.locator("section", has=card(self.tab, scan.name)).locator("form")
        book, how = self.model.book_of(scan), self.random.randrange(3)
        if how == 0:
            label = form.locator("button bdi").text_content()
            self.click(form.locator("button").first)
            self.model.decide_book([other for other in book if other.guess == label], label)
        elif how == 1:
            text, label = self.random.choice(list(TYPED.items()))
            form.locator("input").fill(text)
            self.click(form.locator("button").nth(1))
            self.model.decide_book(book, label)
        else:
            self.click(form.locator("button").last)
            self.model.clear(book)

    def do_undo(self):
        if self.model.history:
            self.click(self.tab.locator("#undo"))
            self.model.undo()

    def do_reload(self):
        self.tab.reload()
        self.model.open(self.model.listed)

    def do_rebuild(self):
        book = self.random.choice(sorted(self.scans.iterdir()))
        how = self.random.choice(["rename", "one book", "save again", "as it is"])
        if how == "rename":
            book.rename(self.scans / f"book-{next(self.numbers)}")
        elif how == "save again":
            path = book / f"{self.random.randrange(3)}.png"
            decision = self.model.decisions.pop(file_digest(path), None)
            write_scans(book, path.name, first_seed=next(self.numbers))
        self.rebuild(book if how == "one book" else self.scans)
        if how == "save again" and decision:
            keep = self.random.random() < 0.5
            self.click(self.tab.locator("#changed").get_by_role("button", name="Keep" if keep else "Discard"))
            if keep:
                self.model.decisions[file_digest(path)] = decision
            self.do_reload()

    def do_download(self):
        expected = self.model.table()
        if not expected:
            return expect(self.tab.locator("#download")).to_be_disabled()
        table = download(self.tab, self.folder / f"table-{next(self.numbers)}")
        rows = [[cell_text(cell) for cell in row.values()] for row in read_rows(table)]
        found = [Decision(label, unit, Path(path)) for path, _, _, label, unit, _ in rows]
        assert sorted(found, key=str) == sorted(expected.values(), key=str)
        return self.tables.append((table, expected))

    def do_load(self):
        if not self.tables:
            return
        table, decisions = self.random.choice(self.tables)
        said = load(self.tab, table)
        scans = [scan for scan in self.model.listed if scan.content in decisions]
        self.model.change({scan.content: replace(decisions[scan.content], path=scan.path) for scan in scans})
        if "waiting" in said:  # rows about scans that were saved again since
            self.click(self.tab.locator("#changed").get_by_role("button", name="Discard"))
            self.do_reload()


@pytest.mark.parametrize("seed", range(int(os.environ.get("PALEOTYPE_REVIEW_SESSIONS", 2))))
def test_a_random_session_ends_with_the_predicted_table(tab, tmp_path, seed):  # noqa: F811
    session = Session(tab, tmp_path, seed)
    actions = [name for name in dir(session) if name.startswith("do_")] + ["do_viewer", "do_rebuild"]
    for name in session.random.choices(actions, k=STEPS):
        print(name)  # shown if the test fails
        getattr(session, name)()
        decided = sum(scan.content in session.model.decisions for scan in session.model.listed)
        assert tab.locator("#progress").text_content().startswith(f"{decided} of")
    session.do_download()
    assert session.tables
