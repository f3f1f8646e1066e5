"""Scoring a model file on a collection."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import mean, median

from paleotype.console import counted, listed, progress
from paleotype.data.collection import Collection, Item
from paleotype.data.merge import in_terms_of
from paleotype.errors import PaleotypeError
from paleotype.evaluation.degraded import degraded_outcomes
from paleotype.evaluation.head_scores import head_scores
from paleotype.evaluation.metrics import Outcome, Scores, books_right, score
from paleotype.evaluation.targets import with_targets
from paleotype.inference.model_file import mark
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor


@dataclass(frozen=True)
class Evaluation:
    """A model's answers for labelled pages, and what the model costs."""

    outcomes: list[Outcome]
    pages_per_second: float  # on one core, decoding included
    model_bytes: int
    training_seconds: float
    notes: tuple[str, ...] = ()
    degraded: dict[str, float] = field(default_factory=dict)  # the accuracy on each kind of degraded copy

    @cached_property
    def scores(self) -> Scores:
        return score(self.outcomes)

    @cached_property
    def heads(self) -> dict[str, dict[str, float]]:
        return head_scores(self.outcomes)


def evaluate(
    model: Model, collection: Collection, executor: Executor = Executor(), degraded: bool = False
) -> Evaluation:
    """Classify every page as `classify` would, and score the answers; if asked, on degraded copies too."""
    if not collection.items:
        raise PaleotypeError(
            f"{collection.name} has no pages to score. Add books, so that some can be held out."
        )
    collection = in_terms_of(collection, model.classes)
    items = with_targets(collection.items, model.other_heads)
    one_core = Model(model.content, 1, model.only, model.precision)
    answers = executor.map(partial(_timed_prediction, one_core), items)
    predictions, seconds = zip(*progress(answers, "scoring", len(collection)), strict=True)
    outcomes = [Outcome(*pair, model.taxonomy) for pair in zip(items, predictions, strict=True)]
    copies = (
        degraded_outcomes(one_core, items, executor) if degraded and model.info.view.name != "glyph" else {}
    )
    return Evaluation(
        outcomes,
        pages_per_second=1 / mean(seconds),
        model_bytes=len(model.content),
        training_seconds=model.info.provenance.get("training_seconds", 0.0),
        notes=(*collection.notes, *_notes(model, outcomes)),
        degraded={kind: mean(outcome.correct for outcome in own) for kind, own in copies.items()},
    )


def long_book_note(outcomes: Sequence[Outcome]) -> str | None:
    """Warn if one book is so much of the pages that a score by page says little about the others."""
    pages = Counter(outcome.item.book or outcome.item.key for outcome in outcomes)
    [(book, count)] = pages.most_common(1)
    if len(pages) < 2 or count <= max(len(outcomes) / 2, 2 * median(pages.values())):
        return None
    by_book = mean(books_right(outcomes).values())
    return (
        f"{book} is {count / len(outcomes):.0%} of these pages, so go by the accuracy by book: {by_book:.1%}."
    )


def _timed_prediction(model: Model, item: Item) -> tuple[Prediction, float]:
    started = time.perf_counter()
    return model.classify_page(item.ref), time.perf_counter() - started


def _notes(model: Model, outcomes: list[Outcome]) -> list[str]:
    seen = set(model.info.seen)
    items = [outcome.item for outcome in outcomes]
    notes = []
    if trained := sum(mark(item.key) in seen for item in items):
        notes.append(
            f"The model was trained or calibrated on {trained} of these {counted(len(items), 'page')}, "
            "so the scores say little about new books."
        )
    if books := sorted(
        {i.book for i in items if i.book and mark(i.book) in seen and mark(i.key) not in seen}
    ):
        notes.append(f"The model has seen other pages of books named {listed(books)}, which flatters it.")
    if note := long_book_note(outcomes):
        notes.append(note)
    if lacking := sorted({item.label for item in items} - set(model.classes)):
        notes.append(f"The model has no class {listed(lacking, len(lacking))}; those pages count as wrong.")
    if unscored := [h.name for h in model.other_heads if not any(h.name in item.targets for item in items)]:
        notes.append(f"These pages have no targets for {listed(unscored)}, which is therefore not scored.")
    if unreadable := [outcome.item.name for outcome in outcomes if outcome.prediction.status == "unreadable"]:
        notes.append(f"Unreadable, and counted as wrong: {listed(unreadable)}.")
    return notes
