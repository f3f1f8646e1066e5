"""Several models' answers for the same pages, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

from paleotype.console import counted
from paleotype.evaluation.head_scores import flat_head_scores, head_scores
from paleotype.evaluation.intervals import Interval, paired_differences, score_intervals
from paleotype.evaluation.metrics import Outcome, Scores, score
from paleotype.evaluation.suspects import Suspect, find_suspects

FEW_BOOKS = 30


class Measured(Protocol):
    @property
    def outcomes(self) -> Sequence[Outcome]: ...
    @property
    def training_seconds(self) -> float: ...
    @property
    def pages_per_second(self) -> float: ...
    @property
    def model_bytes(self) -> int: ...
    @property
    def notes(self) -> Sequence[str]: ...


@dataclass(frozen=True)
class Standing:
    name: str
    intervals: dict[str, Interval]
    scores: Scores
    training_seconds: float
    pages_per_second: float
    model_bytes: int
    heads: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Difference:
    first: str
    second: str
    intervals: dict[str, Interval]  # the first's scores less the second's


@dataclass(frozen=True)
class Comparison:
    basis: str  # what the models were scored on
    standings: list[Standing]  # the most accurate first
    differences: list[Difference]
    suspects: list[Suspect]
    notes: tuple[str, ...]

    def metrics(self) -> dict[str, dict[str, float]]:
        metrics = {}
        for model in self.standings:
            intervals = model.intervals | {
                f"{name}_over_{pair.second}": interval
                for pair in self.differences
                if pair.first == model.name
                for name, interval in pair.intervals.items()
            }
            metrics[model.name] = {
                **{
                    f"{name}{end}": round(number, 4)
                    for name, interval in intervals.items()
                    for end, number in (
                        ("", interval.value),
                        ("_low", interval.low),
                        ("_high", interval.high),
                    )
                },
                **{name: round(number, 4) for name, number in flat_head_scores(model.heads).items()},
                "training_seconds": round(model.training_seconds, 1),
                "pages_per_second": round(model.pages_per_second, 1),
                "model_bytes": model.model_bytes,
            }
        return metrics


def compare_models(models: Mapping[str, Measured], folds: int = 0) -> Comparison:
    """`folds` is 0 where the outcomes come from one split."""
    standings = [
        Standing(
            name,
            score_intervals(model.outcomes),
            score(model.outcomes),
            model.training_seconds,
            model.pages_per_second,
            model.model_bytes,
            head_scores(model.outcomes),
        )
        for name, model in models.items()
    ]
    standings.sort(key=lambda standing: -standing.scores.accuracy)
    differences = [
        Difference(first, second, paired_differences(models[first].outcomes, models[second].outcomes))
        for first, second in combinations([standing.name for standing in standings], 2)
    ]
    items = [outcome.item for outcome in models[standings[0].name].outcomes]
    books = len({item.book for item in items} - {None})
    basis = counted(len(items), "page" if folds else "test page")
    basis += f" of {counted(books, 'book')}" if books else ""
    basis += f", in {folds} folds" if folds else ""
    notes = list(_notes(models))
    if not folds and 0 < books < FEW_BOOKS:
        notes.append(
            f"With {counted(books, 'test book')}, only a large difference can be told from chance. "
            "`paleotype compare --folds 5` scores every book."
        )
    # A model that is plainly worse would fill the list with its own mistakes.
    best = standings[0].name
    beaten = {
        pair.second for pair in differences if pair.first == best and pair.intervals["accuracy"].low > 0
    }
    suspects = find_suspects(model.outcomes for name, model in models.items() if name not in beaten)
    return Comparison(basis, standings, differences, suspects, tuple(notes))


def _notes(models: Mapping[str, Measured]) -> Iterator[str]:
    """Each once, naming the models where it is not true of all."""
    for note in dict.fromkeys(note for model in models.values() for note in model.notes):
        names = [name for name, model in models.items() if note in model.notes]
        yield note if len(names) == len(models) else f"{', '.join(names)}: {note}"
