"""paleotype classify"""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from paleotype.cli import _answers, _options
from paleotype.errors import PaleotypeError
from paleotype.io.locations import is_url

if TYPE_CHECKING:
    from paleotype.inference.predictor import Model
    from paleotype.inference.routes import Routes
    from paleotype.parallel import Executor
    from paleotype.reports.review import ReviewFolder

SOME_UNREADABLE = 3  # exit statuses; 1 is an error and 2 a wrong command line
INTERRUPTED = 130
FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
# Options that mean nothing without one of some others.
NEEDS = {
    "book_depth": ("books", "report", "per_book"),
    "sort_by": ("sort_into",),
    "link": ("sort_into",),
    "examples": ("report",),
    "level": ("alto", "page_xml"),
}
FOR_ROWS_ONLY = ("format", "sort_into", "books", "report", "per_book", "file_group")

existing = click.Path(exists=True, readable=False, path_type=Path)
folder, table = click.Path(file_okay=False, path_type=Path), click.Path(dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class Request:
    """The command line's values."""

    sources: tuple[Path | str, ...]
    model: str | None
    only: tuple[str, ...]
    precision: float | None
    output: Path | None
    format: str | None
    routes: Path | None
    books: Path | None
    book_depth: int | None
    per_book: int | None
    file_group: str | None
    sort_into: Path | None
    sort_by: str | None
    link: bool | None
    report: Path | None
    examples: Path | None
    alto: Path | None
    page_xml: Path | None
    level: Literal["region", "line"] | None
    workers: int | None
    scheduler: str | None

    def given(self, *names: str) -> list[str]:
        """Pick those of these options that the user gave."""
        return [name for name in names if getattr(self, name) is not None]


@click.command("classify")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=_options.PathOrAddress())
@_options.model_file
@_options.only
@_options.precision
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="OUT",
    help="OUT.csv or OUT.jsonl, which a later run goes on from. For XML: the copy, or a folder.",
)
@click.option("--format", type=click.Choice(["csv", "jsonl"]), help="In place of OUT's extension.")
@click.option("--routes", type=existing, metavar="TABLE", help="Add the OCR model that this table names.")
@click.option("--books", type=table, metavar="OUT.csv", help="Also write one row a book.")
@click.option(
    "--book-depth",
    type=click.IntRange(0),
    metavar="N",
    help="Books are the folders N levels below SOURCE.  [default: each scan's own folder]",
)
@click.option(
    "--per-book",
    type=click.IntRange(1),
    metavar="N",
    help="Read N pages spread through each book, and more only while they disagree or are in doubt.",
)
@click.option("--file-group", metavar="NAME", help="The METS file group to read.  [default: the scans']")
@click.option(
    "--sort-into",
    type=folder,
    metavar="DIR",
    help="Copy the scans into a folder for each class, or for the status if that is not ok.",
)
@click.option(
    "--sort-by",
    type=click.Choice(["label", "safe_label"]),
    help="The column that names the sorted folders.  [default: label]",
)
@click.option("--link", is_flag=True, default=None, help="Sort hard links. Editing one then edits the scan.")
@click.option(
    "--report",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write DIR/index.html, a page on which to confirm or correct the answers.",
)
@click.option(
    "--examples",
    type=existing,
    metavar="COLLECTION",
    help="Labelled pages to show on the review page as examples of each class.",
)
@click.option("--alto", type=existing, metavar="FILE|DIR", help="Classify the text in these ALTO files.")
@click.option("--page-xml", type=existing, metavar="FILE|DIR", help="The same for PAGE XML files.")
@click.option(
    "--level",
    type=click.Choice(["region", "line"]),
    help="What gets an answer in ALTO or PAGE XML.  [default: region]",
)
@_options.workers
@_options.scheduler
def command(**values: Any) -> None:
    """Tell the script of each page of the sources.

    A source is an image, a PDF, a folder, a ZIP or METS file, a IIIF manifest or collection, an http
    address, or a .txt file that lists any of these.

    One image prints its five likeliest scripts. More give one row a page, on standard output or in OUT.
    The exit status is 3 if any page was unreadable.
    """
    request = Request(**values)
    _check_combination(request)
    # Or importing NumPy starts a thread for each core, and none of them is used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with _answers.answers_only():
            all_read = _classify(request)
    except KeyboardInterrupt:
        click.echo("Interrupted." + (" Run the same command to go on." if request.output else ""), err=True)
        sys.exit(INTERRUPTED)
    sys.exit(0 if all_read else SOME_UNREADABLE)


