"""A labelled page beside what a model said of it, and the scores of many such outcomes."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from paleotype.data.collection import Item
from paleotype.inference.model_file import BLANK
from paleotype.inference.prediction import Prediction
from paleotype.taxonomy import LEVELS, Level, Taxonomy

NO_LABEL = "(no label)"  # the confusion matrix's column for blank and unreadable pages
OTHER_BRANCHES = "others"


@dataclass(frozen=True, slots=True)
class Outcome:
    """A labelled page, and a model's prediction for it."""

    item: Item
    prediction: Prediction
    taxonomy: Taxonomy = field(default=Taxonomy(), compare=False, repr=False)  # the model's

    @property
    def answer(self) -> str | None:
        """The best guess. A blank page has none, unless `blank` is its class."""
        return BLANK if self.prediction.status == self.item.label == BLANK else self.prediction.label

    @property
    def correct(self) -> bool:
        """Whether the best guess is the label. A page that got none counts as wrong."""
        return self.answer == self.item.label

    def among_likeliest(self, count: int) -> bool:
        """Tell whether the label is among so many of the likeliest classes."""
        probabilities = self.prediction.probabilities
        own = probabilities.get(self.item.label)
        return self.correct or (
            own is not None and sum(other >= own for other in probabilities.values()) <= count
        )


@dataclass(frozen=True)
class ClassScores:
    """The scores of one class."""

    precision: float
    recall: float
    f1: float
    pages: int


@dataclass(frozen=True)
class LevelScores:
    """The scores at one level of the taxonomy, over the pages whose label has a name at that level."""

    pages: int
    accuracy: float  # of the best guess
    safe_share: float  # of the pages, with a safe label at this level or below it
    safe_precision: float | None  # of those, at this level; None if there are none


@dataclass(frozen=True)
class BranchScores:
    """The scores of the pages whose label is in one branch of the taxonomy, such as Latin hands."""

    pages: int
    safe_share: float
    safe_precision: float | None  # of the safe labels, at whatever level they are
    ok_share: float
    ok_precision: float | None


@dataclass(frozen=True)
class Confusion:
    """How many pages of one class were taken for another."""

    truth: str
    predicted: str
    pages: int


@dataclass(frozen=True)
class Scores:
    """The scores of a set of outcomes."""

    pages: int
    books: int
    accuracy: float
    top5_accuracy: float
    book_accuracy: float  # by the commonest answer among each book's pages
    # Means over the classes that have pages here.
    macro_precision: float
    macro_recall: float
    macro_f1: float
    ok_share: float
    ok_precision: float | None  # None if no page is `ok`
    by_class: dict[str, ClassScores]
    labels: list[str]
    confusion: list[list[int]]  # a row for each true label, a column for each answer
    commonest_confusions: list[Confusion]
    # Empty for a model without a taxonomy.
    by_level: dict[Level, LevelScores]
    by_branch: dict[str, BranchScores]


def score(outcomes: Sequence[Outcome]) -> Scores:
    """Score a model's answers against the labels."""
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support  # workers need neither

    truth, answers = [each.item.label for each in outcomes], [each.answer or NO_LABEL for each in outcomes]
    classes = sorted(set(truth))
    labels = sorted({*truth, *answers}, key=lambda label: (label == NO_LABEL, label))
    with warnings.catch_warnings(
        action="ignore", category=UserWarning
    ):  # about one class, or few pages of each
        precision, recall, f1, pages = precision_recall_fscore_support(
            truth, answers, labels=classes, zero_division=0
        )
        confusion = confusion_matrix(truth, answers, labels=labels)
    ok = [outcome.correct for outcome in outcomes if outcome.prediction.status == "ok"]
    books = books_right(outcomes)
    mistakes = Counter(sorted(pair for pair in zip(truth, answers, strict=True) if pair[0] != pair[1]))
    columns = (column.tolist() for column in (precision, recall, f1, pages.astype(int)))
    return Scores(
        pages=len(outcomes),
        books=len({book for book, _ in books}),
        accuracy=float(np.mean([outcome.correct for outcome in outcomes])),
        top5_accuracy=float(np.mean([outcome.among_likeliest(5) for outcome in outcomes])),
        book_accuracy=float(np.mean(list(books.values()))),
        macro_precision=float(precision.mean()),
        macro_recall=float(recall.mean()),
        macro_f1=float(f1.mean()),
        ok_share=len(ok) / len(outcomes),
        ok_precision=_mean(ok),
        by_class=dict(zip(classes, map(ClassScores, *columns), strict=True)),
        labels=labels,
        confusion=confusion.tolist(),
        commonest_confusions=[Confusion(*pair, count) for pair, count in mistakes.most_common(10)],
        by_level=_by_level(outcomes),
        by_branch=_by_branch(outcomes),
    )


def books_right(outcomes: Sequence[Outcome]) -> dict[tuple[str, str], bool]:
    """Tell, for each book and true label, whether most pages got that label. Confidence breaks a tie."""
    votes: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for outcome in outcomes:
        book = votes[outcome.item.book or outcome.item.key, outcome.item.label]
        if outcome.answer is not None:
            book[outcome.answer] += 1 + 1e-6 * (outcome.prediction.confidence or 0)
    return {key: max(book, key=book.__getitem__, default=None) == key[1] for key, book in votes.items()}


def _by_level(outcomes: Sequence[Outcome]) -> dict[Level, LevelScores]:
    taxonomy, scores = outcomes[0].taxonomy, {}
    for level in LEVELS if taxonomy else ():
        names = [
            [
                name and taxonomy.name_at(level, name)
                for name in (each.item.label, each.answer, each.prediction.safe_label)
            ]
            for each in outcomes
        ]
        if names := [row for row in names if row[0]]:
            safe = [truth == safe for truth, _, safe in names if safe]
            accuracy = float(np.mean([truth == guess for truth, guess, _ in names]))
            scores[level] = LevelScores(len(names), accuracy, len(safe) / len(names), _mean(safe))
    return scores


def _by_branch(outcomes: Sequence[Outcome]) -> dict[str, BranchScores]:
    taxonomy, branches, scores = outcomes[0].taxonomy, defaultdict(list), {}
    for outcome in outcomes if taxonomy else ():
        branches[taxonomy.branch(outcome.item.label) or OTHER_BRANCHES].append(outcome)
    for branch, own in sorted(branches.items()):
        safe = [
            taxonomy.covers(name, each.item.label) for each in own if (name := each.prediction.safe_label)
        ]
        ok = [each.correct for each in own if each.prediction.status == "ok"]
        scores[branch] = BranchScores(
            len(own), len(safe) / len(own), _mean(safe), len(ok) / len(own), _mean(ok)
        )
    return scores


def _mean(marks: Sequence[bool]) -> float | None:
    return float(np.mean(marks)) if marks else None
