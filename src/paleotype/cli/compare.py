from pathlib import Path
from typing import Literal

import click

from paleotype.cli import _options, _training
from paleotype.errors import PaleotypeError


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
def command(
    source: Path | dict[str, Path],
    models: tuple[str, ...],
    folds: int | None,
    output: Path,
    profile: str,
    settings: tuple[str, ...],
    seed: int,
    split_by: Literal["book", "page"],
    validation: float,
    workers: int | None,
) -> None:
    """Train models on the same books, and say which is better."""
    from paleotype.config.loading import load_model_config, parse_settings
    from paleotype.config.schema import SplitConfig

    if trained := next((model for model in models if model.endswith(".onnx")), None):
        raise PaleotypeError(
            f"{trained} is trained already. Give a config, or score it with `paleotype evaluate`."
        )
    overrides = {"seed": seed, **parse_settings(settings)}
    loaded = {model: load_model_config(model, profile, overrides) for model in models}
    names = [config.name for config in loaded.values()]
    # An edited copy of a config may have kept its name.
    configs = {
        config.name if names.count(config.name) == 1 else given: config for given, config in loaded.items()
    }

    from paleotype.io.report_mark import PAGE
    from paleotype.parallel import Executor
    from paleotype.reports.comparison import print_comparison
    from paleotype.tracking.comparison import compare

    split = SplitConfig(split_by, validation)
    print_comparison(
        compare(source, configs, output, folds=folds or 0, split=split, executor=Executor(workers))
    )
    click.echo(f"Report: {output / PAGE}")
