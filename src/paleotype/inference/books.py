"""One answer for a book, pooled from the answers for its pages."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paleotype.heads import softmax
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model

# Pages of one book tend to go wrong together, so many pages are worth little more than one sure one.
CORRELATION = 0.75
LEAST_PROBABILITY = 1e-4  # rows hold four decimals
LEANING_PAGES, LEANING_SHARE = 3, 0.5  # so many doubtful pages that agree give a book its best guess
SECOND_SHARE = 0.05  # of the written pages, for a second script to be named


@dataclass(frozen=True)
class BookPrediction:
    """What a model says of a book."""

    label: str | None = None  # the best guess, if it is safe or most pages lean to it
    confidence: float | None = None
    safe_label: str | None = None
    iso15924: str | None = None
    production: str | None = None
    second_label: str | None = None  # a safe name of another script
    second_pages: tuple[int, ...] = ()  # the `page` of each page that is safely in it
    settled: bool = False  # the pages agree and give a safe route, so reading more would add little


def pool_book(model: Model, pages: Sequence[Prediction]) -> BookPrediction:
    """Answer for a book from its pages. Blanks, bindings and pictures count only if there is nothing else."""
    taxonomy = model.taxonomy
    answered = [page for page in pages if page.label and page.probabilities]
    written = [page for page in answered if taxonomy.is_writing(page.label or "")] or answered
    if not written:
        return BookPrediction()
    second_label, second = _second_script(model, written)
    main = [page for page in written if page.page not in second]
    book = model.rule.decide(_pooled(model, main), weak=_refused_families(model, main))
    leaning = sum(page.label == book.label and page.status != "unfamiliar" for page in main)
    has_label = book.status == "ok" or (leaning >= LEANING_PAGES and leaning > LEANING_SHARE * len(main))
    route = book.safe_label and taxonomy.route(book.safe_label)
    return BookPrediction(
        book.label if has_label else None,
        book.confidence if has_label else None,
        book.safe_label,
        book.iso15924,
        book.production,
        second_label,
        tuple(second),
        settled=bool(route) and all(taxonomy.covers(route, page.label or "") for page in written),
    )


def _pooled(model: Model, pages: Sequence[Prediction]) -> np.ndarray:
    """The geometric mean, sharpened a little for many pages. An unfamiliar page counts as knowing nothing."""
    chances = np.array([_chances(model, page) for page in pages])
    familiar = np.array([[page.status != "unfamiliar"] for page in pages])
    logits = (np.log(np.maximum(chances, LEAST_PROBABILITY)) * familiar).mean(axis=0)
    return softmax(logits * len(pages) / (1 + CORRELATION * (len(pages) - 1)))


def _refused_families(model: Model, pages: Sequence[Prediction]) -> set[str]:
    """Families that pages were sure of, but more often than not were refused, as an unknown hand's are.

    A row does not hold the low logit that was the reason, so pooling alone would give the family back.
    """
    taxonomy, votes = model.taxonomy, Counter[str]()
    for page in pages:
        if page.safe_label and (sure := model.rule.decide(_chances(model, page)).safe_label):
            for name in taxonomy.lineage(sure):
                votes[name] += -1 if taxonomy.covers(name, page.safe_label) else 1
    return {name for name, count in votes.items() if count > 0 and taxonomy.level(name) == "family"}


def _chances(model: Model, page: Prediction) -> np.ndarray:
    return np.array([page.probabilities.get(name, 0) for name in model.classes])


def _second_script(model: Model, pages: Sequence[Prediction]) -> tuple[str | None, list[int]]:
    """The highest place in the tree at which the pages' safe labels part, and the lesser side's pages."""
    lineages = {page.page: model.taxonomy.lineage(page.safe_label) for page in pages if page.safe_label}
    for depth in range(max(map(len, lineages.values()), default=0)):
        sides = defaultdict(list)
        for number, lineage in lineages.items():
            if len(lineage) > depth:
                sides[lineage[depth]].append(number)
        main, *others = sorted(sides.values(), key=len, reverse=True) or [[]]
        if others and len(others[0]) >= SECOND_SHARE * len(pages):
            names = Counter(name for number in others[0] for name in lineages[number])
            return [name for name in names if names[name] == len(others[0])][-1], others[0]
        lineages = {number: lineages[number] for number in main}
    return None, []
