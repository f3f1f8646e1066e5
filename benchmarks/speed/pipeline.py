"""`dvc repro` with nothing changed."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dvc.repo import Repo

from benchmarks.speed.bench import PALEOTYPE, Bench, python
from benchmarks.speed.rows import Row


def repro(bench: Bench) -> Iterator[Row]:
    """On a new project. Stand-ins take the place of trained models, which DVC never opens a second time."""
    project = bench.folder()
    dvc = partial(python, "-m", "dvc", cwd=project)
    python(*PALEOTYPE, "init", project)
    dvc("repro", "configure", "split")
    with Repo(str(project)) as repo:
        for output in (Path(output.fs_path) for stage in repo.index.stages for output in stage.outs):
            if not output.exists():
                output.parent.mkdir(parents=True, exist_ok=True)
                output.write_text("{}\n")
    dvc("commit", "--force")
    if (run := re.findall(r"Running stage '(.*)'", dvc("repro"))) != ["ingest"]:
        raise RuntimeError(f"With nothing changed, these stages ran: {run}")
    ours, status = bench.best(partial(dvc, "repro"), partial(dvc, "status"))
    yield Row("`dvc repro`, nothing changed", ours, "", "`dvc status`", status, "time", 3, 2)
