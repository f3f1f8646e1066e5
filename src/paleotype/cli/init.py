from pathlib import Path

import click

from paleotype.cli import _training


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--data",
    "source",
    metavar="COLLECTION",
    type=click.Path(exists=True, path_type=Path),
    help="Copy this collection into data/.  [default: the rendered sample]",
)
@click.option("--name", help="Of its MLflow experiment and registered model.  [default: its folder's name]")
@_training.encoding
def command(folder: Path, source: Path | None, name: str | None, encoding: str | None) -> None:
    """Make a DVC project, to be run with `dvc repro`.

    In a project that exists, only the collection is copied again. COLLECTION is never altered, and files
    that it displaces from data/ are kept in data-replaced/.
    """
    from paleotype.pipeline.project import init

    for sentence in init(folder, source, name, encoding):
        click.echo(sentence)
