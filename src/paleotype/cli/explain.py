"""The command `paleotype explain`."""

from pathlib import Path

import click

from paleotype.cli import _options, _training

PARTS = ("map", "occlusion", "features", "classes", "filters", "typical", "similar", "augmented")


@click.command("explain")
@click.argument("image", metavar="[PAGE]", required=False, type=_options.PathOrAddress())
@_options.model_file
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="For index.html and a PNG of each part.  [default: explained/NAME]",
)
@click.option(
    "--show",
    type=click.Choice([*PARTS, "all"]),
    multiple=True,
    help="A part to make; repeat for more.  [default: map and occlusion, and what other options call for]",
)
@click.option(
    "--page",
    "number",
    metavar="N",
    type=click.IntRange(1),
    default=1,
    help="Which page of a PDF, TIFF, ZIP, METS file or IIIF manifest.",
)
@click.option(
    "--patch", metavar="N", type=click.IntRange(1), help="Look into this numbered square of the map."
)
@click.option(
    "--at",
    metavar="X Y",
    type=click.FloatRange(0, 100),
    nargs=2,
    help="Look into the text that lies X per cent across the map and Y per cent down.",
)
@click.option(
    "--class", "labels", metavar="NAME", multiple=True, help="A class to ask about; repeat for more."
)
@click.option("--head", metavar="NAME", help="The output to explain, of a model with several.")
@click.option("--layer", "layers", metavar="N|NAME|all", multiple=True, help="For features and filters.")
@click.option("--filter", "filters", metavar="N", type=click.IntRange(0), multiple=True, help="For filters.")
@click.option(
    "--collection",
    metavar="COLLECTION",
    type=click.Path(exists=True, path_type=Path),
    help="To search for typical and similar patches.",
)
@_training.encoding
@click.option(
    "--count",
    metavar="N",
    type=click.IntRange(1, 100),
    default=8,
    show_default=True,
    help="Pictures in a row.",
)
@_options.workers
def command(
    image: str | Path | None,
    model: str | None,
    output: Path | None,
    show: tuple[str, ...],
    number: int,
    patch: int | None,
    at: tuple[float, float] | None,
    labels: tuple[str, ...],
    head: str | None,
    layers: tuple[str, ...],
    filters: tuple[int, ...],
    collection: Path | None,
    encoding: str | None,
    count: int,
    workers: int | None,
) -> None:
    """Show why a model reads a page as it does, or what it has learned.

    PAGE is an image or its address, or a PDF, TIFF, ZIP, METS file or IIIF manifest with --page.
    """
    from paleotype.api import open_model
    from paleotype.data.reading import read_collection
    from paleotype.explain.explanation import Explanation, explain
    from paleotype.explain.subject import Subject, find_head, find_page, read_page
    from paleotype.files import written_name
    from paleotype.io.report_mark import PAGE
    from paleotype.parallel import Executor

    if patch and at:
        raise click.UsageError("Give --patch or --at, not both.")
    if not (image or show or collection or layers or filters or labels):
        raise click.UsageError("Name an image to explain, or a part of the model, as in --show classes.")
    opened = open_model(model, workers)
    model_name = (
        "the bundled model" if model is None else model if model.startswith("models:/") else Path(model).name
    )
    page = None
    if image:
        ref = find_page(opened, image, number)
        name = written_name(Path(image).name or str(image)) + (f" page {number}" if number > 1 else "")
        page = read_page(opened, ref, name + (f" ({ref.canvas_label})" if ref.canvas_label else ""))
    subject = Subject(opened, find_head(opened, head), page, labels, patch, at)
    called_for = {
        "map": image and opened.info.view.name != "glyph",
        "occlusion": image and not subject.classical,
        "features": image and layers and not filters,
        "classes": labels and not (image or collection),
        "filters": filters or (layers and not image),
        "typical": collection,
        "similar": collection and image,
    }
    parts = [part for part in PARTS if ({part, "all"} & set(show) if show else called_for.get(part))]
    pages = read_collection(collection, encoding) if collection else None
    explanation = Explanation(subject, layers, filters, pages, count, Executor(workers))
    explained = explain(explanation, parts, output, model_name)

    if page:
        click.echo(f"{page.name}: " + "\n  ".join(explained.headline))
    for entry in (entry for panel in explained.panels for entry in panel.legend):
        click.echo(f"{entry.amount:>6} of the text: {entry.name}")
    for note in explained.notes:
        click.echo(f"note: {click.format_filename(note)}")
    click.echo(
        f"Explanation: {click.format_filename(explained.folder / PAGE)}, with a PNG of each part beside it"
    )
