from pathlib import Path
from typing import Literal

import click

from paleotype.cli import _options, _training
from paleotype.config.schema import SplitConfig
from paleotype.errors import PaleotypeError


@click.command()
@_training.collections
@_training.model_config
@_training.output
@click.option(
    "--from",
    "start",
    metavar="MODEL",
    help="Start from this network, and its classes of the same name: a file, latin, glyphs or models:/….",
)
@click.option(
    "--folds",
    type=click.IntRange(2),
    help="Score and calibrate by cross-validation, then train on every book. Takes that many more trainings.",
)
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
def command(
    source: Path | dict[str, Path],
    model: str | None,
    output: Path,
    start: str | None,
    folds: int | None,
    profile: str,
    settings: tuple[str, ...],
    seed: int,
    split_by: Literal["book", "page"],
    validation: float,
    test: float | None,
    workers: int | None,
) -> None:
    """Train a model on a labelled collection, and record the run in MLflow.

    Several collections are merged, with the classes of each named PREFIX/CLASS. The prefix is the
    folder's name unless given.
    """
    from paleotype.config.loading import load_model_config, parse_settings, require_effect

    given = {"seed": seed, **parse_settings(settings)}
    # A mistake in the settings is named before the collection is read, unless that decides the model.
    config = load_model_config(model, profile, given) if model and not start else None
    if start:
        from paleotype.api import open_model
        from paleotype.training.fine_tune import config_from

        config = config_from(open_model(start, threads=1), model, profile, given)
    if folds and split_by == "page":
        raise PaleotypeError("--folds calibrates by book. Leave out --split-by, or use `paleotype compare`.")
    if folds and validation not in (0, SplitConfig.validation):
        raise PaleotypeError("--folds holds out each book in turn. Leave out --validation.")
    if test is None:
        test = 0 if folds else SplitConfig.test

    from paleotype.data.kinds import kind_of
    from paleotype.data.sources import open_collection
    from paleotype.data.splits import split_collection
    from paleotype.evaluation.leaks import without_seen_tests
    from paleotype.parallel import Executor
    from paleotype.tracking.experiments import evaluate_tracked, train_tracked
    from paleotype.tracking.records import score_line

    executor = Executor(workers)
    collection = open_collection(source, executor)
    config = config or load_model_config(_training.default_model(kind_of(collection)), profile, given)
    require_effect(given, config)
    split = SplitConfig(split_by, 0 if folds else validation, test)
    collection = without_seen_tests(split_collection(collection, split, config.seed), config)
    tracked = train_tracked(collection, config, output, folds or 0, executor)
    click.echo(f"Wrote {output} in {tracked.trained.seconds:.0f} s. {tracked.standing}")
    click.echo(score_line("out of fold" if folds else "validation", tracked.trained.validation))
    notes = tracked.trained.notes
    if collection.part("test"):
        evaluation = evaluate_tracked(collection, output, executor)
        click.echo(score_line("test", evaluation.outcomes))
        notes += evaluation.notes
    for note in dict.fromkeys(notes):
        click.echo(f"note: {note}")
