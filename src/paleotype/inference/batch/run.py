"""Classify an archive, going on from whatever the output already holds."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from paleotype.console import progress
from paleotype.errors import PaleotypeError
from paleotype.files import require_ordinary
from paleotype.inference.batch import books
from paleotype.inference.batch import sorted_folders as sorting
from paleotype.inference.batch.index import RunIndex
from paleotype.inference.batch.output import Output
from paleotype.inference.batch.rows import RowFormat, row_format
from paleotype.inference.batch.sources import Source, common_folder
from paleotype.inference.batch.work import PageClassifier, classify_files
from paleotype.inference.predictor import Model
from paleotype.io.folders import find_images
from paleotype.parallel import Executor

if TYPE_CHECKING:
    from paleotype.reports.review import ReviewFolder

Write = Callable[[str], object]


@dataclass(frozen=True)
class Archive:
    paths: Sequence[Path]
    output: Path | Write  # a file, or what to hand each line to
    format: str = "csv"
    sort_into: Path | None = None
    books: Path | None = None
    book_depth: int | None = None
    review: "ReviewFolder | None" = None


@dataclass(frozen=True)
class Summary:
    statuses: Counter[str]
    scripts: Counter[str]  # of the `ok` pages
    earlier: int  # pages that an earlier run had done
    other_rows: int  # kept in the output, of files that this run was not given
    not_sorted: list[Path]


def classify_archive(archive: Archive, model: Model, executor: Executor) -> Summary:
    _check_destinations(archive)
    rows = row_format(archive.format, model.classes, model.other_heads)
    review = archive.review
    job = PageClassifier(model, rows, previews=review is not None)
    with _index() as index:
        with _destination(archive, rows, model, index) as write:
            added = _add_missing_rows(index, job, executor, write, review)
        root = common_folder(archive.paths)
        if archive.books:
            books.write_books(
                archive.books, index.answers(), root, archive.book_depth, model.classes, model.identity
            )
        if review:
            _add_missing_previews(index, job, executor, review)
            review.write(index.answers(), root, archive.book_depth)
        not_sorted = []
        if archive.sort_into:
            answers = progress(index.answers(), "Sorting", unit="file")
            not_sorted = sorting.sort_into(archive.sort_into, answers, root)
        return _summarise(index, added, not_sorted)


def _check_destinations(archive: Archive) -> None:
    """Before the night's work, not after it."""
    for table in (archive.output, archive.books):
        if isinstance(table, Path):
            require_ordinary(table)
    if archive.books:
        if isinstance(archive.output, Path) and archive.books.resolve() == archive.output.resolve():
            raise PaleotypeError("--books and -o name the same file. Give each its own.")
        books.check_replaceable(archive.books)
    if archive.sort_into:
        for path in archive.paths:
            if path.resolve().is_relative_to(archive.sort_into.resolve()):
                raise PaleotypeError(f"{path} lies in the --sort-into folder. Sort into another folder.")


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
def _destination(archive: Archive, rows: RowFormat, model: Model, index: RunIndex) -> Iterator[Write]:
    """Fill the index with the files and any earlier rows, and give the place for new rows."""
    if not isinstance(archive.output, Path):
        _list_files(archive, index)
        archive.output(rows.header())
        yield archive.output
        return
    output = Output(archive.output, rows, index)
    with output.locked():
        output.load(model.identity)
        _list_files(archive, index)
        # Stale rows go first, so that the file never holds a page twice.
        index.drop_stale_rows()
        output.settle()
        with output.appending() as append:
            yield append
        output.settle()


def _list_files(archive: Archive, index: RunIndex) -> None:
    found = find_images(archive.paths, skip=[archive.sort_into] if archive.sort_into else [])
    if not index.add_files(map(Source.of, progress(found, "Listing", unit="file"))):
        raise PaleotypeError(
            f"there are no images or PDFs in {', '.join(map(str, archive.paths))}."
            " Check the path, and that its storage is mounted."
        )


def _add_missing_rows(
    index: RunIndex, job: PageClassifier, executor: Executor, write: Write, review: "ReviewFolder | None"
) -> int:
    if review:
        review.begin()
    added = 0
    with (
        progress(None, "Classifying", total=sum(1 for _ in index.unfinished())) as bar,
        closing(classify_files(index.unfinished(), job, executor)) as answered,
    ):
        last_path = None
        for answer in answered:
            if review:
                review.keep(answer)
            row = answer.row
            write(row.line)
            index.add_row(row)
            added += 1
            bar.total += row.path == last_path  # until it is opened, a file counts as one page
            bar.update()
            last_path = row.path
    return added


def _add_missing_previews(
    index: RunIndex, job: PageClassifier, executor: Executor, review: "ReviewFolder"
) -> None:
    with closing(classify_files(review.lacking(index.answers()), job, executor)) as answered:
        for answer in progress(answered, "Adding earlier pages to the report"):
            review.keep(answer)


def _summarise(index: RunIndex, added: int, not_sorted: list[Path]) -> Summary:
    statuses: Counter[str] = Counter()
    scripts: Counter[str] = Counter()
    for status, label, pages in index.count_by_answer():
        statuses[status] += pages
        if status == "ok" and label is not None:
            scripts[label] += pages
    total = statuses.total()
    return Summary(statuses, scripts, total - added, index.count_rows() - total, not_sorted)
