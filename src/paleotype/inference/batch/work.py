"""What the workers do: count each file's pages, then answer for each page."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from paleotype.errors import UnreadableImageError
from paleotype.imaging.decoding import count_pages
from paleotype.inference.batch.rows import Row, RowFormat, row_fields
from paleotype.inference.batch.sources import Source, Unfinished
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor

CRASHED = "the decoder crashed on this file, or memory ran out"


@dataclass(frozen=True, slots=True)
class FileTask:
    source: Source
    done: set[int]
    pages: int
    failure: str | None = None

    def run(self, model: Model, rows: RowFormat) -> "FileTask":
        try:
            return replace(self, pages=count_pages(self.source.path))
        except UnreadableImageError as error:
            return replace(self, failure=str(error))

    def crashed(self, model: Model, rows: RowFormat) -> "FileTask":
        return replace(self, failure=CRASHED)

    def page_tasks(self) -> Iterator["PageTask"]:
        missing = (page for page in range(1, self.pages + 1) if page not in self.done)
        return (PageTask(self.source, page, self.pages, self.failure) for page in missing)


@dataclass(frozen=True, slots=True)
class PageTask:
    source: Source
    page: int
    pages: int
    failure: str | None

    def run(self, model: Model, rows: RowFormat) -> Row | None:
        """None for a file that was removed since the run began."""
        if self.failure:
            return self._unreadable(self.failure, model, rows)
        prediction = model.classify_page(self.source.path, self.page)
        if prediction.status == "unreadable":
            return self._unreadable(prediction.message, model, rows)
        return self._row(prediction, model, rows)

    def crashed(self, model: Model, rows: RowFormat) -> Row | None:
        return self._unreadable(CRASHED, model, rows)

    def _unreadable(self, cause: str, model: Model, rows: RowFormat) -> Row | None:
        if self.source.was_removed():
            return None
        return self._row(Prediction("unreadable", message=cause), model, rows)

    def _row(self, prediction: Prediction, model: Model, rows: RowFormat) -> Row:
        placed = replace(prediction, path=self.source.name, page=self.page)
        fields = row_fields(placed, self.pages, model.identity, self.source.stamp)
        return Row.of(fields, rows.line(fields))


def classify_files(
    files: Iterable[Unfinished], model: Model, rows: RowFormat, executor: Executor
) -> Generator[Row, None, None]:
    """The missing rows of each file, in order. The pages of one long book are spread over all workers."""
    tasks = (FileTask(file.source, file.done, file.pages) for file in files)
    if not (first := list(islice(tasks, 1))):
        return

    def on_crash(task: FileTask | PageTask) -> Any:
        return task.crashed(model, rows)

    with executor.start(partial(_run, model, rows)) as workers:
        counted = workers.map(chain(first, tasks), on_crash)
        pages = chain.from_iterable(file.page_tasks() for file in counted)
        yield from filter(None, workers.map(pages, on_crash))


def _run(model: Model, rows: RowFormat, task: FileTask | PageTask) -> Any:
    return task.run(model, rows)
