import json
from dataclasses import asdict
from pathlib import Path

import click

from paleotype.cli import _options, _training
from paleotype.errors import PaleotypeError


@click.command("evaluate")
@_training.collections
@_options.model_file
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test", "all"]),
    help="Of the collection's own split.  [default: test if it has one, or else all]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@_options.workers
@_options.scheduler
def command(
    source: Path | dict[str, Path],
    model: str | None,
    split: str | None,
    as_json: bool,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Score a model on a labelled collection."""
    from paleotype.api import open_model
    from paleotype.data.sources import read_sources
    from paleotype.evaluation.evaluate import evaluate
    from paleotype.evaluation.intervals import score_intervals
    from paleotype.parallel import Executor
    from paleotype.reports.scores import print_scores

    opened = open_model(model, threads=1)
    collection = read_sources(source)
    split = split or ("test" if collection.part("test") else "all")
    chosen = collection.having(item for item in collection.items if split in ("all", item.split))
    if not chosen:
        raise PaleotypeError(f"{collection.name} marks none of its pages as {split}. Leave out --split.")
    evaluation = evaluate(opened, chosen, Executor(workers, scheduler))
    intervals = score_intervals(evaluation.outcomes)
    if as_json:
        facts = {
            "intervals": {name: [interval.low, interval.high] for name, interval in intervals.items()},
            "heads": evaluation.heads,
            "split": split,
            "model": opened.identity,
            "pages_per_second": evaluation.pages_per_second,
            "notes": evaluation.notes,
        }
        click.echo(json.dumps(asdict(evaluation.scores) | facts, indent=2))
    else:
        title = collection.name if split == "all" else f"{collection.name}, {split} pages"
        print_scores(title, evaluation.scores, intervals, evaluation.heads, evaluation.notes)
