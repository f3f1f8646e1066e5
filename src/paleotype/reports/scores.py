"""One model's scores, for the terminal."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple
from statistics import mean
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from paleotype.console import counted
from paleotype.evaluation.head_scores import in_words
from paleotype.evaluation.intervals import SCORES, Interval
from paleotype.evaluation.metrics import Scores

MANY_CLASSES = 15


def print_scores(
    title: str,
    scores: Scores,
    intervals: Mapping[str, Interval],
    heads: Mapping[str, Mapping[str, float]],
    notes: Iterable[str],
    degraded: Mapping[str, float] | None = None,
) -> None:
    """Print the headline scores with their intervals, then those by level and by class."""
    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    console.print(f"{title}: {counted(scores.pages, 'page')}", style="bold")
    for key, name in SCORES.items():
        interval = intervals[key]
        console.print(
            f"  {name:17} {interval.value:6.1%}  (95% interval {interval.low:.1%} to {interval.high:.1%})"
        )
    if len(scores.labels) > MANY_CLASSES:
        console.print(f"  {'in the top five':17} {scores.top5_accuracy:6.1%}")
    right = "" if scores.ok_precision is None else f"  (of those, {scores.ok_precision:.1%} right)"
    console.print(f"  {'marked ok':17} {scores.ok_share:6.1%}{right}")
    if degraded:
        kinds = ", ".join(f"{kind.replace('_', ' ')} {share:.0%}" for kind, share in degraded.items())
        console.print(f"  {'degraded copies':17} {mean(degraded.values()):6.1%}  ({kinds})")
    for name, of_head in heads.items():
        console.print(f"  {name}, on {counted(int(of_head['pages']), 'page')}: {in_words(of_head)}")
    console.print()

    if scores.by_level:
        console.print(
            _shares_table("level", ("best guess right", "safe", "of those, right"), scores.by_level)
        )
        console.print(
            _shares_table("branch", ("safe", "of those, right", "ok", "of those, right"), scores.by_branch)
        )
    figures = (Column(name, justify="right") for name in ("precision", "recall", "F1", "pages"))
    table = Table("class", *figures, box=None)
    for label, own in scores.by_class.items():
        table.add_row(label, f"{own.precision:.1%}", f"{own.recall:.1%}", f"{own.f1:.1%}", str(own.pages))
    console.print(table)
    for mistake in scores.commonest_confusions[:3]:
        console.print(f" {mistake.truth} taken for {mistake.predicted}: {counted(mistake.pages, 'page')}")
    for note in notes:
        console.print(f"note: {note}")


def _shares_table(first: str, columns: Iterable[str], rows: Mapping[Any, Any]) -> Table:
    """Each row is a dataclass of a number of pages and then shares."""
    table = Table(
        first, *(Column(name, justify="right") for name in ("pages", *columns)), box=None, caption=""
    )
    for name, own in rows.items():
        pages, *shares = astuple(own)
        table.add_row(name, str(pages), *("" if share is None else f"{share:.1%}" for share in shares))
    return table
