"""What the workers do: count each file's pages, then answer for each page."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from paleotype.errors import UnreadableImageError
from paleotype.files import file_digest
from paleotype.inference.batch.previews import Preview, classify_with_preview
from paleotype.inference.batch.rows import OutputRow, RowFormat, row_fields
from paleotype.inference.batch.sources import Source, Unfinished
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import count_pages, read_scan
from paleotype.io.pages import file_page
from paleotype.io.scan import Scan
from paleotype.parallel import Executor
from paleotype.parallel.pool import InSteps

CRASHED = "the decoder crashed on this file, or memory ran out"


@dataclass(frozen=True)
class PageClassifier:
    """What every worker holds."""

    model: Model
    rows: RowFormat
    previews: bool = False

    def steps(self, task: "FileTask | PageTask") -> Iterator[Any]:
        return task.steps(self)

    def crashed(self, task: "FileTask | PageTask") -> Any:
        return task.crashed(self)


@dataclass(frozen=True, slots=True)
class PageResult:
    source: Source
    row: OutputRow
    preview: Preview | None


@dataclass(frozen=True, slots=True)
class FileTask:
    source: Source
    done: set[int]
    pages: int
    failure: str | None = None
    digest: str = ""  # of the content, for previews

    def steps(self, job: PageClassifier) -> Iterator["FileTask | None"]:
        counted = self._counted(job)
        yield None
        yield counted

    def _counted(self, job: PageClassifier) -> "FileTask":
        try:
            pages = count_pages(file_page(self.source.path))
            return replace(self, pages=pages, digest=file_digest(self.source.path) if job.previews else "")
        except (UnreadableImageError, OSError) as error:
            return replace(self, failure=str(error))

    def crashed(self, job: PageClassifier) -> "FileTask":
        return replace(self, failure=CRASHED)

    def page_tasks(self) -> Iterator["PageTask"]:
        missing = (page for page in range(1, self.pages + 1) if page not in self.done)
        return (PageTask(self.source, page, self.pages, self.failure, self.digest) for page in missing)


@dataclass(frozen=True, slots=True)
class PageTask:
    source: Source
    page: int
    pages: int
    failure: str | None
    digest: str

    def steps(self, job: PageClassifier) -> Iterator[PageResult | None]:
        """Decode, classify and write the row. That is None for a file removed since the run began."""
        scan = self.failure or self._decoded(job)
        yield None
        found = scan if isinstance(scan, str) else self._classified(scan, job)
        yield None
        yield self._unreadable(found, job) if isinstance(found, str) else self._answer(*found, job)

    def _decoded(self, job: PageClassifier) -> Scan | str:
        """Or why it cannot be."""
        try:
            return read_scan(file_page(self.source.path, self.page), job.model.long_side)
        except UnreadableImageError as error:
            return str(error)

    def _classified(self, scan: Scan, job: PageClassifier) -> tuple[Prediction, Preview | None] | str:
        try:
            if job.previews:
                return classify_with_preview(job.model, scan, self.digest)
            return job.model.classify_scan(scan), None
        except UnreadableImageError as error:
            return str(error)

    def crashed(self, job: PageClassifier) -> PageResult | None:
        return self._unreadable(CRASHED, job)

    def _unreadable(self, cause: str, job: PageClassifier) -> PageResult | None:
        if self.source.was_removed():
            return None
        prediction = Prediction("unreadable", message=cause)
        preview = Preview.without_pictures(prediction, self.digest) if job.previews else None
        return self._answer(prediction, preview, job)

    def _answer(self, prediction: Prediction, preview: Preview | None, job: PageClassifier) -> PageResult:
        placed = replace(prediction, path=self.source.name, page=self.page)
        fields = row_fields(placed, self.pages, job.model.identity, self.source.stamp)
        return PageResult(self.source, OutputRow.of(fields, job.rows.line(fields)), preview)


def classify_files(
    files: Iterable[Unfinished], job: PageClassifier, executor: Executor
) -> Generator[PageResult, None, None]:
    """The missing pages of each file, in order. The pages of one long book are spread over all workers."""
    tasks = (FileTask(file.source, file.done, file.pages) for file in files)
    if not (first := list(islice(tasks, 1))):
        return
    with executor.start(InSteps(job.steps)) as workers:
        counted = workers.map(chain(first, tasks), job.crashed)
        pages = chain.from_iterable(file.page_tasks() for file in counted)
        yield from filter(None, workers.map(pages, job.crashed))
