"""`paleotype classify --alto` and `--page-xml`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from paleotype.cli._answers import _by_status, _knows, _print, write_row
from paleotype.console import counted, progress
from paleotype.errors import PaleotypeError
from paleotype.inference.routes import COLUMN, Routes
from paleotype.spreadsheet import csv_line

if TYPE_CHECKING:
    from paleotype.inference.layout.segments import Level, SegmentPrediction
    from paleotype.inference.predictor import Model
    from paleotype.parallel import Executor

BOX = ("left", "top", "right", "bottom")


def classify_layouts(
    paths: Sequence[Path],
    *,
    kind: Literal["alto", "page-xml"],
    layouts: Path,
    output: Path | None,
    level: "Level" = "region",
    routes: Routes | None = None,
    model: "Model",
    executor: "Executor",
) -> bool:
    """Write a copy of each layout file with the answers, and print them. True if every scan has its copy."""
    from paleotype.inference.layout.batch import annotate_layouts

    if output is None or output.suffix.lower() in (".csv", ".jsonl", ".ndjson"):
        raise PaleotypeError(f"--{kind} writes a copy of each file. Give -o COPY.xml, or a folder.")
    statuses: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    safe = empty = 0
    files = annotate_layouts(paths, kind, layouts, output, model, executor, level)
    for file in progress(files, "Classifying", unit="file"):
        outcome = "failed" if file.failure else "up to date" if file.was_current else "written"
        outcomes[outcome] += 1
        empty += outcome == "written" and not file.segments
        if file.failure:
            _print(f"error: {file.scan}: {file.failure}", err=True)
        for segment in file.segments:
            row = _row(segment, level, routes)
            if not statuses:
                write_row(csv_line(row))
            write_row(csv_line(row.values()))
            statuses[segment.prediction.status] += 1
            safe += segment.prediction.safe_label not in (None, "blank")
    _print("Copies: " + ", ".join(f"{number:,} {name}" for name, number in outcomes.items()) + ".", err=True)
    if empty:
        _print(f"No text regions were found in {counted(empty, 'layout file')}.", err=True)
    if statuses:
        _print(
            f"{counted(statuses.total(), level)}: {_by_status(statuses)}. With a safe name: {safe:,}.",
            err=True,
        )
        _print(_knows(model), err=True)
    return not outcomes["failed"]


def _row(segment: "SegmentPrediction", level: "Level", routes: Routes | None) -> dict[str, object]:
    answer = segment.prediction
    row: dict[str, object] = {"path": answer.path, "page": answer.page, "region": segment.region}
    if level == "line":
        row["line"] = segment.line
    row |= {
        "status": answer.status,
        "label": answer.label,
        "confidence": answer.confidence and round(answer.confidence, 4),
        "message": answer.message,
        "safe_label": answer.safe_label,
        "iso15924": answer.iso15924,
        "production": answer.production,
    }
    if routes:
        row[COLUMN] = None if answer.status == "unreadable" else routes.pick(answer.safe_label)
    return row | dict(zip(BOX, segment.box or [None] * len(BOX), strict=True))
