"""Classify an archive, going on from whatever the output already holds."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from paleotype.console import progress
from paleotype.errors import PaleotypeError
from paleotype.inference.batch.books import Books, check_books_table
from paleotype.inference.batch.index import RunIndex
from paleotype.inference.batch.output import Output
from paleotype.inference.batch.resuming import drop_stale_rows
from paleotype.inference.batch.rows import RowFormat, row_format
from paleotype.inference.batch.sampling import Sampler
from paleotype.inference.batch.sorted_folders import Leftovers, SortedFolder
from paleotype.inference.batch.work import Crew, PageClassifier, PageResult
from paleotype.inference.predictor import Model
from paleotype.inference.routes import Routes
from paleotype.io.folders import describe_files
from paleotype.io.locations import common_folder, is_url
from paleotype.io.sources import Listing
from paleotype.outputs import check_writable
from paleotype.parallel import Executor

if TYPE_CHECKING:
    from paleotype.reports.review import ReviewFolder

Write = Callable[[str], object]


@dataclass(frozen=True)
class Archive:
    """What to classify, and what to make of the answers."""

    sources: Sequence[Path | str]  # paths and addresses
    output: Path | Write  # a file, or what to hand each line to
    format: str = "csv"
    sort_into: SortedFolder | None = None
    books: Path | None = None
    book_depth: int | None = None
    review: "ReviewFolder | None" = None
    per_book: int | None = None
    file_group: str | None = None
    routes: Routes | None = None


@dataclass(frozen=True)
class Summary:
    """What a run found. The counts are of its own pages, whichever run wrote their rows."""

    statuses: Counter[str]
    scripts: Counter[str]  # of the `ok` pages
    groups: Counter[str]  # the safe labels of the other pages with text
    earlier: int  # pages that an earlier run had done
    other_rows: int  # kept in the output, of files that this run was not given
    edited_rows: int
    passed_over: Counter[str]  # files, by extension
    not_sorted: Leftovers


def classify_archive(archive: Archive, model: Model, executor: Executor) -> Summary:
    """List the sources, classify the pages that have no row yet, and write what else was asked for."""
    _check_destinations(archive)
    rows = row_format(
        archive.format, model.classes, [head.name for head in model.other_heads], archive.routes
    )
    review, sorted_folder = archive.review, archive.sort_into
    root = common_folder(archive.sources)
    books = Books(model, rows, root, archive.book_depth)
    skip = [sorted_folder.folder] if sorted_folder else []
    listing = Listing(long_side=model.long_side, file_group=archive.file_group, skip=skip)
    with _index() as index, Crew(PageClassifier(model, rows, previews=bool(review)), executor) as crew:
        with _destination(archive, listing, rows, model, index) as write:
            if archive.per_book:
                sampler = Sampler(archive.per_book, index, crew, books.book_of, books.is_settled)
                added = _add_rows(sampler.classify(), None, index, write, review)
            else:
                added = _add_rows(
                    crew.classify(index.unfinished()), index.count_unfinished(), index, write, review
                )
        if archive.books:
            books.write(archive.books, index)
        if review:
            lacking = crew.classify(review.lacking(index.answers()))
            for answer in progress(lacking, "Adding earlier pages to the report"):
                review.keep(answer)
            review.write(index.answers(), root, archive.book_depth)
        not_sorted = Leftovers()
        if sorted_folder:
            if archive.per_book:  # only now is it known which files are sorted
                sorted_folder.check_room(file for file in index.files() if file.rows)
            not_sorted = sorted_folder.fill(progress(index.files(), "Sorting", unit="file"), root)
        return _summarise(index, added, listing.passed_over, not_sorted)


def _check_destinations(archive: Archive) -> None:
    """Find what cannot be written before the night's work, and not after it."""
    tables = [table.resolve() for table in (archive.output, archive.books) if isinstance(table, Path)]
    if len(set(tables)) < len(tables):
        raise PaleotypeError("--books and -o name the same file. Give each its own.")
    if isinstance(archive.output, Path):
        check_writable(archive.output)
    if archive.books:
        check_books_table(archive.books)
    if archive.sort_into:
        folder = archive.sort_into.folder.resolve()
        if folder in tables:
            raise PaleotypeError("--sort-into has the name of a table. Give each its own.")
        for source in archive.sources:
            if not is_url(source) and Path(source).resolve().is_relative_to(folder):
                raise PaleotypeError(f"{source} lies in the --sort-into folder. Sort into another folder.")


@contextmanager
def _index() -> Iterator[RunIndex]:
    try:
        with closing(RunIndex()) as index:
            yield index
    except sqlite3.OperationalError as error:
        raise PaleotypeError(
            f"the list of pages cannot be kept in the temporary folder: {error}."
            " Make room there or set TMPDIR, and run the same command to go on."
        ) from error


@contextmanager
def _destination(
    archive: Archive, listing: Listing, rows: RowFormat, model: Model, index: RunIndex
) -> Iterator[Write]:
    """Fill the index with the files and any earlier rows, and give the place for new rows."""
    if not isinstance(archive.output, Path):
        _list_files(archive, listing, index)
        archive.output(rows.header())
        yield archive.output
        return
    output = Output(archive.output, rows, index)
    with output.locked():
        output.load(model)
        _list_files(archive, listing, index)
        # Stale rows go first, so that the file never holds a page twice.
        drop_stale_rows(index, rows, archive.output, listing.opened)
        output.settle()
        with output.appending() as append:
            yield append
        output.settle()


def _list_files(archive: Archive, listing: Listing, index: RunIndex) -> None:
    found = chain.from_iterable(map(listing.pages, archive.sources))
    if not index.add_files(progress(found, "Listing", unit="file")):
        others = f" Other files there: {describe_files(listing.passed_over)}." if listing.passed_over else ""
        raise PaleotypeError(
            f"there are no images or PDFs in {', '.join(map(str, archive.sources))}."
            f" Check the path, and that its storage is mounted.{others}"
        )
    if archive.sort_into and not archive.per_book:
        archive.sort_into.check_room(index.files())


def _add_rows(
    answers: Iterator[PageResult],
    files: int | None,
    index: RunIndex,
    write: Write,
    review: "ReviewFolder | None",
) -> int:
    if review:
        review.begin()
    added, last_file = 0, None
    with progress(None, "Classifying", total=files) as bar:
        for answer in answers:
            if review:
                review.keep(answer)
            row = answer.row
            write(row.line)
            index.add_row(row)
            added += 1
            if files:
                bar.total += row.location == last_file  # until it is opened, a file counts as one page
            bar.update()
            last_file = row.location
    return added


def _summarise(index: RunIndex, added: int, passed_over: Counter[str], not_sorted: Leftovers) -> Summary:
    statuses: Counter[str] = Counter()
    scripts: Counter[str] = Counter()
    groups: Counter[str] = Counter()
    for status, label, safe_label, pages in index.count_by_answer():
        statuses[status] += pages
        if status == "ok" and label:
            scripts[label] += pages
        elif status != "blank" and safe_label:
            groups[safe_label] += pages
    total = statuses.total()
    others, edited = index.count_rows() - total, index.count_rows(edited_only=True)
    return Summary(statuses, scripts, groups, total - added, others, edited, passed_over, not_sorted)
