"""What a run records, under the same names whichever command made it."""

import math
from collections.abc import Sequence
from dataclasses import asdict

from paleotype.config.loading import flatten
from paleotype.config.schema import ModelConfig
from paleotype.console import counted
from paleotype.data.collection import Collection
from paleotype.evaluation.head_scores import flat_head_scores, head_scores, in_words
from paleotype.evaluation.metrics import Outcome, Scores, score
from paleotype.tracking import Run, safe_name
from paleotype.training.history import Check

HEADLINE = (
    "accuracy",
    "top5_accuracy",
    "book_accuracy",
    "macro_precision",
    "macro_recall",
    "macro_f1",
    "ok_share",
    "ok_precision",
)
HASH_LENGTH = 16


def log_config(run: Run, config: ModelConfig, collection: Collection) -> None:
    """Of the collection, only what training is given."""
    settings = flatten({key: value for key, value in asdict(config).items() if key not in config.unused})
    training = collection.part("train", "val")
    sizes = {f"{part}_pages": len(collection.part(part)) for part in ("train", "val")}
    hashes = {f"training_{name}": value for name, value in hashes_of(training).items()}
    run.log_params(
        {"model": settings.pop("name"), **settings, "collection": collection.name, **sizes, **hashes}
    )


def hashes_of(collection: Collection) -> dict[str, str]:
    return {
        "collection_hash": collection.digest[:HASH_LENGTH],
        "split_hash": collection.split_digest[:HASH_LENGTH],
    }


def log_check(run: Run, check: Check) -> None:
    values = {
        name: value for name, value in asdict(check).items() if name != "step" and not math.isnan(value)
    }
    run.log_metrics({f"training_curve/{name}": value for name, value in values.items()}, check.step)


def log_scores(run: Run, part: str, outcomes: Sequence[Outcome]) -> None:
    if outcomes:
        scores = score(outcomes)
        metrics = {f"{part}_{name}": value for name, value in headline(scores).items()}
        for name, value in flat_head_scores(head_scores(outcomes)).items():
            metrics[f"{part}_{safe_name(name)}"] = value
        for label, of_class in scores.by_class.items():
            for name in ("precision", "recall", "f1"):
                metrics[f"{part}_per_class/{name}/{safe_name(label)}"] = getattr(of_class, name)
        run.log_metrics(metrics)


def headline(scores: Scores) -> dict[str, float]:
    return {name: value for name in HEADLINE if (value := getattr(scores, name)) is not None}


def score_line(part: str, outcomes: Sequence[Outcome]) -> str:
    if not outcomes:
        return f"{part}: no pages, so no score"
    scores = score(outcomes)
    books = f" of {counted(scores.books, 'book')}" if any(outcome.item.book for outcome in outcomes) else ""
    pages = counted(scores.pages, "page")
    lines = [f"{part}: accuracy {scores.accuracy:.1%}, macro-F1 {scores.macro_f1:.3f}, on {pages}{books}"]
    if scores.ok_precision is not None and part != "validation":  # on which the threshold was fitted
        lines.append(
            f"  ok: {scores.ok_share:.1%} of the pages, and {scores.ok_precision:.1%} of those are right"
        )
    return "\n".join([*lines, *(f"  {name}: {in_words(own)}" for name, own in head_scores(outcomes).items())])
