from pathlib import Path
from typing import TextIO

import click

from paleotype.cli import _options
from paleotype.errors import PaleotypeError


@click.command()
@click.argument("fonts", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new folder."
)
@click.option("--books", type=click.IntRange(1), default=10, show_default=True, help="In each face.")
@click.option("--pages", type=click.IntRange(1), default=2, show_default=True, help="In each book.")
@click.option(
    "--height", type=click.IntRange(128, 8000), default=720, show_default=True, help="Of the tallest page."
)
@click.option("--text", type=click.File(encoding="utf-8-sig"), help="Draw the words from this UTF-8 file.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For text and design.")
@_options.workers
def command(
    fonts: tuple[Path, ...],
    output: Path,
    books: int,
    pages: int,
    height: int,
    text: TextIO | None,
    seed: int,
    workers: int | None,
) -> None:
    """Render a labelled collection of pages from fonts.

    FONTS are .ttf or .otf files, or folders of them; each face is a class. Without any, five open faces
    that come with the installation are used.
    """
    from paleotype.parallel import Executor
    from paleotype.synthesis.fonts import find_faces
    from paleotype.workflows.rendering import render_collection

    try:
        words = text.read() if text else None
    except UnicodeDecodeError:
        raise PaleotypeError("The file given to --text is not UTF-8. Save it as UTF-8.") from None
    count = render_collection(
        output,
        find_faces(fonts),
        books=books,
        pages=pages,
        height=height,
        seed=seed,
        text=words,
        executor=Executor(workers),
    )
    click.echo(f"Rendered {count} pages in {output}")
