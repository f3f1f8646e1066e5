"""What the workers do: count each file's pages, then answer for each page."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby, islice, tee
from typing import TYPE_CHECKING, Any

from paleotype.errors import UnreadableImageError
from paleotype.inference.batch.previews import Preview, classify_with_preview
from paleotype.inference.batch.rows import OutputRow, RowFormat, row_fields
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import count_pages, read_scan
from paleotype.io.locations import is_url
from paleotype.io.pages import BytesPage, PageRef, UnreadablePage
from paleotype.io.scan import Scan
from paleotype.io.signatures import LONGEST, format_of
from paleotype.parallel import Executor, Workers
from paleotype.parallel.pool import InSteps

if TYPE_CHECKING:
    from paleotype.io.remote.downloader import Downloader


@dataclass(frozen=True, slots=True)
class Unfinished:
    """A file with pages to classify."""

    source: PageRef
    done: set[int]  # the pages to leave out
    pages: int  # as far as is known before the file is opened
    location: str | None = None  # by default, the source's identity
    stamp: str | None = None  # by default, the source's fingerprint


@dataclass(frozen=True, slots=True)
class PageResult:
    """A page's row, and its preview if there is to be a report."""

    source: PageRef
    row: OutputRow
    preview: Preview | None


@dataclass(frozen=True)
class PageClassifier:
    """What every worker holds."""

    model: Model
    rows: RowFormat
    previews: bool = False

    def steps(self, task: "FileTask | PageTask") -> Iterator[Any]:
        """Do a task, for `InSteps`."""
        return task.steps(self)

    def failed(self, task: "FileTask | PageTask", cause: str) -> Any:
        """Answer for a task that stalled, or killed its worker."""
        return task.failed(cause, self)


@dataclass(frozen=True, slots=True)
class FileTask:
    """Count a file's pages."""

    file: Unfinished
    content: PageRef  # what to read: the source itself, or its download
    pages: int
    failure: str | None = None
    digest: str = ""  # of the content, for previews

    def steps(self, job: PageClassifier) -> Iterator["FileTask | None"]:
        """Do the task, for `InSteps`."""
        counted = self._counted(job)
        yield None
        yield counted

    def _counted(self, job: PageClassifier) -> "FileTask":
        try:
            pages = count_pages(self.content)
            return replace(self, pages=pages, digest=self.content.digest() if job.previews else "")
        except (UnreadableImageError, OSError) as error:
            return replace(self, failure=str(error))

    def failed(self, cause: str, job: PageClassifier) -> "FileTask":
        """Give the result for a file that cannot be opened."""
        return replace(self, failure=cause)

    def page_tasks(self) -> Iterator["PageTask"]:
        """Yield a task for each page that is still to do."""
        counted = replace(self, file=replace(self.file, done=set()))  # which would travel with each page
        return (PageTask(counted, page) for page in range(1, self.pages + 1) if page not in self.file.done)


@dataclass(frozen=True, slots=True)
class PageTask:
    """Decode a page, classify it and write its row. That is None for a file removed since the run began."""

    counted: FileTask
    page: int

    def steps(self, job: PageClassifier) -> Iterator[PageResult | None]:
        """Do the task, for `InSteps`."""
        scan = self.counted.failure or self._decoded(job)
        yield None
        found = scan if isinstance(scan, str) else self._classified(scan, job)
        yield None
        yield self.failed(found, job) if isinstance(found, str) else self._answer(*found, job)

    def _decoded(self, job: PageClassifier) -> Scan | str:
        """Give the scan, or say why it cannot be had."""
        try:
            return read_scan(self.counted.content.at_page(self.page), job.model.long_side)
        except UnreadableImageError as error:
            return str(error)

    def _classified(self, scan: Scan, job: PageClassifier) -> tuple[Prediction, Preview | None] | str:
        try:
            if job.previews:
                return classify_with_preview(job.model, scan, self.counted.digest)
            return job.model.classify_scan(scan), None
        except UnreadableImageError as error:
            return str(error)

    def failed(self, cause: str, job: PageClassifier) -> PageResult | None:
        """Give the result for a page that cannot be read."""
        file = self.counted.file
        if file.stamp and file.source.was_removed():  # a link to nothing has no stamp, and gets a row
            return None
        prediction = Prediction("unreadable", message=cause)
        preview = Preview.without_pictures(prediction, self.counted.digest) if job.previews else None
        return self._answer(prediction, preview, job)

    def _answer(self, prediction: Prediction, preview: Preview | None, job: PageClassifier) -> PageResult:
        file, source = self.counted.file, self.counted.file.source
        fields = row_fields(
            replace(prediction, path=source.name, page=self.page),
            self.counted.pages,
            job.model.identity,
            source.fingerprint if file.stamp is None else file.stamp,
            book=source.book,
            canvas=source.canvas,
            canvas_label=source.canvas_label,
            location=file.location or source.identity,
        )
        return PageResult(source, job.rows.row(fields), preview)


class Crew(ExitStack):
    """A run's workers and its downloader, each started when it is first needed."""

    def __init__(self, job: PageClassifier, executor: Executor) -> None:
        super().__init__()
        self._job, self._executor = job, executor

    def classify(self, files: Iterable[Unfinished]) -> Iterator[PageResult]:
        """Yield the missing pages of each file, in order. A long book is spread over all workers."""
        pages = chain.from_iterable(file.page_tasks() for file in self.count(files))
        if first := list(islice(pages, 1)):
            yield from filter(None, self._workers.map(chain(first, pages), on_failure=self._job.failed))

    def count(self, files: Iterable[Unfinished]) -> Iterator[FileTask]:
        """Count the pages of each file, in order. Remote ones are downloaded a few ahead."""
        for is_remote, group in groupby(files, _is_remote):
            if is_remote:
                files, ahead = tee(group)
                downloads = self._downloader.map(file.source for file in ahead)  # type: ignore[misc]
                yield from map(self._count_download, downloads, files)
            else:
                tasks = (FileTask(file, file.source, file.pages) for file in group)
                yield from self._workers.map(tasks, on_failure=self._job.failed)

    def _count_download(self, content: PageRef, file: Unfinished) -> FileTask:
        """One at a time, as a queue of downloads would fill the memory. Most need no worker for it."""
        task = FileTask(file, content, file.pages)
        if isinstance(content, UnreadablePage):
            return replace(task, failure=content.cause)
        if isinstance(content, BytesPage):
            found = format_of(content.content[:LONGEST])
            if file.source.canvas or not (found and found.reader == "tiff"):
                return replace(task, digest=content.digest())
        return next(iter(self._workers.map([task], on_failure=self._job.failed)))

    @cached_property
    def _workers(self) -> Workers:
        return self.enter_context(self._executor.start(InSteps(self._job.steps)))

    @cached_property
    def _downloader(self) -> "Downloader":
        from paleotype.io.remote.downloader import Downloader

        return self.enter_context(closing(Downloader()))


def _is_remote(file: Unfinished) -> bool:
    return is_url(file.source.identity) and not isinstance(file.source, UnreadablePage)
