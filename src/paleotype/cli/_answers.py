"""How `classify` speaks to a person."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, get_args

import click

from paleotype.console import counted, listed
from paleotype.inference.prediction import Prediction, Status

if TYPE_CHECKING:
    from paleotype.inference.batch.run import Summary
    from paleotype.inference.layout.batch import Annotated
    from paleotype.inference.predictor import Model

SHOWN = 5
BAR_WIDTH = 30


def show_page(prediction: Prediction, classes: Sequence[str]) -> None:
    verdict = f"{prediction.label} ({prediction.status})" if prediction.label else prediction.status
    _print(f"{prediction.path}: {verdict}")
    _show_likeliest(prediction.probabilities, SHOWN)
    if prediction.second_label:
        _print(f"{prediction.second_share:.0%} of the text is in {prediction.second_label}.")
    for name, answer in prediction.heads.items():
        if answer.kind == "multi":
            _print(f"{name}: {'  '.join(answer.labels) or 'none'}")
            _show_likeliest(answer.probabilities, len(answer.labels))
        else:
            _print(f"{name}: {answer.label} ({answer.confidence:.1%})")
    if prediction.message:
        _print(f"Note: {prediction.message}")
    if prediction.label:
        _print(f"The model knows {listed(classes, most=20)}.", err=True)


def _show_likeliest(probabilities: dict[str, float], count: int) -> None:
    likeliest = Counter(probabilities).most_common(count)
    width = max((len(name) for name, _ in likeliest), default=0)
    for name, probability in likeliest:
        _print(f"  {name:<{width}} {probability:6.1%} {_bar(probability)}".rstrip())


def show_summary(summary: "Summary", model: "Model") -> None:
    earlier = f" ({summary.earlier:,} from an earlier run)" if summary.earlier else ""
    lines = [f"{counted(summary.statuses.total(), 'page')}{earlier}: {_by_status(summary.statuses)}."]
    if summary.scripts:
        scripts = ", ".join(f"{name} {pages:,}" for name, pages in summary.scripts.most_common())
        lines.append(f"Pages marked ok: {scripts}.")
    lines.append(_knows(model))
    if summary.other_rows:
        lines.append(
            f"The output also keeps {counted(summary.other_rows, 'row')} of files not found in this run."
        )
    if summary.not_sorted:
        lines.append(
            f"Not sorted, as another file is there: {listed([str(path) for path in summary.not_sorted])}."
        )
    if summary.statuses["unreadable"]:
        lines.append("The message of each unreadable row gives the cause. The same command tries them again.")
    for line in lines:
        _print(line, err=True)


def show_regions(files: Iterable["Annotated"], model: "Model") -> bool:
    """One row a region as the copies are written. True if every file has its copy."""
    from paleotype.console import progress
    from paleotype.spreadsheet import csv_line

    statuses: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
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


def _by_status(statuses: Counter[str]) -> str:
    return ", ".join(f"{statuses[name]:,} {name}" for name in get_args(Status))


def _knows(model: "Model") -> str:
    return f"The model ({model.identity}) knows only: {listed(model.classes, most=20)}."


def _bar(probability: float) -> str:
    whole, eighths = divmod(round(probability * BAR_WIDTH * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths]


def _print(line: str, err: bool = False) -> None:
    """A name or a label could hold a terminal's control codes."""
    click.echo(
        "".join(ascii(sign)[1:-1] if sign < " " or "\x7f" <= sign < "\xa0" else sign for sign in line),
        err=err,
    )


def write_row(line: str) -> None:
    sys.stdout.write(line)
    sys.stdout.flush()  # whatever reads the pipe sees each page as it is done
