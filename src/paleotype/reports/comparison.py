"""A comparison of models, for the terminal, as a page, and as a table of doubtful labels."""

import json
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

import numpy as np
from rich.console import Console
from rich.table import Column, Table

from paleotype.config.schema import ViewConfig
from paleotype.data.collection import Item
from paleotype.data.reading import page_name
from paleotype.errors import UnreadableImageError
from paleotype.evaluation.comparison import Comparison, Standing
from paleotype.evaluation.degraded import DEGRADATIONS
from paleotype.evaluation.head_scores import in_words
from paleotype.evaluation.intervals import SCORES, Interval
from paleotype.evaluation.metrics import LevelScores
from paleotype.evaluation.selection import Ranked
from paleotype.evaluation.suspects import one_for_each_book
from paleotype.io.decoding import read_scan
from paleotype.io.pictures import data_uri
from paleotype.io.report_mark import PAGE
from paleotype.parallel import Executor
from paleotype.reports.folders import Content, Destination
from paleotype.reports.pages import render_page
from paleotype.reports.thumbnails import thumbnails
from paleotype.spreadsheet import write_csv
from paleotype.taxonomy import LEVELS
from paleotype.views.inputs import VIEWS, cut_inputs

PICTURED = 24
PRINTED = 5
THUMBNAIL = 280
LETTERS = ViewConfig("patches", size=THUMBNAIL, line_height=40)  # large enough to judge the script by
COSTS = ("training", "pages/s", "size")
CHOICE = ("books", "log loss", "accuracy", "beside the first")
METRICS, SUSPECTS = "comparison.json", "suspects.csv"
ABOUT = ["comparison"]  # any comparison may replace another, which MLflow keeps


def check_comparison_folder(folder: Path, collections: Iterable[Path]) -> None:
    """Raise unless a comparison can be written to the folder with nothing lost. Call it before training."""
    destination = Destination(folder, ABOUT)
    destination.check(METRICS, SUSPECTS)
    for collection in collections:
        destination.check_apart_from(collection)


def write_comparison(comparison: Comparison, folder: Path) -> list[Path]:
    """Write the comparison's page, its figures as JSON and its table of doubtful labels. Return the files."""
    files: dict[str, Content] = {
        METRICS: json.dumps(comparison.metrics(), indent=2) + "\n",
        SUSPECTS: lambda path: _write_suspects(comparison, path),
    }
    Destination(folder, ABOUT).write(_page(comparison, Executor(1)), files)
    return [folder / name for name in (PAGE, *files)]


def print_comparison(comparison: Comparison) -> None:
    """Print the tables, the likeliest wrong labels and the notes. The recommendation is left to follow."""
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"Ranking by log loss on {comparison.choice_basis}", style="bold", soft_wrap=True)
    ranking = _table("model", *CHOICE)
    for place in comparison.recommendation.ranking:
        ranking.add_row(place.name, *_choice(place))
    console.print(ranking)
    console.print(f"\nScores in % on {comparison.basis}, with 95% intervals", style="bold", soft_wrap=True)
    scores = _table("model", *(name.replace(" ", "\n", 1) for name in SCORES.values()), *COSTS)
    for model in comparison.standings:
        scores.add_row(model.name, *map(_score, model.intervals.values()), *_costs(model))
    console.print(scores)
    for model in comparison.standings:
        for name, own in model.heads.items():
            console.print(f"{model.name}, {name}: {in_words(own)}", soft_wrap=True)
    if degraded := _degraded(comparison):
        shares = ", ".join(f"{name} {cells[0]}" for name, cells in degraded.items())
        console.print(f"Accuracy on degraded copies of those pages: {shares}", soft_wrap=True)
    if levels := _levels(comparison):
        console.print("\nBy level: best guess right; pages with a safe label, at its precision", style="bold")
        by_level = _table("model", *LEVELS)
        for name, row in levels.items():
            by_level.add_row(name, *row)
        console.print(by_level)
    if comparison.differences:
        console.print("\nDifferences on the same books, in points", style="bold")
        differences = _table("models", *SCORES.values())
        for pair in comparison.differences[: len(comparison.standings) - 1]:  # those of the recommended model
            cells = (f"{interval.verdict}\n{_difference(interval)}" for interval in pair.intervals.values())
            differences.add_row(f"{pair.first}\nvs {pair.second}", *cells)
        console.print(differences)
    if comparison.suspects:
        console.print("\nLikeliest wrong labels", style="bold")
        for suspect in one_for_each_book(comparison.suspects)[:PRINTED]:
            console.print(
                f"{page_name(suspect.item)}: labelled {suspect.item.label}, "
                f"looks like {suspect.suggestion} ({suspect.suggestion_probability:.0%})",
                soft_wrap=True,
            )
    for note in comparison.notes:
        console.print(f"note: {note}", soft_wrap=True)


