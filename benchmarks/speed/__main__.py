import compileall
import os
import platform
import sys
import traceback
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import loky

import paleotype
from benchmarks.speed.bench import Bench
from benchmarks.speed.rows import Row, heading

# Each name is a function of that module. Training comes last, as torch leaves threads in this process.
MAIN = {
    "classify": "classifying",
    "ocrd": "classifying",
    "one-page": "classifying",
    "repro": "pipeline",
    "lpq": "library",
    "training": "training",
    "epochs": "training",
}
OTHERS = {
    "formats": "classifying",
    "glyphs": "commands",
    "render": "commands",
    "audit": "commands",
    "explain": "commands",
    "sweep": "commands",
    "arrays": "library",
    "serving": "serving",
}
GPU = {"gpu-rates": "training", "gpu-accuracy": "commands"}
ALL = MAIN | OTHERS | GPU


@click.command()
@click.argument("scans", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--others", is_flag=True, help="Time everything else that users call.")
@click.option("--gpu", is_flag=True, help="Train the full profile. SCANS is then a labelled collection.")
@click.option("--only", type=click.Choice(ALL), multiple=True, help="Just this; repeat for more.")
@click.option("--tiny", is_flag=True, help="Check that it all runs. The figures then mean nothing.")
def main(scans: Path, others: bool, gpu: bool, only: tuple[str, ...], tiny: bool) -> None:
    """Time paleotype beside its baselines on the JPEGs in SCANS, and print a Markdown table.

    The exit status is 1 if a row could not be measured, or missed its `must`.
    """
    if not any(scans.rglob("*.jpg")):
        raise click.UsageError(f"There are no .jpg files in {scans}.")
    chosen = only or [*(OTHERS if others else ()), *(GPU if gpu else ())] or MAIN
    compileall.compile_dir(Path(paleotype.__file__).parent, quiet=1)  # as pip does for the baselines
    click.echo(f"{_processor()}, {loky.cpu_count()} cores, Python {platform.python_version()}\n\n{heading()}")
    good = True
    with TemporaryDirectory() as scratch, chdir(scratch):
        os.environ.pop("DVC_ROOT", None)
        os.environ.update(
            PALEOTYPE_CACHE=f"{scratch}/cache",
            DVC_SITE_CACHE_DIR=f"{scratch}/dvc",
            MLFLOW_TRACKING_URI=f"sqlite:///{scratch}/mlflow.db",
            OPTUNA_STORAGE=f"sqlite:///{scratch}/optuna.db",
        )
        bench = Bench(scans, Path(scratch), tiny)
        for name in (name for name in ALL if name in chosen):
            try:
                row: Row
                for row in getattr(import_module(f"benchmarks.speed.{ALL[name]}"), name.replace("-", "_"))(
                    bench
                ):
                    click.echo(row.line())
                    good &= tiny or row.meets(row.must)
            except Exception:  # the other rows are still worth having
                traceback.print_exc()
                click.echo(f"| `{name}` could not be measured |")
                good = False
    sys.exit(not good)


def _processor() -> str:
    facts = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    names = (line.partition(": ")[2] for line in facts if line.startswith("model name"))
    return next(names, platform.machine())


if __name__ == "__main__":
    main()
