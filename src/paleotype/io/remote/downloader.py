"""Download pages ahead of the workers. One process does it, so a host sees few connections in all."""

import tempfile
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from paleotype.errors import UnreadableImageError
from paleotype.io.pages import BytesPage, PageRef, UnreadablePage
from paleotype.io.remote.fetching import CONNECTIONS, ServerError
from paleotype.io.remote.pages import UrlPage
from paleotype.io.signatures import LONGEST, PDF, format_of

AHEAD = 2 * CONNECTIONS  # pages
FAILURES_IN_A_ROW = 4  # after which a server that does answer counts as down
MOST_STORED_BYTES = 4 * 2**30


class Downloader:
    """Turns references to remote pages into ones that a worker can read without the network."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="paleotype-", ignore_cleanup_errors=True)
        self._stored: dict[str, Path] = {}
        self._lock = threading.Lock()
        self._failures: Counter[tuple[str | None, str]] = Counter()  # by book and host
        self._stopped: dict[tuple[str | None, str], str] = {}

    def close(self) -> None:
        """Remove the PDFs that were stored."""
        self._folder.cleanup()

    def map(self, refs: Iterable[UrlPage]) -> Iterator[PageRef]:
        """Yield what to read in the place of each page, in order."""
        under_way: deque[Future[PageRef]] = deque()
        turns = threading.Semaphore(CONNECTIONS)
        for ref in refs:
            under_way.append(Future())
            # Not a thread pool, which would make Ctrl-C wait for a server that is silent.
            threading.Thread(target=self._run, args=(ref, under_way[-1], turns), daemon=True).start()
            while under_way and (len(under_way) >= AHEAD or under_way[0].done()):
                yield under_way.popleft().result()
        yield from (future.result() for future in under_way)

    def _run(self, ref: UrlPage, future: Future[PageRef], turns: threading.Semaphore) -> None:
        try:
            with turns:
                future.set_result(self._downloaded(ref))
        except UnreadableImageError as error:
            future.set_result(UnreadablePage(name=ref.name, location=ref.identity, cause=str(error)))
        except Exception as error:  # for the thread that waits to raise
            future.set_exception(error)

    def _downloaded(self, ref: UrlPage) -> PageRef:
        if copy := self._stored.get(ref.address):
            return replace(ref, copy=copy)
        book = ref.book, ref.host
        if book in self._stopped:
            raise UnreadableImageError(f"not fetched, as for the pages before it {self._stopped[book]}")
        try:
            content = ref.download()
        except ServerError as error:
            self._failures[book] += 1
            if error.unreachable or self._failures[book] >= FAILURES_IN_A_ROW:
                self._stopped[book] = str(error)
            raise
        self._failures.pop(book, None)
        if format_of(content[:LONGEST]) is PDF:  # too large to send to a worker with each of its pages
            return replace(ref, copy=self._store(ref.address, content))
        return BytesPage(name=ref.name, content=content)

    def _store(self, address: str, content: bytes) -> Path:
        with tempfile.NamedTemporaryFile(dir=self._folder.name, delete=False) as file:
            file.write(content)
        with self._lock:
            room = MOST_STORED_BYTES - len(content)
            for older, path in reversed(list(self._stored.items())):
                room -= path.stat().st_size
                if room < 0:
                    del self._stored[older]
                    path.unlink()
            self._stored[address] = Path(file.name)
        return Path(file.name)