def _page(comparison: Comparison, executor: Executor) -> str:
    suspects = one_for_each_book(comparison.suspects)[:PICTURED]
    items = [suspect.item for suspect in suspects]
    return render_page(
        "comparison.html",
        comparison=comparison,
        score_names=SCORES,
        columns=[*SCORES.values(), *COSTS],
        choice_columns=CHOICE,
        choice=_choice,
        degradations=["mean", *(kind.replace("_", " ") for kind in DEGRADATIONS)],
        degraded=_degraded(comparison),
        level_names=LEVELS,
        levels=_levels(comparison),
        score=_score,
        difference=_difference,
        costs=_costs,
        in_words=in_words,
        suspects=suspects,
        pictures=thumbnails(items, THUMBNAIL, executor),
        letters={item.key: _letters(item) for item in items},
    )


def _write_suspects(comparison: Comparison, path: Path) -> None:
    header = ("path", "page", "book", "label", "suggestion", "label_probability", "suggestion_probability")
    rows = (
        (
            *(
                suspect.item.name,
                suspect.item.page,
                suspect.item.book,
                suspect.item.label,
                suspect.suggestion,
            ),
            *(round(suspect.label_probability, 4), round(suspect.suggestion_probability, 4)),
        )
        for suspect in comparison.suspects
    )
    write_csv(path, header, rows)


def _table(first: str, *others: str) -> Table:
    # Fold rather than cut short, so that a narrow terminal loses no digit.
    columns = (Column(name, justify="right", overflow="fold") for name in others)
    return Table(Column(first, overflow="fold"), *columns, box=None, pad_edge=False)


def _choice(place: Ranked) -> tuple[str, ...]:
    verdicts = {"better": "worse", "worse": "better", "cannot tell": "cannot tell"}
    lead = place.behind and place.behind.interval
    beside = (
        f"{verdicts[lead.verdict]}: {lead.value:+.2f} ({lead.low:+.2f}, {lead.high:+.2f})" if lead else ""
    )
    return f"{place.books:,}", f"{place.log_loss:.2f}", f"{place.accuracy:.1%}", beside


def _degraded(comparison: Comparison) -> dict[str, list[str]]:
    def cells(own: dict[str, float]) -> list[str]:
        return [
            f"{fmean(own.values()):.1%}",
            *(f"{own[kind]:.0%}" if kind in own else "" for kind in DEGRADATIONS),
        ]

    return {model.name: cells(model.degraded) for model in comparison.standings if model.degraded}


def _levels(comparison: Comparison) -> dict[str, list[str]]:
    def cell(own: LevelScores | None) -> str:
        if own is None:
            return ""
        precision = "" if own.safe_precision is None else f" at {own.safe_precision:.1%}"
        return f"{own.accuracy:.1%}; {own.safe_share:.0%}{precision}"

    scored = {model.name: model.scores.by_level for model in comparison.standings}
    return {name: [cell(own.get(level)) for level in LEVELS] for name, own in scored.items() if own}


def _score(interval: Interval) -> str:
    return f"{100 * interval.value:.1f} ({100 * interval.low:.0f}–{100 * interval.high:.0f})"


def _difference(interval: Interval) -> str:
    return f"{100 * interval.value:+.1f} ({100 * interval.low:+.1f}, {100 * interval.high:+.1f})"


def _costs(model: Standing) -> tuple[str, str, str]:
    return (
        f"{model.training_seconds:,.{int(model.training_seconds < 10)}f} s",
        f"{model.pages_per_second:,.1f}",
        f"{model.model_bytes / 1e6:.1f} MB",
    )


def _letters(item: Item) -> str:
    try:
        patches = cut_inputs(read_scan(item.ref, VIEWS[LETTERS.name].long_side), LETTERS).pixels
    except UnreadableImageError:
        return ""
    return data_uri(np.asarray(patches[0])) if len(patches) else ""
