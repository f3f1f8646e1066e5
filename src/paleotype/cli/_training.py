"""Arguments and options of the commands that read labelled collections."""

from collections.abc import Callable
from pathlib import Path

import click

from paleotype.config.schema import DEFAULT_MODELS
from paleotype.data.collection import PREFIX_END
from paleotype.errors import PaleotypeError

Sources = Path | list[Path] | dict[str, Path]
NO_PREFIXES = "paleotype.no_prefixes"


def _sources(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Sources:
    if ctx.meta.get(NO_PREFIXES):
        return [Path(str(click.Path(exists=True).convert(text, param, ctx))) for text in given]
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
    from paleotype.results import check_model_output

    return check_model_output(output)


output = click.option(
    "-o",
    "--output",
    metavar="MODEL.onnx",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_writable,
    help="The model file to write.",
)
encoding = click.option(
    "--encoding", metavar="NAME", help="Of a label table that is not Unicode, such as cp1252 or cp1251."
)
folds_by = click.option(
    "--folds-by",
    metavar="COLUMN",
    help="Let each fold hold out whole values of this column, such as source.  [default: books]",
)
_defaults = ", ".join(f"{model} for {kind}" for kind, model in DEFAULT_MODELS.items())
model_config = click.option(
    "--model",
    metavar="NAME|FILE",
    help=f"The model config.  [default: {_defaults}]",
)


def collections(command: Callable[..., None]) -> Callable[..., None]:
    """Add the argument `source`, which is one collection or several, and the option `encoding`."""
    no_prefixes = click.option(
        "--no-prefixes",
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=lambda ctx, _, given: ctx.meta.update({NO_PREFIXES: given}),
        help="Merge several collections so that classes of the same name become one class.",
    )
    argument = click.argument(
        "source", metavar="[PREFIX=]COLLECTION...", nargs=-1, required=True, callback=_sources
    )
    return argument(no_prefixes(encoding(command)))
