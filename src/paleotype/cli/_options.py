"""Arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Any

import click

from paleotype.config.schema import DEFAULT_PROFILE, PROFILES, SplitConfig
from paleotype.io.locations import is_url


class PathOrAddress(click.Path):
    """A source: an http address, which stays text, or the path of something that exists."""

    def __init__(self) -> None:
        super().__init__(exists=True, readable=False, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if is_url(value):
            return value
        if any(map(os.path.isfile, Path(value).parents)):  # a member of a ZIP file
            return Path(value)
        return super().convert(value, param, ctx)


collection = click.argument("source", metavar="COLLECTION", type=click.Path(exists=True, path_type=Path))
model_file = click.option(
    "-m",
    "--model",
    metavar="MODEL",
    help="A model file, models:/NAME@ALIAS, or one of library, latin or glyphs.  [default: library]",
)
only = click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="Answer only within this part of the model's taxonomy. Give it once for each part.",
)
precision = click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="The share of safe answers that should be right, such as 0.99.  [default: the model's own]",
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
