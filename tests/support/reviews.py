"""Review pages, built and used."""

import json
import re
from functools import cache

from PIL import Image

import paleotype
from paleotype.data.reading import read_collection
from paleotype.inference.batch.run import Archive, classify_archive
from paleotype.reports.review import ReviewFolder
from support import scans
from support.archives import InProcess

REPORT = r'(?<=id="report" type="application/json">)(.*?)(?=</script>)'


@cache
def latin():
    return paleotype.load("latin")


def build(source, report, output=None, model=None, examples=None):
    model = model or latin()
    review = report and ReviewFolder(report, model, examples)
    classify_archive(Archive([source], output or (lambda line: None), review=review), model, InProcess())
    return report and (report / "index.html").absolute()


def write_scans(folder, *names, first_seed=0):
    """Small pages, each unlike the others."""
    for seed, name in enumerate(names, first_seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scans.page(seed, 240, 240)).save(folder / name)
    return folder


def with_answers(page, change):
    """Copy a built page with other answers for its scans, such as the test's model does not give."""
    before, data, after = re.split(REPORT, page.read_text())
    report = json.loads(data)
    for number, listed in enumerate(report["pages"]):
        listed.update(change(number, listed))
    (copy := page.with_name("changed.html")).write_text(before + json.dumps(report) + after)
    return copy


def report_of(page):
    return json.loads(re.search(REPORT, page.read_text())[1])


def listed_pages(page):
    return report_of(page)["pages"]


def card(tab, name):
    return tab.locator(".card", has=tab.get_by_text(name, exact=True))


def give_label(tab, name, label, whole_book=False):
    tab.fill("#search", name.partition(", page")[0])
    card(tab, name).locator(".open").click()
    tab.set_checked("#whole-book", whole_book)
    tab.fill("#typed", label)
    tab.keyboard.press("Enter")
    tab.keyboard.press("Escape")
    tab.fill("#search", "")


def download(tab, folder):
    with tab.expect_download() as started:
        tab.click("#download")
    started.value.save_as(table := folder / "Downloads" / started.value.suggested_filename)
    return table


def load(tab, table):
    """Returns what the page says of it."""
    tab.evaluate("said.replaceChildren()")
    tab.set_input_files("#table", table)
    return tab.locator("#said:not(:empty)").inner_text()


def downloaded_labels(tab, folder):
    """By path below the folder, as training reads them."""
    return {name: label for (name, _), label in labels_in(download(tab, folder), folder).items()}


def labels_in(table, root):
    return {
        (item.ref.path.relative_to(root).as_posix(), item.page): item.label
        for item in read_collection(table).items
    }
