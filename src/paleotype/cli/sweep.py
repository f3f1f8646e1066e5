from pathlib import Path

import click

from paleotype.cli import _options, _training
from paleotype.files import project_template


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
    "space_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A YAML file of the keys to search.  [default: augmentation.strength, or a classifier's own keys]",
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
def command(
    source: Path | dict[str, Path],
    model: str | None,
    trials: int,
    space_file: Path | None,
    profile: str,
    settings: tuple[str, ...],
    seed: int,
    split_by: str,
    storage: str | None,
    grace: int,
    output: Path | None,
    workers: int | None,
) -> None:
    """Search a model's settings, judged on the validation books.

    The same command resumes an interrupted sweep, and run several times at once it shares the trials.
    """
    from paleotype.config.loading import load_model_config, parse_settings, require_effect, validate
    from paleotype.config.schema import ModelConfig, SplitConfig
    from paleotype.config.space import Settings, read_space

    if model is None:
        from paleotype.data.kinds import kind_of
        from paleotype.data.sources import read_sources

        model = _training.default_model(kind_of(read_sources(source)))
    given = {"seed": seed, **parse_settings(settings)}

    def configure(changes: Settings) -> ModelConfig:
        return load_model_config(model, profile, {**given, **changes})

    default = configure({})
    own_space = f"lpq-{default.classifier.name}.yaml" if default.classifier else "strength.yaml"
    space = read_space(space_file or project_template() / "configs" / "sweeps" / own_space, configure)
    require_effect(given, default)

    from paleotype.data.sources import open_collection
    from paleotype.data.splits import split_collection
    from paleotype.parallel import Executor
    from paleotype.tuning.sweep import sweep
    from paleotype.tuning.verdict import as_settings

    executor = Executor(workers)
    split = validate(SplitConfig, {"by": split_by}, "--split-by")
    collection = split_collection(open_collection(source, executor), split, default.seed)
    swept = sweep(
        collection, configure, space, trials, storage=storage, grace=grace, output=output, executor=executor
    )
    click.echo(f"Study {swept.study}\ntrial  state     validation  settings")
    for trial in swept.trials:
        accuracy = "" if trial.accuracy is None else f"{trial.accuracy:.1%}"
        role = f"  ({trial.role})" if trial.role else ""
        click.echo(f"{trial.number:>5}  {trial.state:<8}  {accuracy:>10}  {as_settings(trial.values)}{role}")
    click.echo(swept.verdict.sentence)
    for note in collection.notes:
        click.echo(f"note: {note}")
