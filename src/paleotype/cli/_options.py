"""Arguments and options that several commands share."""

from pathlib import Path

import click

from paleotype.config.schema import DEFAULT_PROFILE, PROFILES, SplitConfig

collection = click.argument("source", metavar="COLLECTION", type=click.Path(exists=True, path_type=Path))
model_file = click.option(
    "-m",
    "--model",
    metavar="MODEL",
    help="A model file, models:/NAME@ALIAS, or a bundled model: latin or glyphs.  [default: latin]",
)
profile = click.option(
    "--profile",
    type=click.Choice(PROFILES),
    default=DEFAULT_PROFILE,
    show_default=True,
    help="Sizes and schedule: full for a GPU, quick for a laptop, sample for a trial.",
)
settings = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="Change a config key, as in schedule.steps=500.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="For the split and training.",
)
split_by = click.option(
    "--split-by",
    type=click.Choice(["book", "page"]),
    default="book",
    show_default=True,
    help="`page` splits at random, which scores recognising the book as much as the script.",
)
validation = click.option(
    "--validation",
    type=click.FloatRange(0, 1),
    default=SplitConfig.validation,
    show_default=True,
    help="The share held out to stop early and calibrate on. With 0, a single split marks no page ok.",
)
workers = click.option("--workers", type=click.IntRange(1), help="Processes to use.  [default: all cores]")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
