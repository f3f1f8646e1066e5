"""Arguments and options of the commands that read labelled collections."""

import os
from pathlib import Path

import click

from paleotype.config.schema import DEFAULT_MODELS
from paleotype.data.collection import PREFIX_END
from paleotype.errors import PaleotypeError


def _sources(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Path | dict[str, Path]:
    named: dict[str, Path] = {}
    for text in given:
        prefix, equals, rest = text.partition("=")
        plain = not equals or Path(text).exists()
        path = click.Path(exists=True, path_type=Path).convert(text if plain else rest, param, ctx)
        source = Path(str(path))
        if plain and len(given) == 1:
            return source
        if plain:
            prefix = (source if source.is_dir() else source.parent).resolve().name
        if prefix in named or not prefix or PREFIX_END in prefix:
            raise PaleotypeError(
                f"{text} needs a prefix of its own, with no {PREFIX_END}. Write PREFIX={source}."
            )
        named[prefix] = source
    return named


def _writable(ctx: click.Context, param: click.Parameter, output: Path) -> Path:
    """Before the training, not after it."""
    if output.suffix != ".onnx":
        raise PaleotypeError(f"{output} is not a name for a model file. End it in .onnx.")
    folder = next(folder for folder in output.absolute().parents if folder.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise PaleotypeError(f"{output} cannot be written in {folder}. Choose another folder.")
    return output


output = click.option(
    "-o",
    "--output",
    metavar="MODEL.onnx",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_writable,
    help="The model file to write.",
)
collections = click.argument(
    "source", metavar="[PREFIX=]COLLECTION...", nargs=-1, required=True, callback=_sources
)
_defaults = ", ".join(f"{model} for {kind}" for kind, model in DEFAULT_MODELS.items())
model_config = click.option(
    "--model",
    metavar="NAME|FILE",
    help=f"The model config.  [default: {_defaults}]",
)


def default_model(kind: str) -> str:
    model = DEFAULT_MODELS[kind]
    click.echo(f"The collection holds {kind}, so the model is {model}. --model chooses another.", err=True)
    return model
