import json
from dataclasses import asdict
from pathlib import Path

import click

from paleotype.cli import _options

TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def command() -> None:
    """Write and score the matrices of the CLaMM competitions."""


@command.command()
@click.argument("images", type=click.Path(exists=True, file_okay=False, path_type=Path))
@_options.model_file
@click.option(
    "-o", "--output", metavar="DIR", required=True, type=click.Path(file_okay=False, path_type=Path)
)
@click.option("--distances/--no-distances", default=True, help="Whether to write the distance matrix.")
@_options.workers
def write(images: Path, model: str | None, output: Path, distances: bool, workers: int | None) -> None:
    """Write the belonging and distance matrices of the folder IMAGES."""
    from paleotype.api import open_model
    from paleotype.console import counted
    from paleotype.evaluation.clamm_entry import write_matrices
    from paleotype.parallel import Executor

    count, notes = write_matrices(open_model(model, threads=1), images, output, distances, Executor(workers))
    for note in notes:
        click.echo(f"note: {click.format_filename(note)}")
    click.echo(f"Wrote the matrices of {counted(count, 'image')} in {output}")


@command.command()
@click.argument("matrix", type=TABLE)
@click.argument("labels", type=TABLE)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
def score(matrix: Path, labels: Path, as_json: bool) -> None:
    """Score the belonging MATRIX against the table of true LABELS."""
    from paleotype.console import counted
    from paleotype.evaluation.clamm import script_name
    from paleotype.evaluation.clamm_tables import score_matrix

    scores, notes = score_matrix(matrix, labels)
    if as_json:
        click.echo(json.dumps(asdict(scores) | {"notes": notes}, indent=2))
        return
    click.echo(f"{matrix.name}: {counted(scores.pages, 'page')}")
    click.echo(f"  accuracy           {scores.accuracy:7.2%}")
    click.echo(f"  mean over scripts  {scores.mean_script_accuracy:7.2%}")
    click.echo(f"  fuzzy score        {scores.fuzzy_score:6.2f} of 4\n")
    for number, own in scores.by_script.items():
        click.echo(f"  {number:2} {script_name(number):19}{own.accuracy:7.1%} of {own.pages:,}")
    for note in notes:
        click.echo(f"note: {note}")
