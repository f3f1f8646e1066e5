"""`paleotype classify --alto` and `--page-xml`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from paleotype.cli._answers import _by_status, _knows, _print, write_row
from paleotype.console import counted, progress
from paleotype.errors import PaleotypeError
from paleotype.spreadsheet import csv_line

if TYPE_CHECKING:
    from paleotype.inference.predictor import Model
    from paleotype.parallel import Executor

Level = Literal["region", "line"]


def classify_layouts(
    paths: Sequence[Path],
    *,
    kind: Literal["alto", "page-xml"],
    layouts: Path,
    output: Path | None,
    level: Level = "region",
    routes: object = None,
    model: "Model",
    executor: "Executor",
) -> bool:
    """Write a copy of each layout file with the answers, and print them. True if every file has its copy."""
    from paleotype.inference.layout.batch import annotate_layouts

    if output is None or output.suffix.lower() in (".csv", ".jsonl", ".ndjson"):
        raise PaleotypeError(f"--{kind} writes a copy of each file. Give -o COPY.xml, or a folder.")
    statuses: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    files = annotate_layouts(paths, kind, layouts, output, model, executor)
    for file in progress(files, "Classifying", unit="file"):
        outcomes["failed" if file.failure else "up to date" if file.was_current else "written"] += 1
        if file.failure:
            _print(f"error: {file.scan}: {file.failure}", err=True)
        for region, answer in file.regions:
            if not statuses:
                write_row(csv_line(["path", "page", "region", "status", "label", "confidence", "message"]))
            statuses[answer.status] += 1
            confidence = answer.confidence and round(answer.confidence, 4)
            cells = [file.scan, answer.page, region, answer.status, answer.label, confidence, answer.message]
            write_row(csv_line(cells))
    _print("Copies: " + ", ".join(f"{number:,} {name}" for name, number in outcomes.items()) + ".", err=True)
    if statuses:
        _print(f"{counted(statuses.total(), 'region')}: {_by_status(statuses)}.", err=True)
        _print(_knows(model), err=True)
    return not outcomes["failed"]
