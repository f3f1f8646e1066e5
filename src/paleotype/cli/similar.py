"""`paleotype similar`."""

from pathlib import Path

import click

from paleotype.cli import _options, _training


@click.command()
@_options.collection
@click.argument("pages", metavar="[PAGE]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@_options.model_file
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="For index.html, its figures and its tables.  [default: similarity/NAME]",
)
@click.option(
    "--top", type=click.IntRange(1, 100), default=8, show_default=True, help="Nearest pages to give."
)
@click.option(
    "--other-books", is_flag=True, help="Give one page from each book, and none from the page's own."
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="For the plots."
)
@_training.encoding
@_options.workers
def command(
    source: Path,
    pages: tuple[Path, ...],
    model: str | None,
    output: Path | None,
    top: int,
    other_books: bool,
    seed: int,
    encoding: str | None,
    workers: int | None,
) -> None:
    """Find the pages of a collection that are nearest to each PAGE, and how alike its classes are.

    COLLECTION may also be a plain folder of scans. The report plots the model's features by PCA and t-SNE.
    """
    from paleotype.api import open_model
    from paleotype.data.reading import page_name
    from paleotype.explain.similar import find_similar
    from paleotype.io.report_mark import PAGE
    from paleotype.parallel import Executor

    report, folder = find_similar(
        open_model(model, threads=1),
        source,
        pages,
        output,
        top=top,
        other_books=other_books,
        seed=seed,
        encoding=encoding,
        executor=Executor(workers),
    )
    for name, place in report.asked.items():
        click.echo(f"Nearest to {click.format_filename(name)}:")
        for page, alike in report.nearest_to(place):
            click.echo(f"  {alike:5.2f}  {page.label}  {click.format_filename(page_name(page.item))}")
    if report.classes and not report.asked:
        click.echo("Most alike:")
        for first, second, alike in report.classes.closest_pairs(5):
            click.echo(f"  {alike:5.2f}  {first} and {second}")
    for note in report.notes:
        click.echo(f"note: {click.format_filename(note)}")
    click.echo(f"Report: {click.format_filename(folder / PAGE)}")
