from pathlib import Path
from typing import TextIO

import click
from click.core import ParameterSource

from paleotype.cli import _options
from paleotype.console import counted
from paleotype.errors import PaleotypeError

KINDS = ("pages", "lines", "glyphs")
ONLY_FOR = {
    "books": ("pages", "lines"),
    "pages": ("pages",),
    "mixed": ("pages",),
    "lines": ("lines",),
    "count": ("glyphs",),
    "alphabet": ("glyphs",),
    "characters": ("glyphs",),
}
LOWEST_PAGE, HIGHEST_GLYPH = 128, 512


@click.command(context_settings={"show_default": True})
@click.argument("fonts", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new folder."
)
@click.option("--kind", type=click.Choice(KINDS), default="pages")
@click.option("--books", type=click.IntRange(1), default=10, help="In each face.")
@click.option("--pages", type=click.IntRange(1), default=2, help="In each book.")
@click.option("--lines", type=click.IntRange(1), default=20, help="In each book, with --kind lines.")
@click.option("--mixed", type=click.FloatRange(0, 1), default=0, help="The share of books in two faces.")
@click.option("--count", type=click.IntRange(1), default=186_120, help="Glyphs in all.")
@click.option(
    "--height", type=click.IntRange(16, 8000), help="In pixels.  [default: 720 for pages, or else 64]"
)
@click.option(
    "--text", type=click.File(encoding="utf-8-sig"), help="Draw the words or letters of this UTF-8 file."
)
@click.option("--characters", metavar="TEXT", help="Draw these glyphs.")
@click.option(
    "--alphabet",
    metavar="NAME|TABLE",
    help="ascii, modi-devanagari, or a table of label and character.  [default: ascii]",
)
@click.option(
    "--distortion",
    type=click.Choice(["none", "noise", "scan", "handwriting"]),
    help="Pages and lines take none or scan.  [default: noise for glyphs, or else none]",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="For text, design and distortion.")
@_options.workers
def command(
    fonts: tuple[Path, ...],
    output: Path,
    kind: str,
    books: int,
    pages: int,
    lines: int,
    mixed: float,
    count: int,
    height: int | None,
    text: TextIO | None,
    characters: str | None,
    alphabet: str | None,
    distortion: str | None,
    seed: int,
    workers: int | None,
) -> None:
    """Render a labelled collection of pages, lines or glyphs from fonts.

    FONTS are font files, or folders of them. Without any, open fonts that come with the installation are
    used. Pages and lines are labelled with their face; glyphs with character, family, bold and italic.
    """
    from paleotype.console import say
    from paleotype.parallel import Executor
    from paleotype.synthesis.alphabets import alphabet_of, read_alphabet
    from paleotype.synthesis.collections import render_collection, render_glyphs
    from paleotype.synthesis.fonts import find_faces

    height = height or (720 if kind == "pages" else 64)
    _check_kind(kind, height, distortion)
    if [text, characters, alphabet].count(None) < 2:
        raise PaleotypeError("--text, --characters and --alphabet each say what to draw. Give only one.")
    try:
        content = text.read() if text else characters
    except UnicodeDecodeError:
        raise PaleotypeError("The file given to --text is not UTF-8. Save it as UTF-8.") from None
    faces, notes = find_faces(fonts)
    for note in notes:
        say(note)
    if kind == "glyphs":
        total = render_glyphs(
            output,
            read_alphabet(alphabet or "ascii") if content is None else alphabet_of(content),
            faces,
            count=count,
            size=height,
            distortion=distortion or "noise",
            seed=seed,
            executor=Executor(workers),
        )
    else:
        total = render_collection(
            output,
            faces,
            books=books,
            pages=lines if kind == "lines" else pages,
            height=height,
            seed=seed,
            text=content,
            lines=kind == "lines",
            mixed=mixed,
            damaged=distortion == "scan",
            executor=Executor(workers),
        )
    click.echo(f"Rendered {counted(total, kind.removesuffix('s'))} in {output}")


def _check_kind(kind: str, height: int, distortion: str | None) -> None:
    """An option that would be ignored means that the user expects another kind."""
    source = click.get_current_context().get_parameter_source
    for option, kinds in ONLY_FOR.items():
        if kind not in kinds and source(option) is not ParameterSource.DEFAULT:
            raise PaleotypeError(f"--{option} is not for {kind}. Leave it out, or give --kind {kinds[0]}.")
    if kind != "glyphs" and distortion in ("noise", "handwriting"):
        raise PaleotypeError(f"--distortion {distortion} is not for {kind}. Give --kind glyphs.")
    if kind == "pages" and height < LOWEST_PAGE:
        raise PaleotypeError(
            f"A page of {height} px holds no text. Give a --height of {LOWEST_PAGE} or more."
        )
    if kind != "pages" and height > HIGHEST_GLYPH:
        raise PaleotypeError(f"{height} px is too high for {kind}. Give a --height up to {HIGHEST_GLYPH}.")
