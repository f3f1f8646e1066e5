from pathlib import Path
from typing import Any

import click

from paleotype.cli import _options, _training


@click.command()
@_training.collections
@click.option(
    "--model",
    "models",
    metavar="NAME|FILE",
    multiple=True,
    required=True,
    help="A model config; give several.",
)
@click.option(
    "--folds",
    type=click.IntRange(2),
    help="Score every book by cross-validation, training each model this many times.  [default: one split]",
)
@_training.folds_by
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    default="comparison",
    show_default=True,
    help="For index.html, comparison.json and suspects.csv.",
)
@_options.profile
@_options.settings
@_options.seed
@_options.split_by
@_options.validation
@_options.workers
def command(source: _training.Sources, settings: tuple[str, ...], **options: Any) -> None:
    """Train models on the same books, and recommend one."""
    from paleotype import api
    from paleotype.config.loading import parse_settings
    from paleotype.reports.comparison import print_comparison

    result = api.compare(source, settings=parse_settings(settings), **options)
    print_comparison(result.comparison)
    click.echo("\n".join(["", *result.conclusion()]))
