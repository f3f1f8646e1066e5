"""The review page's folder: a preview of each page, kept from run to run, and the page that shows them."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from paleotype.data.collection import Collection, Item
from paleotype.data.paths import folded
from paleotype.errors import UnreadableImageError
from paleotype.files import value_digest, write_atomically, written_name
from paleotype.inference.batch import previews
from paleotype.inference.batch.books import book_below
from paleotype.inference.batch.rows import OutputRow
from paleotype.inference.batch.work import PageResult, Unfinished
from paleotype.inference.predictor import Model
from paleotype.io.decoding import read_scan
from paleotype.io.locations import is_url, name_below
from paleotype.io.pages import PageRef
from paleotype.io.report_mark import PAGE
from paleotype.reports.folders import Destination
from paleotype.reports.pages import joined_script, render_page

PREVIEWS = "previews"
IDENTITY, LISTED = "report.txt", "listed.json"
# The pictures are JPEGs under the extension of thumbnails, so that no later run takes them for scans.
PREVIEW_FILE = re.compile(r"([0-9a-f]{16})\.((page|scan|excerpt|inputs)\.thm|json)")
SCRIPTS = "labels matching decisions table notices answers listing reader examples viewer main"
EXAMPLES_A_CLASS = 2

Answers = Iterable[tuple[PageRef, list[OutputRow]]]


class ReviewFolder:
    """Collects previews while pages are classified, and then writes the review page.

    `examples` are labelled pages, of which a few of each class are shown beside the page under review.
    """

    def __init__(self, folder: Path, model: Model, examples: Collection | None = None) -> None:
        self._destination = Destination(folder, ["review"])
        self._folder, self._model = self._destination.check(PREVIEWS), model
        self._previews = folder / PREVIEWS
        self._examples = examples

    def begin(self) -> None:
        """Mark the folder as a report's, so that an interrupted run can go on in it."""
        if not (self._folder / PAGE).exists():
            self._destination.write_page(render_page("review/unfinished.html"), PREVIEWS)
        # The browser keeps decisions under this name: the same if the folder is moved, or made anew.
        if not (self._previews / IDENTITY).exists():
            write_atomically(self._previews / IDENTITY, value_digest(str(self._folder.resolve()))[:16])

    def keep(self, answer: PageResult) -> None:
        """Store the preview of a page that has just been classified."""
        stem = self._stem(answer.source, answer.row)
        assert answer.preview is not None
        for name, content in answer.preview.pictures.items():
            write_atomically(self._folder / f"{stem}.{name}.thm", content)
        # The facts come last, so a preview that has them is whole.
        write_atomically(self._folder / f"{stem}.json", json.dumps(answer.preview.facts))

    def lacking(self, answers: Answers) -> Iterator[Unfinished]:
        """Yield the files that have rows but no previews, as a run without this report leaves them."""
        for ref, rows in answers:
            done = {row.page for row in rows if self._facts(ref, row).get("status") == row.status}
            if len(done) < len(rows):
                yield Unfinished(ref, done, rows[0].pages)

    def write(self, answers: Answers, root: Path, book_depth: int | None) -> None:
        """Write the page, and remove the previews that it no longer shows."""
        listed = list(self._pages(answers, root, book_depth))
        pages, examples, model = [page for _, page in listed], self._pictured_examples(), self._model
        report = {
            "identity": (self._previews / IDENTITY).read_text("utf-8"),
            "classes": model.classes,
            "parents": {name: node.parent for name, node in model.taxonomy.nodes.items() if node.parent},
            "examples": examples,
            "gone": self._gone(
                {page["id"]: ref.identity for ref, page in listed if not is_url(ref.identity)}
            ),
            "pages": pages,
        }
        page = render_page(
            "review/review.html",
            name=written_name(root.name or (pages[0]["book"] if pages else root)),
            model=model.identity,
            report=report,
            **joined_script(*(f"review/{name}" for name in SCRIPTS.split())),
        )
        self._destination.write_page(page, PREVIEWS)
        self._remove_previews_but({Path(each["preview"]).name for each in (*pages, *examples)})

    def _pages(
        self, answers: Answers, root: Path, book_depth: int | None
    ) -> Iterator[tuple[PageRef, dict[str, Any]]]:
        spellings: dict[str, str] = {}  # training refuses two books that differ only in case or spacing
        for ref, rows in answers:
            book = book_below(ref, rows[0].pages, root, book_depth)
            for row in rows:
                if not (facts := self._facts(ref, row)):
                    continue
                digest = facts.pop("digest")
                where = {
                    "id": value_digest([ref.identity, row.page, digest])[:12],  # decisions are stored by it
                    "checksum": digest[:12],
                    "path": written_name(ref.identity),
                    "name": str(name_below(ref, root)),
                    "folio": ref.canvas_label,
                    "isFile": os.path.isfile(ref.identity),  # noqa: PTH113 - Path raises for a long address
                    "page": row.page,
                    "pages": row.pages,
                    "book": spellings.setdefault(folded(book), book),
                    "preview": self._stem(ref, row),
                }
                yield ref, where | facts

    def _gone(self, files: dict[str, str]) -> list[str]:
        """Note these pages' files, and return the ids of earlier pages whose files no longer exist.

        A browser cannot look, and a table that named such a file would not train.
        """
        earlier = _read_json(self._previews / LISTED)
        write_atomically(self._previews / LISTED, json.dumps(earlier | files))
        return [page for page, path in earlier.items() if page not in files and not _is_there(Path(path))]

    def _pictured_examples(self) -> list[dict[str, str]]:
        """Picture a few pages of each class of the examples, each from another book."""
        books: dict[str, dict[str, Item]] = defaultdict(dict)
        for item in self._examples.items if self._examples else ():
            if not item.is_mixed:
                books[item.label].setdefault(item.group, item)
        return [
            example
            for items in books.values()
            for example in islice(filter(None, map(self._pictured, items.values())), EXAMPLES_A_CLASS)
        ]

    def _pictured(self, item: Item) -> dict[str, str] | None:
        stem = self._stem_of(item.key)
        picture = self._folder / f"{stem}.excerpt.thm"
        if not picture.exists():
            with suppress(UnreadableImageError):
                if excerpt := previews.excerpt_of(self._model, read_scan(item.ref, self._model.long_side)):
                    write_atomically(picture, excerpt)
        name = item.book or Path(item.name).name
        return {"label": item.label, "name": name, "preview": stem} if picture.exists() else None

    def _stem(self, ref: PageRef, row: OutputRow) -> str:
        return self._stem_of(ref.identity, row.file_stamp, row.page)

    def _stem_of(self, *page: object) -> str:
        key = value_digest([*page, self._model.identity, previews.VERSION])
        return f"{PREVIEWS}/{key[:2]}/{key[:16]}"

    def _facts(self, ref: PageRef, row: OutputRow) -> dict[str, Any]:
        return _read_json(self._folder / f"{self._stem(ref, row)}.json")

    def _remove_previews_but(self, keys: set[str]) -> None:
        for path in self._previews.glob("??/*"):
            if (ours := PREVIEW_FILE.fullmatch(path.name)) and ours[1] not in keys:
                path.unlink()


def _is_there(path: Path) -> bool:
    """Tell whether the file exists, or the ZIP that it lies in."""
    return any(map(os.path.isfile, (path, *path.parents)))


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # a power cut can leave an empty file
        return {}
