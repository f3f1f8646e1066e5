from pathlib import Path
from typing import Any

import click

from paleotype.cli import _options, _training


@click.command()
@_options.collection
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="For index.html, duplicates.csv and audit.json.  [default: audit/NAME]",
)
@_training.encoding
@_options.seed
@_options.split_by
@_options.workers
def command(source: Path, **options: Any) -> None:
    """Find duplicates, leaks, blank and unreadable files in a collection."""
    from paleotype import api

    result = api.audit(source, **options)
    for tally in result.findings.tallies():
        click.echo(f"{tally.count:>9,}  {tally.words}")
    for line in result.summary():
        click.echo(click.format_filename(line))
