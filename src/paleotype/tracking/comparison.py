"""Train several configs on the same books, and report how they stand to one another."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from paleotype.config.schema import ModelConfig, SplitConfig
from paleotype.console import counted, say
from paleotype.data.collection import Collection
from paleotype.data.sources import Sources, open_collection
from paleotype.data.splits import split_collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.comparison import Comparison, compare_models
from paleotype.evaluation.evaluate import Evaluation
from paleotype.evaluation.leaks import without_seen_tests
from paleotype.evaluation.metrics import Outcome
from paleotype.files import write_atomically
from paleotype.io.report_mark import PAGE
from paleotype.parallel import Executor
from paleotype.reports.comparison import comparison_page, write_suspects
from paleotype.reports.folders import Destination
from paleotype.tracking.experiments import evaluate_tracked, track_comparison, train_tracked
from paleotype.training.train import cross_validate

METRICS = "comparison.json"
SUSPECTS = "suspects.csv"
ABOUT = ["comparison"]  # any comparison may replace another, which MLflow keeps


def compare(
    source: Sources,
    configs: Mapping[str, ModelConfig],
    folder: Path,
    *,
    folds: int = 0,
    split: SplitConfig = SplitConfig(),
    executor: Executor = Executor(),
) -> Comparison:
    """On one split, or with `folds` on every book. The configs share a seed, which also makes the split."""
    destination = Destination(folder, ABOUT)
    destination.check(METRICS, SUSPECTS)
    for each in [source] if isinstance(source, Path) else source.values():
        destination.check_apart_from(each)
    folder.mkdir(parents=True, exist_ok=True)  # to fail before the training, not after it
    [(seed, profile)] = {(config.seed, config.profile) for config in configs.values()}
    collection = open_collection(source, executor)
    collection = _for_folds(collection) if folds else _with_test_books(collection, split, seed)
    evaluations = {}
    for number, (name, config) in enumerate(configs.items(), 1):
        say(f"Training {name} ({number} of {len(configs)})")
        if folds:
            evaluations[name] = cross_validate(collection, config, folds, split, executor)
        else:
            evaluations[name] = _train_and_test(collection, replace(config, name=name), executor)
    comparison = compare_evaluations(evaluations, folder, folds)
    params = {
        "models": ", ".join(configs),
        "folds": folds,
        "split_by": split.by,
        "seed": seed,
        "profile": profile,
    }
    with TemporaryDirectory() as own:  # the user's folder may hold other files, which are not for MLflow
        for name in (PAGE, METRICS, SUSPECTS):
            shutil.copy(folder / name, own)
        track_comparison(replace(collection, notes=comparison.notes), comparison, Path(own), params)
    return comparison


def compare_evaluations(evaluations: Mapping[str, Evaluation], folder: Path, folds: int = 0) -> Comparison:
    comparison = compare_models(_on_the_same_pages(evaluations), folds)
    Destination(folder, ABOUT).write_page(comparison_page(comparison, Executor(1)), METRICS, SUSPECTS)
    write_atomically(folder / METRICS, json.dumps(comparison.metrics(), indent=2) + "\n")
    write_suspects(comparison, folder / SUSPECTS)
    return comparison


def _on_the_same_pages(evaluations: Mapping[str, Evaluation]) -> dict[str, Evaluation]:
    """A model is not scored on books that its starting weights have seen, so no other may be."""

    def page(outcome: Outcome) -> tuple[str, str | None]:
        return outcome.item.key, outcome.item.book

    common = set.intersection(*(set(map(page, each.outcomes)) for each in evaluations.values()))
    if not common:
        raise PaleotypeError("Every test book was seen by one of the starting models. Add new books.")
    return {
        name: replace(each, outcomes=[outcome for outcome in each.outcomes if page(outcome) in common])
        for name, each in evaluations.items()
    }


def _for_folds(collection: Collection) -> Collection:
    """Choosing a model must not use up test books that the user has set aside."""
    if not collection.part("test"):
        return collection
    kept = split_collection(collection, SplitConfig(validation=0), seed=0)
    note = f"The folds leave out the collection's own {counted(len(kept.part('test')), 'test page')}."
    return replace(kept.part("train", "val"), notes=(*collection.notes, note))


def _with_test_books(collection: Collection, split: SplitConfig, seed: int) -> Collection:
    collection = split_collection(collection, split, seed)
    if not collection.part("test"):
        raise PaleotypeError(
            f"No class of {collection.name} has a second book to test on. "
            "Add books, or pass --split-by page for an optimistic score."
        )
    return collection


def _train_and_test(collection: Collection, config: ModelConfig, executor: Executor) -> Evaluation:
    collection = without_seen_tests(collection, config)
    with TemporaryDirectory() as folder:  # MLflow keeps the model
        model_file = Path(folder) / "model.onnx"
        train_tracked(collection, config, model_file, executor=executor)
        return evaluate_tracked(collection, model_file, executor)
