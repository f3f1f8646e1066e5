"""The likeliest wrong labels: pages that models which never saw them give to another class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from paleotype.data.collection import Item
from paleotype.evaluation.metrics import Outcome


@dataclass(frozen=True)
class Suspect:
    """A page whose label the models doubt, and the class that they prefer."""

    item: Item
    suggestion: str
    # Means over the models.
    suggestion_probability: float
    label_probability: float
    pages_agreeing: int = 1  # of its book's pages with that label, those with the same suggestion
    pages_in_book: int = 1


def find_suspects(outcomes_by_model: Iterable[Sequence[Outcome]]) -> list[Suspect]:
    """List the pages that the models on average give to another class, the most doubtful first."""
    answers: dict[tuple[str, int], list[Outcome]] = defaultdict(list)
    for outcomes in outcomes_by_model:
        for outcome in outcomes:
            # A model that lacks the class, or found no writing, has no opinion of the label.
            if outcome.item.label in outcome.prediction.probabilities:
                answers[outcome.item.name, outcome.item.page].append(outcome)
    suspects = [suspect for page in answers.values() if (suspect := _suspect(page))]
    pages = Counter(_book_of(page[0].item) for page in answers.values())
    agreeing = Counter((_book_of(suspect.item), suspect.suggestion) for suspect in suspects)
    suspects.sort(key=lambda suspect: suspect.label_probability - suspect.suggestion_probability)
    return [
        replace(
            suspect,
            pages_agreeing=agreeing[_book_of(suspect.item), suspect.suggestion],
            pages_in_book=pages[_book_of(suspect.item)],
        )
        for suspect in suspects
    ]


def one_for_each_book(suspects: Iterable[Suspect]) -> list[Suspect]:
    """Keep the first suspect of each book and label."""
    first: dict[tuple[str, str], Suspect] = {}
    for suspect in suspects:
        first.setdefault(_book_of(suspect.item), suspect)
    return list(first.values())


def _book_of(item: Item) -> tuple[str, str]:
    return item.book or item.group, item.label


def _suspect(answers: list[Outcome]) -> Suspect | None:
    item = answers[0].item
    opinions = [answer.prediction.probabilities for answer in answers]
    mean = {label: fmean(each.get(label, 0) for each in opinions) for label in sorted(set().union(*opinions))}
    best = max(mean, key=mean.__getitem__)
    return Suspect(item, best, mean[best], mean[item.label]) if mean[best] > mean[item.label] else None
