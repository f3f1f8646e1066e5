"""Review pages, built and used."""

import json
import re

import paleotype
from paleotype.data.reading import read_collection
from paleotype.inference.batch.run import Archive, classify_archive
from paleotype.reports.review import ReviewFolder


class InProcess:
    """Stands for the pool of workers, which takes longer to start than these runs take."""

    def start(self, function):
        self.function = function
        return self

    def map(self, items, on_crash):
        return map(self.function, items)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass


def build(source, report, output=None):
    model = paleotype.load()
    archive = Archive([source], output or (lambda line: None), review=report and ReviewFolder(report, model))
    classify_archive(archive, model, InProcess())
    return report and (report / "index.html").absolute()


def listed_pages(page):
    return json.loads(re.search(r'id="report"[^>]*>(.*?)</script>', page.read_text())[1])["pages"]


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


def labels_in(table, root):
    return {
        (item.ref.path.relative_to(root).as_posix(), item.page): item.label
        for item in read_collection(table).items
    }
