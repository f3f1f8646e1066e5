from pathlib import Path
from typing import Any

import click

from paleotype.cli import _options, _training

FIGURES = {"objective": ".3f", "validation_accuracy": ".1%", "degraded_accuracy": ".1%"}


@click.command()
@_training.collections
@_training.model_config
@click.option(
    "--trials",
    type=click.IntRange(2),
    default=10,
    show_default=True,
    help="In the whole study, counting the default, strength 0, and those of earlier and other workers.",
)
@click.option(
    "--space",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A YAML file of the keys to search.  [default: augmentation.strength, or a classifier's own keys]",
)
@click.option(
    "--objective",
    type=click.Choice(["log-loss", "accuracy"]),
    help="What trials are judged by.  [default: log-loss, on validation pages and degraded copies of them]",
)
@_options.profile
@_options.settings
@_options.seed
@_options.split_by
@click.option("--storage", metavar="URL", help="Optuna's database.  [default: $OPTUNA_STORAGE, or optuna.db]")
@click.option(
    "--grace",
    type=click.IntRange(2),
    default=30,
    show_default=True,
    help="Seconds of silence after which a worker's trial is taken over.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write the plots to this folder.",
)
@_options.workers
def command(source: _training.Sources, settings: tuple[str, ...], **options: Any) -> None:
    """Search a model's settings, judged on the validation books.

    The same command resumes an interrupted sweep, and run several times at once it shares the trials.
    """
    from paleotype import api
    from paleotype.config.loading import parse_settings

    result = api.sweep(source, settings=parse_settings(settings), **options)

    from paleotype.tuning.verdict import as_settings

    click.echo(f"Study {result.swept.study}\ntrial  state      objective  validation    degraded  settings")
    for trial in result.swept.trials:
        figures = ((trial.figures[name], form) for name, form in FIGURES.items())
        cells = "".join(f"{'' if value is None else format(value, form):>10}  " for value, form in figures)
        role = f"  ({trial.role})" if trial.role else ""
        click.echo(f"{trial.number:>5}  {trial.state:<8}  {cells}{as_settings(trial.values)}{role}")
    click.echo(result)
