import json
from typing import Any

import click

from paleotype.cli import _options, _training


@click.command("evaluate")
@_training.collections
@_options.model_file
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test", "all"]),
    help="Of the collection's own split.  [default: test if it has one, or else all]",
)
@click.option(
    "--degraded/--no-degraded",
    default=True,
    help="Also score microfilm, bilevel and other poor copies of the pages.  [default: on]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@_options.workers
@_options.scheduler
def command(source: _training.Sources, as_json: bool, **options: Any) -> None:
    """Score a model on a labelled collection."""
    from paleotype import api
    from paleotype.reports.scores import print_scores

    result = api.evaluate(source, **options)
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=2))
    else:
        print_scores(
            result.title,
            result.scores,
            result.intervals,
            result.evaluation.heads,
            result.notes,
            result.degraded,
        )
