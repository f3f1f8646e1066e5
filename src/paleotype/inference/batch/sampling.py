"""Read only a few pages of each book: spread through it, and more while the book is in doubt."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from paleotype.inference.batch.books import BookOf, Placed, in_reading_order
from paleotype.inference.batch.index import ListedFile, RunIndex
from paleotype.inference.batch.rows import OutputRow
from paleotype.inference.batch.work import Crew, PageResult, Unfinished
from paleotype.io.locations import is_url, suffix_of

# A book is cut into equal parts. Each round has read one page at each of these shares of every part.
ROUNDS = ((0.5,), (0.5, 0.0), (0.5, 0.0, 0.25, 0.75))
BOOKS_AT_ONCE = 32  # enough to keep the workers busy
ONE_PAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".jp2", ".webp"})

Book = list[Unfinished]  # in reading order, with their pages counted
IsSettled = Callable[[Placed], bool]


def spread(pages: int, parts: int, shares: Sequence[float]) -> set[int]:
    """Choose places in a book, from 1: at each of the shares of each of its equal parts."""
    parts = min(parts, pages)
    return {int((part + share) * pages / parts) + 1 for part in range(parts) for share in shares}


@dataclass(frozen=True)
class Sampler:
    """Chooses pages by the book's length and its rows alone, so a resumed run chooses the same ones."""

    per_book: int
    index: RunIndex
    crew: Crew
    book_of: BookOf
    is_settled: IsSettled

    def classify(self) -> Iterator[PageResult]:
        """Yield the missing rows. Each must be in the index before the next is asked for."""
        groups = (files for _, files in self.index.books(lambda file: self.book_of(file.ref, file.pages)))
        while batch := [file for files in islice(groups, BOOKS_AT_ONCE) for file in files]:
            books = self._books(batch)
            for shares in ROUNDS:
                samples = [list(self._sample(book, shares)) for book in books]
                missing = (self._missing(file, pages) for sample in samples for file, _, pages in sample)
                yield from self.crew.classify(list(filter(None, missing)))
                books = [
                    book
                    for book, sample in zip(books, samples, strict=True)
                    if not self.is_settled(list(self._rows(sample)))
                ]

    def _books(self, batch: list[ListedFile]) -> list[Book]:
        """Group the files anew once their pages are counted, as a TIFF of many pages is a book itself."""
        files = [Unfinished(file.ref, set(), file.pages, file.location, file.stamp) for file in batch]
        unknown = (
            file
            for file, listed in zip(files, batch, strict=True)
            if not listed.rows and _may_be_long(listed)
        )
        counts = {task.file.location: task.pages for task in self.crew.count(unknown)}
        books: dict[str, Book] = defaultdict(list)
        for file in files:
            pages = counts.get(file.location, file.pages)
            books[self.book_of(file.source, pages)].append(replace(file, pages=pages))
        return [in_reading_order(book, lambda file: file.source) for book in books.values()]

    def _sample(self, book: Book, shares: Sequence[float]) -> Iterator[tuple[Unfinished, int, set[int]]]:
        """Yield each file with chosen pages, the number of pages before it in the book, and those pages."""
        places = spread(sum(file.pages for file in book), self.per_book, shares)
        before = 0
        for file in book:
            if pages := {page for page in range(1, file.pages + 1) if before + page in places}:
                yield file, before, pages
            before += file.pages

    def _missing(self, file: Unfinished, pages: set[int]) -> Unfinished | None:
        missing = {page for page in pages if not self.index.has_page(str(file.location), page)}
        return replace(file, done=set(range(1, file.pages + 1)) - missing) if missing else None

    def _rows(self, sample: list[tuple[Unfinished, int, set[int]]]) -> Iterator[tuple[int, OutputRow]]:
        for file, before, pages in sample:
            rows = self.index.rows_at(str(file.location))
            yield from ((before + row.page, row) for row in rows if row.page in pages)


def _may_be_long(file: ListedFile) -> bool:
    """Counting the pages of a remote or a packed file costs reading it, so only PDFs are worth it there."""
    suffix = suffix_of(file.ref.name)
    return suffix == ".pdf" if file.ref.book or is_url(file.location) else suffix not in ONE_PAGE_SUFFIXES
