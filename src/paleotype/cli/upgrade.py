from pathlib import Path

import click


@click.command()
@click.argument(
    "folder", metavar="[DIR]", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def command(folder: Path | None) -> None:
    """Bring a project from an earlier paleotype up to date, keeping your edits.

    The files that it changes are first copied to before-upgrade/. Running it twice does no harm.
    """
    from paleotype.pipeline.upgrade import upgrade
    from paleotype.workspace import project_root

    for sentence in upgrade(folder or project_root()):
        click.echo(sentence)
