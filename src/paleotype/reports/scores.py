"""One model's scores, for the terminal."""

from collections.abc import Iterable, Mapping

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
) -> None:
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
    for name, of_head in heads.items():
        console.print(f"  {name}, on {counted(int(of_head['pages']), 'page')}: {in_words(of_head)}")
    console.print()

    figures = (Column(name, justify="right") for name in ("precision", "recall", "F1", "pages"))
    table = Table("class", *figures, box=None)
    for label, own in scores.by_class.items():
        table.add_row(label, f"{own.precision:.1%}", f"{own.recall:.1%}", f"{own.f1:.1%}", str(own.pages))
    console.print(table)
    for mistake in scores.commonest_confusions[:3]:
        console.print(f" {mistake.truth} taken for {mistake.predicted}: {counted(mistake.pages, 'page')}")
    for note in notes:
        console.print(f"note: {note}")
