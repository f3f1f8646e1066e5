from typing import Any

import click

from paleotype.cli import _options, _training
from paleotype.config.schema import SplitConfig


@click.command()
@_training.collections
@_training.model_config
@_training.output
@click.option(
    "--from",
    "start",
    metavar="MODEL",
    help="Start from this network, and its classes of the same name: a file, a bundled model or models:/….",
)
@click.option(
    "--folds",
    type=click.IntRange(2),
    help="Score and calibrate by cross-validation, then train on every book. Takes that many more trainings.",
)
@_training.folds_by
@_options.profile
@_options.settings
@_options.seed
@_options.split_by
@_options.validation
@click.option(
    "--test",
    type=click.FloatRange(0, 1),
    help="The share held out to score on, unless the collection has its own. 0 where you test elsewhere."
    f"  [default: {SplitConfig.test}, or 0 with --folds]",
)
@_options.workers
def command(source: _training.Sources, settings: tuple[str, ...], **options: Any) -> None:
    """Train a model on a labelled collection, and record the run in MLflow.

    Several collections are merged, with the classes of each named PREFIX/CLASS. The prefix is the
    folder's name unless given.
    """
    from paleotype import api
    from paleotype.config.loading import parse_settings

    click.echo(api.train(source, settings=parse_settings(settings), **options))
