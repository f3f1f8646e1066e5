"""Time the demo and the review page in Chromium.

python benchmarks/browser.py [--model MODEL] [--pages 20000]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from PIL import Image

import paleotype
from paleotype.demo.samples import rendered_samples
from paleotype.inference.batch.previews import Preview, classify_with_preview
from paleotype.inference.batch.rows import row_fields, row_format
from paleotype.inference.batch.work import PageResult
from paleotype.inference.prediction import Prediction
from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.reports.review import ReviewFolder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from playwright.sync_api import Page

from support import scans
from support.browser import launched, watched
from support.demos import open_image, served, timed, visit
from support.reviews import listed_pages

BOOK = 200  # pages
OPENED = 400  # the side of an image that is opened in the demo
# From a script's action to the end of the frame that shows it.
TO_NEXT_FRAME = """async (action) => {
    const started = performance.now();
    action();
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - started;
}"""
CHOOSE = "{0}.value = '{1}'; {0}.dispatchEvent(new Event('{2}'))"
ACTIONS = {
    "group by book": CHOOSE.format("grouping", "book", "input"),
    "confirm a book": "document.querySelector('#groups form button').click()",
    "group by label": CHOOSE.format("grouping", "label", "input"),
    "open a page": "document.querySelector('.card .open').click()",
    "confirm and turn": "document.getElementById('confirm').click()",
    "close": "document.getElementById('close').click()",
    "search": CHOOSE.format("search", "book-7", "input"),
    "download": "download.click()",
}


def duration(tab: Page, task: str) -> float:
    return tab.evaluate(f"performance.getEntriesByName('{task}')[0].duration")


def time_demo(tab: Page, model: str, folder: Path) -> None:
    loaded = paleotype.load(model)
    with served(loaded, folder) as address:
        visit(tab, address)
    print(f"demo: first answer {tab.evaluate('performance.now()'):.0f} ms after the page was asked for")
    times: dict[str, list[float]] = {"glyph": [], "sweep": []}
    for sample in tab.locator("#samples input").all()[1:11]:
        for task, control in (("glyph", sample), ("sweep", tab.locator("#sweep"))):
            with timed(tab, task):
                control.click()
            times[task].append(duration(tab, task))
    for glyph in rendered_samples(loaded)[:10]:
        open_image(tab, np.asarray(Image.fromarray(glyph.pixels).resize((OPENED, OPENED))))
        times.setdefault(f"image of {OPENED} px", []).append(duration(tab, "glyph"))
    for task, taken in times.items():
        print(f"  {task}: median {statistics.median(taken):.0f} ms, most {max(taken):.0f}, of {len(taken)}")


def write_review(folder: Path, count: int) -> Path:
    """Rows of made-up files, each with the pictures of one page."""
    model, random = paleotype.load(), np.random.default_rng(0)
    folder.mkdir()
    Image.fromarray(scans.page()).save(folder / "page.png")
    _, preview = classify_with_preview(
        model, read_scan(file_page(folder / "page.png", 1), model.long_side), ""
    )
    review = ReviewFolder(folder, model)
    review.begin()
    answers, rows = [], row_format("csv", model.classes)
    for number in range(count):
        name = f"/archive/book-{number // BOOK}/{number % BOOK:04}.tif"
        label, confidence = str(random.choice(model.classes)), round(random.uniform(0.3, 1), 4)
        status = "ok" if confidence > 0.6 else "uncertain"
        source = file_page(name)
        row = rows.row(row_fields(Prediction(status, label, path=name), 1, model.identity, "1"))
        facts = preview.facts | {"status": status, "label": label, "confidence": confidence}
        review.keep(PageResult(source, row, Preview(facts | {"digest": f"{number:012x}"})))
        answers.append((source, [row]))
    started = time.process_time()
    review.write(answers, Path("/archive"), None)
    page = folder / "index.html"
    size, seconds = page.stat().st_size / 1e6, time.process_time() - started
    print(f"review of {count:,} pages: {size:.1f} MB, written in {seconds:.1f} s of CPU")
    pages = listed_pages(page)
    for kind, content in preview.pictures.items():
        ending = f".{kind}.thm"
        for number, listed in enumerate(pages):
            if number % 10_000 == 0:  # a file can have only so many links
                (original := folder / f"{number}{ending}").write_bytes(content)
            (folder / f"{listed['preview']}{ending}").hardlink_to(original)
    return page


def time_review(tab: Page, page: Path, count: int) -> None:
    tab.goto(page.as_uri())
    print(f"  load: {tab.evaluate('performance.now()'):.0f} ms")
    # The worst case for storage: every page but those of one book is decided already.
    rows = (f"/archive/book-{n // BOOK}/{n % BOOK:04}.tif,textualis\n" for n in range(BOOK, count))
    (table := page.with_name("table.csv")).write_text("path,label\n" + "".join(rows))
    started = time.perf_counter()
    tab.set_input_files("#table", table)
    tab.wait_for_selector("#said:has-text('Loaded')")
    print(f"  load a table: {1000 * (time.perf_counter() - started):.0f} ms")
    tab.reload()
    print(f"  load with those decisions: {tab.evaluate('performance.now()'):.0f} ms")
    stored = tab.evaluate("Object.values(localStorage).join('').length")
    print(f"  stored: {stored:,} characters")
    for name, action in ACTIONS.items():
        print(f"  {name}: {tab.evaluate(f'({TO_NEXT_FRAME})(() => {{ {action} }})'):.0f} ms")


@click.command()
@click.option("--model", default="glyphs", help="A glyph model for the demo; an empty name leaves it out.")
@click.option("--pages", default=20_000, help="On the review page; 0 leaves it out.")
def main(model: str, pages: int) -> None:
    with tempfile.TemporaryDirectory() as folder, launched() as browser, watched(browser) as tab:
        print(f"Chromium {browser.version}")
        if model:
            time_demo(tab, model, Path(folder, "demo"))
        if pages:
            time_review(tab, write_review(Path(folder, "review"), pages), pages)


if __name__ == "__main__":
    main()
