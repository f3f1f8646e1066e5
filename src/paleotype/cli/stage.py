import gc

import click

from paleotype.pipeline.stages import COMMON_STAGES, MODEL_STAGES, run_stage


@click.command(hidden=True)
@click.argument("name", type=click.Choice([*COMMON_STAGES, *MODEL_STAGES]))
@click.argument("model", required=False)
def command(name: str, model: str | None) -> None:
    """Run one stage of dvc.yaml. `dvc repro` calls this."""
    if (name in MODEL_STAGES) != (model is not None):
        raise click.UsageError(f"The stages that take a MODEL are {', '.join(MODEL_STAGES)}.")
    for line in run_stage(name, model):
        click.echo(line)
    gc.freeze()  # or Python spends seconds on exit collecting the objects of torch and MLflow
