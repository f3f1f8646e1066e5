"""Fitting a model's probabilities and thresholds on books that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from paleotype.console import progress
from paleotype.data.collection import Collection, Item
from paleotype.evaluation.metrics import Outcome
from paleotype.evaluation.targets import with_targets
from paleotype.inference.evidence import Evidence, judge, softmax, strangeness
from paleotype.inference.model_file import Calibration
from paleotype.inference.predictor import Model
from paleotype.io.decoding import read_scan
from paleotype.parallel import Executor

ASSURANCE = 0.9  # that the precision on new books is at least the target
RESAMPLES = 1000
SHRINKAGE = 2.0  # of each answer's temperature to the common one, in nats a book
FAMILIAR_SHARE = 0.97  # of unseen pages in known scripts


@dataclass(frozen=True)
class Examined:
    item: Item
    evidence: Evidence | None  # None for a blank page

    def outcome(self, classes: list[str], calibration: Calibration) -> Outcome:
        prediction = judge(self.evidence, classes, calibration)
        return Outcome(self.item, replace(prediction, path=self.item.ref.name, page=self.item.page))


def calibrate(pages: Sequence[Examined], classes: list[str], target_precision: float) -> Calibration:
    written = [(page.item, page.evidence) for page in pages if page.evidence and page.item.label in classes]
    if not written:
        return Calibration(target_precision=target_precision)
    spreads = [evidence.spread for _, evidence in written if evidence.spread]
    usual_spread = float(np.mean(spreads)) if spreads else None
    scores = np.array([evidence.tempered(usual_spread) for _, evidence in written])
    truth = np.array([classes.index(item.label) for item, _ in written])
    books = np.array([item.group for item, _ in written])
    temperatures = fit_temperatures(scores, truth, books)
    calibration = Calibration(
        temperatures=dict(zip(classes, temperatures.tolist(), strict=True)),
        usual_spread=usual_spread,
        target_precision=target_precision,
        farthest=float(np.quantile([e.distance for _, e in written], FAMILIAR_SHARE, method="higher")),
    )
    familiar = np.array([not strangeness(evidence, calibration) for _, evidence in written])
    confidence = softmax(scores / temperatures[scores.argmax(axis=1), None]).max(axis=1)
    right = scores.argmax(axis=1) == truth
    threshold = safe_threshold(confidence[familiar], right[familiar], books[familiar], target_precision)
    return replace(calibration, threshold=threshold)


def fit_temperatures(scores: NDArray, truth: NDArray, books: NDArray) -> NDArray:
    """One for each answer, held near the common one: a script with close neighbours earns less trust."""
    # Platt's softened targets keep a few books that are all right from promising certainty.
    doubt = 1 / (len(set(books)) + 2)
    targets = np.full(scores.shape, doubt / (scores.shape[1] - 1))
    targets[np.arange(len(truth)), truth] = 1 - doubt
    _, book, pages = np.unique(books, return_inverse=True, return_counts=True)
    answers = np.eye(scores.shape[1])[scores.argmax(axis=1)] / pages[book, None]  # a book counts once
    candidates = np.geomspace(0.02, 50, 200)
    losses = np.array(
        [-(targets * np.log(softmax(scores / t) + 1e-300)).sum(1) @ answers for t in candidates]
    )
    common = candidates[losses.sum(axis=1).argmin()]
    return candidates[(losses + SHRINKAGE * np.log(candidates / common)[:, None] ** 2).argmin(axis=0)]


def safe_threshold(confidence: NDArray, right: NDArray, books: NDArray, target: float) -> float | None:
    """The least confidence above which a lower bound on precision reaches the target.

    A book's pages go wrong together, so the bound comes from reweighting books (the Bayesian bootstrap).
    Jeffreys' prior adds half a wrong book: no errors in a few books is no proof that there will be none.
    """
    if not len(confidence):
        return None
    _, book = np.unique(books, return_inverse=True)
    random = np.random.default_rng(0)
    weights = random.standard_exponential((RESAMPLES, book.max() + 1), np.float32)
    prior = random.gamma(0.5, size=(2, RESAMPLES))
    for threshold in np.unique(np.quantile(confidence, np.linspace(0, 0.95, 96), method="lower")):
        kept = confidence >= threshold
        pages, hits = (np.bincount(book, chosen).astype(np.float32) for chosen in (kept, kept & right))
        imagined = prior * pages[pages > 0].mean()
        precision = (weights @ hits + imagined[0]) / (weights @ pages + imagined.sum(axis=0))
        if np.quantile(precision, 1 - ASSURANCE) >= target:
            return float(threshold)
    return None


def examine(model: Model, collection: Collection, executor: Executor) -> list[Examined]:
    """From the files and through the export, as `classify` would."""
    pages = executor.map(partial(_examine, model), with_targets(collection.items, model.other_heads))
    return list(progress(pages, "scoring", len(collection)))


def _examine(model: Model, item: Item) -> Examined:
    return Examined(item, model.examine(read_scan(item.ref, model.long_side)))
