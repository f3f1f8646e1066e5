"""`paleotype pretrain`: teach a network rendered letters."""

from pathlib import Path

import click

from paleotype.cli import _options, _training


@click.command()
@click.argument("fonts", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@_training.output
@_options.profile
@_options.settings
@_options.seed
def command(
    fonts: tuple[Path, ...], output: Path, profile: str, settings: tuple[str, ...], seed: int
) -> None:
    """Teach a network the letters of many Latin FONTS, for other models to start from.

    If it is interrupted, the same command goes on from the last checkpoint.
    """
    from paleotype.config.loading import load_model_config, parse_settings
    from paleotype.files import project_template, write_atomically
    from paleotype.results import check_model_output
    from paleotype.training.pretraining import pretrain

    path = project_template() / "configs" / "pretraining" / "letters.yaml"
    config = load_model_config(path, profile, {"seed": seed, **parse_settings(settings)})
    # The output is checked again, as the training may have taken hours.
    done = pretrain(fonts, config, lambda content: write_atomically(check_model_output(output), content))
    click.echo(f"Wrote {output}. It reads {done.letters_read:.0%} of the letters of {done.faces} faces.")
    click.echo(f"Use it with `paleotype train --set network.start={output}`.")
    for note in done.notes:
        click.echo(f"note: {note}")
