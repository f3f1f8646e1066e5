"""Classify uploads in worker processes that have one page each, so that a crash costs no other request."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from queue import SimpleQueue

from paleotype.errors import UnreadableImageError
from paleotype.inference.batch.rows import OutputRow, RowFormat, row_fields
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import count_pages
from paleotype.io.pages import BytesPage, PageRef
from paleotype.parallel import Executor, Workers


@dataclass(frozen=True, slots=True)
class Upload:
    """A page of an uploaded file."""

    ref: PageRef  # to the server's own copy, whose place no answer shows
    size: int = 0  # bytes
    digest: str = ""
    failure: str | None = None  # why a worker could not answer for it


class UploadClassifier(ExitStack):
    """The service's workers. The pages of all requests take turns with them."""

    def __init__(self, model: Model, rows: RowFormat, workers: int) -> None:
        super().__init__()
        self.model, self.rows, self.workers = model, rows, workers
        self._idle: SimpleQueue[Workers[Upload, OutputRow]] = SimpleQueue()
        self._threads = ThreadPoolExecutor(workers)  # each waits for a process
        self._closing = False

    def __enter__(self) -> "UploadClassifier":
        for _ in range(self.workers):
            self._idle.put(self.enter_context(Executor(1).start(partial(_answer, self.model, self.rows))))
        self.callback(self._stop)
        # So that the first clients do not wait for the workers to start.
        list(self._threads.map(self._run, [Upload(BytesPage(name="", content=b""))] * self.workers))
        return self

    async def classify(self, upload: Upload, is_abandoned: Callable[[], Awaitable[bool]]) -> list[OutputRow]:
        """Answer for each page of a file, or stop early once the client has gone."""

        async def answer(page: int) -> OutputRow:
            task = replace(upload, ref=upload.ref.at_page(page))
            return await asyncio.wrap_future(self._threads.submit(self._run, task))

        async def answer_further_pages() -> None:
            for page in pages:
                if await is_abandoned():
                    return
                rows.append(await answer(page))

        rows = [await answer(1)]
        pages = iter(range(2, rows[0].pages + 1))
        # No more at a time than there are workers, or a long book would hold up everyone else.
        await asyncio.gather(*(answer_further_pages() for _ in range(min(self.workers, rows[0].pages - 1))))
        return sorted(rows, key=lambda row: row.page)

    def _run(self, upload: Upload) -> OutputRow:
        worker = self._idle.get()
        try:
            return worker.run_alone(upload, partial(self._failed, worker))
        finally:
            self._idle.put(worker)

    def _failed(self, worker: Workers[Upload, OutputRow], upload: Upload, cause: str) -> OutputRow:
        """Have a new worker count the pages, as the others may be sound. Counting may be what fails."""
        if upload.failure or self._closing:
            return _row(
                self.model, self.rows, upload, Prediction("unreadable", message=cause), upload.ref.page
            )
        return worker.run_alone(replace(upload, failure=cause), partial(self._failed, worker))

    def _stop(self) -> None:
        self._closing = True
        self._threads.shutdown(wait=False, cancel_futures=True)


def _answer(model: Model, rows: RowFormat, upload: Upload) -> OutputRow:
    pages = 1
    with suppress(UnreadableImageError):  # the page's answer gives the cause
        pages = count_pages(upload.ref)
    if upload.failure:
        return _row(model, rows, upload, Prediction("unreadable", message=upload.failure), pages)
    return _row(model, rows, upload, model.classify_page(upload.ref), pages)


def _row(model: Model, rows: RowFormat, upload: Upload, prediction: Prediction, pages: int) -> OutputRow:
    placed = replace(prediction, path=upload.ref.name, page=upload.ref.page)
    location = f"sha256:{upload.digest}"
    return rows.row(row_fields(placed, pages, model.identity, f"{upload.size}b", location=location))
