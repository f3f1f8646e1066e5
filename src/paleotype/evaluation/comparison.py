"""Several models' answers for the same pages, side by side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from statistics import fmean

from paleotype.console import counted
from paleotype.errors import PaleotypeError
from paleotype.evaluation.evaluate import Evaluation, long_book_note
from paleotype.evaluation.head_scores import flat_head_scores
from paleotype.evaluation.intervals import Interval, paired_differences, score_intervals
from paleotype.evaluation.log_loss import log_loss_by_book
from paleotype.evaluation.metrics import Outcome, Scores, score
from paleotype.evaluation.selection import Candidate, Recommendation, recommend
from paleotype.evaluation.suspects import Suspect, find_suspects

FEW_BOOKS = 30
NEAR_GUESSING = 0.95  # of the log loss of equal probabilities


@dataclass(frozen=True)
class Standing:
    """One model's scores and costs."""

    name: str
    intervals: dict[str, Interval]
    scores: Scores
    log_loss: float
    training_seconds: float
    pages_per_second: float
    model_bytes: int
    heads: dict[str, dict[str, float]]
    degraded: dict[str, float]


@dataclass(frozen=True)
class Difference:
    """The first model's scores less the second's, on the same pages."""

    first: str
    second: str
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class Comparison:
    """Several models' scores, their differences, and the one to use."""

    basis: str  # the pages that the standings were scored on, in words
    choice_basis: str  # and those that the recommendation rests on
    recommendation: Recommendation
    standings: list[Standing]  # in the order of the recommendation
    differences: list[Difference]
    suspects: list[Suspect]
    notes: tuple[str, ...]

    def metrics(self) -> dict[str, dict[str, float]]:
        """Return each model's figures by name, as `comparison.json` and MLflow hold them."""
        metrics = {}
        ranked = zip(self.standings, self.recommendation.ranking, strict=True)
        for rank, (model, place) in enumerate(ranked, 1):
            intervals = model.intervals | {
                f"{name}_over_{pair.second}": interval
                for pair in self.differences
                if pair.first == model.name
                for name, interval in pair.intervals.items()
            }
            figures = {"rank": rank, "validation_log_loss": place.log_loss, "log_loss": model.log_loss}
            for name, interval in intervals.items():
                figures |= {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}
            figures |= flat_level_scores(model.scores) | flat_head_scores(model.heads)
            figures |= flat_degraded_scores(model.degraded)
            metrics[model.name] = {name: round(number, 4) for name, number in figures.items()} | {
                "training_seconds": round(model.training_seconds, 1),
                "pages_per_second": round(model.pages_per_second, 1),
                "model_bytes": model.model_bytes,
            }
        return metrics


def flat_level_scores(scores: Scores) -> dict[str, float]:
    """Name each score by level of the taxonomy, as in `route_safe_share`."""
    return {
        f"{level}_{name}": value
        for level, own in scores.by_level.items()
        for name, value in asdict(own).items()
        if name != "pages" and value is not None
    }


def flat_degraded_scores(degraded: Mapping[str, float]) -> dict[str, float]:
    """Name the accuracy on each kind of degraded copy, and their mean, which is `degraded_accuracy`."""
    kinds = {f"degraded_{kind}_accuracy": share for kind, share in degraded.items()}
    return {"degraded_accuracy": fmean(degraded.values()), **kinds} if degraded else {}


def compare_models(
    evaluations: Mapping[str, Evaluation],
    validation: Mapping[str, Sequence[Outcome]] | None = None,
    folds: int = 0,
) -> Comparison:
    """Score the models on the pages that all were evaluated on, and recommend one.

    The recommendation rests on `validation`, each model's answers for held-out books that are not test
    books. If a model has none, or with `folds`, it rests on the evaluations themselves.
    """
    models = _on_the_same_pages(evaluations)
    held_out = dict(validation) if validation and all(validation.values()) else {}
    recommendation = recommend(
        [
            Candidate(name, held_out.get(name, each.outcomes), each.pages_per_second, each.model_bytes)
            for name, each in models.items()
        ]
    )
    order = [place.name for place in recommendation.ranking]
    differences = [
        Difference(first, second, paired_differences(models[first].outcomes, models[second].outcomes))
        for first, second in combinations(order, 2)
    ]
    items = [outcome.item for outcome in models[order[0]].outcomes]
    books = len({item.book for item in items} - {None})
    basis = counted(len(items), "page" if folds else "test page")
    basis += f" of {counted(books, 'book')}" if books else ""
    basis += f", in {folds} folds" if folds else ""
    notes = list(_notes(models))
    if (long_book := long_book_note(models[order[0]].outcomes)) and folds:  # a test's notes have it already
        notes.append(f"{order[0]}: {long_book}")
    if not folds and 0 < books < FEW_BOOKS:
        notes.append(
            f"With {counted(books, 'test book')}, the test scores are rough. "
            "`paleotype compare --folds 5` scores every book."
        )
    if not folds and not held_out and len(models) > 1:
        notes.append("With no validation books the test books made the choice, which flatters the winner.")
    classes = len({outcome.item.label for outcome in held_out.get(order[0], models[order[0]].outcomes)})
    if classes > 1 and recommendation.ranking[0].log_loss > NEAR_GUESSING * math.log(classes):
        notes.append("No model does much better than guessing. Add books, or merge classes that look alike.")
    # A model that is plainly worse would fill the list with its own mistakes.
    trusted = [
        each.name for each in recommendation.ranking if not (each.behind and each.behind.interval.low > 0)
    ]
    return Comparison(
        basis,
        "held-out books that are not test books" if held_out else basis,
        recommendation,
        [_standing(name, models[name]) for name in order],
        differences,
        find_suspects([*models[name].outcomes, *held_out.get(name, ())] for name in trusted),
        tuple(notes),
    )


def _standing(name: str, model: Evaluation) -> Standing:
    return Standing(
        name,
        score_intervals(model.outcomes),
        score(model.outcomes),
        log_loss_by_book(model.outcomes),
        model.training_seconds,
        model.pages_per_second,
        model.model_bytes,
        model.heads,
        model.degraded,
    )


def _on_the_same_pages(evaluations: Mapping[str, Evaluation]) -> dict[str, Evaluation]:
    """A model is not scored on books that its starting weights have seen, so no other may be."""

    def page(outcome: Outcome) -> tuple[str, str | None]:
        return outcome.item.key, outcome.item.book

    common = set.intersection(*(set(map(page, each.outcomes)) for each in evaluations.values()))
    if not common:
        raise PaleotypeError("Every test book was seen by one of the starting models. Add new books.")
    return {
        name: replace(
            each,
            outcomes=[outcome for outcome in each.outcomes if page(outcome) in common],
            degraded=each.degraded if len(set(map(page, each.outcomes))) == len(common) else {},
        )
        for name, each in evaluations.items()
    }


def _notes(models: Mapping[str, Evaluation]) -> Iterator[str]:
    """Give each note once, naming the models where it is not true of all."""
    for note in dict.fromkeys(note for model in models.values() for note in model.notes):
        names = [name for name, model in models.items() if note in model.notes]
        yield note if len(names) == len(models) else f"{', '.join(names)}: {note}"
