"""What a run records, under the same names whichever command made it."""

import math
from collections.abc import Sequence
from dataclasses import asdict

from paleotype.config.loading import flatten, has_effect
from paleotype.config.schema import ModelConfig
from paleotype.data.collection import Collection
from paleotype.evaluation.comparison import flat_level_scores
from paleotype.evaluation.head_scores import flat_head_scores, head_scores
from paleotype.evaluation.log_loss import log_loss_by_book
from paleotype.evaluation.metrics import Outcome, score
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
    """Record the config's keys, and the part of the collection that training is given."""
    settings = {key: value for key, value in flatten(asdict(config)).items() if has_effect(key, config)}
    training = collection.part("train", "val")
    sizes = {f"{part}_pages": len(collection.part(part)) for part in ("train", "val")}
    hashes = {f"training_{name}": value for name, value in hashes_of(training).items()}
    run.log_params(
        {"model": settings.pop("name"), **settings, "collection": collection.name, **sizes, **hashes}
    )
    run.log_dataset(training, "training")


def hashes_of(collection: Collection) -> dict[str, str]:
    """Return the parameters that identify a collection's pages and their split."""
    return {
        "collection_hash": collection.digest[:HASH_LENGTH],
        "split_hash": collection.split_digest[:HASH_LENGTH],
    }


def log_check(run: Run, check: Check) -> None:
    """Record one point of the training curves."""
    values = {
        name: value for name, value in asdict(check).items() if name != "step" and not math.isnan(value)
    }
    run.log_metrics({f"training_curve/{name}": value for name, value in values.items()}, check.step)


def log_scores(run: Run, part: str, outcomes: Sequence[Outcome]) -> None:
    """Record the scores of these outcomes, under names that start with `part`."""
    if outcomes:
        run.log_metrics({f"{part}_{safe_name(name)}": value for name, value in headline(outcomes).items()})
        run.log_metrics(
            {
                f"{part}_per_class/{name}/{safe_name(label)}": getattr(of_class, name)
                for label, of_class in score(outcomes).by_class.items()
                for name in ("precision", "recall", "f1")
            }
        )


def headline(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Return the scores that are not of a single class, by name."""
    scores = score(outcomes)
    overall = {name: value for name in HEADLINE if (value := getattr(scores, name)) is not None}
    others = flat_level_scores(scores) | flat_head_scores(head_scores(outcomes))
    return overall | {"log_loss": log_loss_by_book(outcomes)} | others
