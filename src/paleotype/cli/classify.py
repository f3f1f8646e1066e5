"""paleotype classify"""

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from paleotype.cli import _answers, _options
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.io.pages import file_page

if TYPE_CHECKING:
    from paleotype.inference.predictor import Model
    from paleotype.parallel import Executor

SOME_UNREADABLE = 3  # exit statuses; 1 is an error and 2 a wrong command line
INTERRUPTED = 130
FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}

existing = click.Path(exists=True, readable=False, path_type=Path)


@click.command("classify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=existing)
@_options.model_file
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="OUT",
    help="OUT.csv or OUT.jsonl, which a later run goes on from. For XML: the copy, or a folder.",
)
@click.option(
    "--format", "row_format", type=click.Choice(["csv", "jsonl"]), help="In place of OUT's extension."
)
@click.option(
    "--sort-into",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Link the scans into a folder for each class, or status if not ok.",
)
@click.option(
    "--books",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT.csv",
    help="Also write one row a book.",
)
@click.option(
    "--report",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write DIR/index.html, a page on which to confirm or correct the answers.",
)
@click.option(
    "--book-depth",
    type=click.IntRange(0),
    metavar="N",
    help="Books are the folders N levels below PATH.  [default: each scan's own folder]",
)
@click.option(
    "--alto", type=existing, metavar="FILE|DIR", help="Classify the text blocks of these ALTO files."
)
@click.option("--page-xml", type=existing, metavar="FILE|DIR", help="Likewise, the text regions of PAGE XML.")
@_options.workers
@_options.scheduler
def command(
    paths: tuple[Path, ...],
    model: str | None,
    output: Path | None,
    row_format: str | None,
    sort_into: Path | None,
    books: Path | None,
    report: Path | None,
    book_depth: int | None,
    alto: Path | None,
    page_xml: Path | None,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Tell the script of each page in images, PDFs and folders of them.

    One image prints its five likeliest scripts. More give one row a page, on standard output or in OUT.
    The exit status is 3 if any page was unreadable.
    """
    if book_depth is not None and not (books or report):
        raise PaleotypeError("--book-depth says what a book is. Add --books OUT.csv or --report DIR.")
    if (alto or page_xml) and ((alto and page_xml) or sort_into or books or report or row_format):
        raise PaleotypeError("--alto and --page-xml each go with -o alone. Run the rest as another command.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Or importing NumPy starts a thread for each core, and none of them is used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from paleotype.parallel import Executor
    from paleotype.parallel.memory import loading_for_good

    with loading_for_good():
        from paleotype.api import open_model

        predictor, executor = open_model(model, threads=1), Executor(workers, scheduler)
    try:
        if originals := alto or page_xml:
            all_read = _annotate(
                paths, "alto" if alto else "page-xml", originals, output, predictor, executor
            )
        elif not (output or row_format or sort_into or books or report or scheduler) and _is_one_image(paths):
            prediction = predictor.classify_page(file_page(paths[0]))
            _answers.show_page(prediction, predictor.classes)
            all_read = prediction.status != "unreadable"
        else:
            from paleotype.inference.batch.run import Archive, classify_archive

            row_format = row_format or _format_of(output)
            review = None
            if report:
                from paleotype.reports.review import ReviewFolder  # a run without one starts sooner

                review = ReviewFolder(report, predictor)
            archive = Archive(
                paths, output or _answers.write_row, row_format, sort_into, books, book_depth, review
            )
            summary = classify_archive(archive, predictor, executor)
            _answers.show_summary(summary, predictor)
            if report:
                click.echo(f"To review the pages, open {report / 'index.html'} in a browser.", err=True)
            all_read = not summary.statuses["unreadable"]
    except KeyboardInterrupt:
        click.echo("Interrupted." + (" Run the same command to go on." if output else ""), err=True)
        sys.exit(INTERRUPTED)
    sys.exit(0 if all_read else SOME_UNREADABLE)


def _is_one_image(paths: tuple[Path, ...]) -> bool:
    from paleotype.io.decoding import count_pages

    try:
        return len(paths) == 1 and not paths[0].is_dir() and count_pages(file_page(paths[0])) == 1
    except UnreadableImageError:
        return True


def _format_of(output: Path | None) -> str:
    if output is None:
        return "csv"
    if output.suffix.lower() not in FORMATS:
        raise PaleotypeError(f"{output} ends in neither .csv nor .jsonl. Rename it, or give --format.")
    return FORMATS[output.suffix.lower()]


def _annotate(
    paths: tuple[Path, ...],
    kind: str,
    originals: Path,
    copies: Path | None,
    model: "Model",
    executor: "Executor",
) -> bool:
    from paleotype.inference.layout.batch import annotate_layouts

    if copies is None or copies.suffix.lower() in FORMATS:
        raise PaleotypeError(f"--{kind} writes a copy of each file. Give -o COPY.xml, or a folder.")
    return _answers.show_regions(annotate_layouts(paths, kind, originals, copies, model, executor), model)