def _check_combination(request: Request) -> None:
    for name, others in NEEDS.items():
        if request.given(name) and not request.given(*others):
            raise PaleotypeError(f"{_flag(name)} does nothing alone. Add {' or '.join(map(_flag, others))}.")
    layout, *second = request.given("alto", "page_xml") or [""]
    if layout and (clashing := [*second, *request.given(*FOR_ROWS_ONLY)]):
        raise PaleotypeError(f"{_flag(layout)} does not go with {_flag(clashing[0])}. Run them one by one.")
    if layout and any(map(is_url, request.sources)):
        raise PaleotypeError(f"{_flag(layout)} reads scans on disk. Download the image, and give the file.")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _classify(request: Request) -> bool:
    """Do what was asked, and tell whether every page was read."""
    from paleotype.parallel import Executor
    from paleotype.parallel.memory import loading_for_good

    with loading_for_good():
        from paleotype.api import open_model
        from paleotype.inference.routes import read_routes
        from paleotype.io.sources import single_image

        model = open_model(request.model, threads=1)
    if request.only or request.precision is not None:
        model = model.with_options(request.only, request.precision)
    routes = read_routes(request.routes, model.taxonomy, model.classes) if request.routes else None
    executor = Executor(request.workers, request.scheduler)
    if layouts := request.alto or request.page_xml:
        from paleotype.cli._layout import classify_layouts

        return classify_layouts(
            list(map(Path, request.sources)),
            kind="alto" if request.alto else "page-xml",
            layouts=layouts,
            output=request.output,
            level=request.level or "region",
            routes=routes,
            model=model,
            executor=executor,
        )
    wants_rows = len(request.sources) > 1 or request.given("output", "scheduler", *FOR_ROWS_ONLY)
    if not wants_rows and (image := single_image(request.sources[0], model.long_side)):
        prediction = model.classify_page(image)
        _answers.show_page(prediction, model, routes)
        return prediction.status != "unreadable"
    return _classify_archive(request, model, routes, executor)


def _classify_archive(
    request: Request, model: "Model", routes: "Routes | None", executor: "Executor"
) -> bool:
    from paleotype.inference.batch.run import Archive, classify_archive
    from paleotype.inference.batch.sorted_folders import SortedFolder

    by_safe_label, link = request.sort_by == "safe_label", bool(request.link)
    archive = Archive(
        request.sources,
        request.output or _answers.write_row,
        request.format or _format_of(request.output),
        sort_into=SortedFolder(request.sort_into, by_safe_label, link) if request.sort_into else None,
        books=request.books,
        book_depth=request.book_depth,
        review=_review_folder(request.report, request.examples, model) if request.report else None,
        per_book=request.per_book,
        file_group=request.file_group,
        routes=routes,
    )
    summary = classify_archive(archive, model, executor)
    _answers.show_summary(summary, model)
    if request.report:
        click.echo(f"To review the pages, open {request.report / 'index.html'} in a browser.", err=True)
    return not summary.statuses["unreadable"]


def _review_folder(report: Path, examples: Path | None, model: "Model") -> "ReviewFolder":
    from paleotype.reports.review import ReviewFolder  # a run without one starts sooner

    if examples is None:
        return ReviewFolder(report, model)
    from paleotype.data.reading import read_collection

    return ReviewFolder(report, model, read_collection(examples))


def _format_of(output: Path | None) -> str:
    if output is None:
        return "csv"
    if output.suffix.lower() not in FORMATS:
        raise PaleotypeError(f"{output} ends in neither .csv nor .jsonl. Rename it, or give --format.")
    return FORMATS[output.suffix.lower()]
