"""A labelled page beside what a model said of it, and the scores of many such outcomes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paleotype.data.collection import Item
from paleotype.inference.prediction import Prediction

NO_LABEL = "(no label)"  # the confusion matrix's column for blank and unreadable pages


@dataclass(frozen=True, slots=True)
class Outcome:
    item: Item
    prediction: Prediction

    @property
    def correct(self) -> bool:
        """A page that got no label counts as wrong."""
        return self.prediction.label == self.item.label

    def among_likeliest(self, count: int) -> bool:
        probabilities = self.prediction.probabilities
        own = probabilities.get(self.item.label)
        return self.correct or (
            own is not None and sum(other >= own for other in probabilities.values()) <= count
        )


@dataclass(frozen=True)
class ClassScores:
    precision: float
    recall: float
    f1: float
    pages: int


@dataclass(frozen=True)
class Confusion:
    truth: str
    predicted: str
    pages: int


@dataclass(frozen=True)
class Scores:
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


def score(outcomes: Sequence[Outcome]) -> Scores:
    pairs = Counter((outcome.item.label, outcome.prediction.label or NO_LABEL) for outcome in outcomes)
    labels = sorted({label for pair in pairs for label in pair}, key=lambda label: (label == NO_LABEL, label))
    confusion = np.array([[pairs[truth, answer] for answer in labels] for truth in labels])
    right, pages, answers = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    by_class = {
        label: ClassScores(
            precision=float(right[i] / max(answers[i], 1)),
            recall=float(right[i] / pages[i]),
            f1=float(2 * right[i] / (pages[i] + answers[i])),
            pages=int(pages[i]),
        )
        for i, label in enumerate(labels)
        if pages[i]
    }
    ok = [outcome.correct for outcome in outcomes if outcome.prediction.status == "ok"]
    books = books_right(outcomes)
    mistakes = [Confusion(*pair, count) for pair, count in sorted(pairs.items()) if pair[0] != pair[1]]
    return Scores(
        pages=len(outcomes),
        books=len({book for book, _ in books}),
        accuracy=float(right.sum() / len(outcomes)),
        top5_accuracy=float(np.mean([outcome.among_likeliest(5) for outcome in outcomes])),
        book_accuracy=float(np.mean(list(books.values()))),
        macro_precision=float(np.mean([scores.precision for scores in by_class.values()])),
        macro_recall=float(np.mean([scores.recall for scores in by_class.values()])),
        macro_f1=float(np.mean([scores.f1 for scores in by_class.values()])),
        ok_share=len(ok) / len(outcomes),
        ok_precision=float(np.mean(ok)) if ok else None,
        by_class=by_class,
        labels=labels,
        confusion=confusion.tolist(),
        commonest_confusions=sorted(mistakes, key=lambda mistake: -mistake.pages)[:10],
    )


def books_right(outcomes: Sequence[Outcome]) -> dict[tuple[str, str], bool]:
    """For each book and true label, whether most pages got that label. Confidence breaks a tie."""
    votes: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for outcome in outcomes:
        item, prediction = outcome.item, outcome.prediction
        book = votes[item.book or item.key, item.label]
        if prediction.label is not None:
            book[prediction.label] += 1 + 1e-6 * (prediction.confidence or 0)
    return {key: max(book, key=book.__getitem__, default=None) == key[1] for key, book in votes.items()}
