from pathlib import Path

import click

from paleotype.cli import _training


@click.command()
@click.argument("table", type=click.Path(exists=True, path_type=Path))
@_training.encoding
def command(table: Path, encoding: str | None) -> None:
    """Add reviewed pages to the project's collection, as a new version of it.

    TABLE is what the review page saves, or any other collection. Pages that the project already has get
    the table's labels, and the others are copied into data/. The test books stay test books.
    """
    from paleotype.pipeline.corrections import add

    for sentence in add(table, encoding):
        click.echo(sentence)
