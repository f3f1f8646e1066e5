"""The review page's folder: a preview of each page, kept from run to run, and the page that shows them."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from paleotype.data.paths import folded
from paleotype.files import value_digest, write_atomically, written_name
from paleotype.inference.batch.books import book_of
from paleotype.inference.batch.rows import OutputRow
from paleotype.inference.batch.sources import Source, Unfinished, normalised
from paleotype.inference.batch.work import PageResult
from paleotype.inference.predictor import Model
from paleotype.io.report_mark import PAGE
from paleotype.reports.folders import Destination
from paleotype.reports.pages import joined_script, render_page

PREVIEWS = "previews"
IDENTITY = "report.txt"
# These are JPEGs, under the extension of thumbnails, so that no later run takes them for scans.
PAGE_PICTURE, INPUTS_PICTURE, FACTS = ".page.thm", ".inputs.thm", ".json"
PREVIEW_FILE = re.compile(r"([0-9a-f]{16})\.(page\.thm|inputs\.thm|json)")
SCRIPTS = ("review/decisions", "review/table", "review/listing", "review/viewer", "review/main")

Answers = Iterable[tuple[Source, list[OutputRow]]]


class ReviewFolder:
    def __init__(self, folder: Path, model: Model) -> None:
        self._destination = Destination(folder, ["review"])
        self._folder, self._model = self._destination.check(PREVIEWS), model
        self._previews = folder / PREVIEWS

    def begin(self) -> None:
        """Mark the folder as a report's, so that an interrupted run can go on in it."""
        if not (self._folder / PAGE).exists():
            self._destination.write_page(render_page("review/unfinished.html"), PREVIEWS)
        # The browser keeps decisions under this name: the same if the folder is moved, or made anew.
        if not (self._previews / IDENTITY).exists():
            write_atomically(self._previews / IDENTITY, value_digest(str(self._folder.resolve()))[:16])

    def keep(self, answer: PageResult) -> None:
        stem, preview = self._stem(answer.source, answer.row.page), answer.preview
        assert preview is not None
        # The facts come last, so a preview that has them is whole.
        facts = json.dumps(preview.facts).encode()
        for ending, content in {
            PAGE_PICTURE: preview.page,
            INPUTS_PICTURE: preview.inputs,
            FACTS: facts,
        }.items():
            if content:
                write_atomically(self._previews / f"{stem}{ending}", content)

    def lacking(self, answers: Answers) -> Iterator[Unfinished]:
        """The files with rows that a run without this report wrote."""
        for source, rows in answers:
            done = {row.page for row in rows if self._facts(source, row.page).get("status") == row.status}
            if len(done) < len(rows):
                yield Unfinished(source, done, rows[0].pages)

    def write(self, answers: Answers, root: Path, book_depth: int | None) -> None:
        pages = list(self._pages(answers, root, book_depth))
        report = {
            "identity": (self._previews / IDENTITY).read_text("utf-8"),
            "classes": self._model.classes,
            "pages": pages,
        }
        page = render_page(
            "review/review.html",
            name=written_name(root.name or root),
            model=self._model.identity,
            report=report,
            **joined_script(*SCRIPTS),
        )
        self._destination.write_page(page, PREVIEWS)
        self._remove_previews_but({Path(page["preview"]).name for page in pages})

    def _pages(self, answers: Answers, root: Path, book_depth: int | None) -> Iterator[dict[str, Any]]:
        spellings: dict[str, str] = {}  # training refuses two books that differ only in case or spacing
        for source, rows in answers:
            path = normalised(source.location)
            # Named from the root, so that a book has one name whatever folder the command ran in.
            from_root = Source(source.location, written_name(path.relative_to(root.parent)), source.stamp)
            book = book_of(from_root, rows[0].pages, root, book_depth).as_posix()
            for row in rows:
                if facts := self._facts(source, row.page):
                    yield {
                        # A decision is about these pixels: it does not pass to another scan of that name.
                        "id": value_digest([str(path), row.page, facts.pop("digest")])[:12],
                        "path": written_name(path),
                        "name": written_name(path.relative_to(root).as_posix()),
                        "page": row.page,
                        "pages": row.pages,
                        "book": spellings.setdefault(folded(book), book),
                        "preview": f"{PREVIEWS}/{self._stem(source, row.page)}",
                        **facts,
                    }

    def _stem(self, source: Source, page: int) -> str:
        key = value_digest([str(normalised(source.location)), source.stamp, page, self._model.identity])
        return f"{key[:2]}/{key[:16]}"

    def _facts(self, source: Source, page: int) -> dict[str, Any]:
        try:
            return json.loads((self._previews / f"{self._stem(source, page)}{FACTS}").read_bytes())
        except (FileNotFoundError, ValueError):  # a power cut can leave an empty file
            return {}

    def _remove_previews_but(self, keys: set[str]) -> None:
        for path in self._previews.glob("??/*"):
            if (ours := PREVIEW_FILE.fullmatch(path.name)) and ours[1] not in keys:
                path.unlink()
