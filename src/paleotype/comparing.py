"""The steps of a comparison, which `api.compare` and the pipeline's stages share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from paleotype.config.schema import ModelConfig, SplitConfig
from paleotype.console import counted
from paleotype.data.collection import Collection
from paleotype.data.splits import fold_collection, split_collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.comparison import compare_models
from paleotype.evaluation.evaluate import Evaluation
from paleotype.evaluation.metrics import Outcome
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.reports.comparison import write_comparison
from paleotype.results import ComparisonResult
from paleotype.tracking import Experiment
from paleotype.tracking.champion import Contender
from paleotype.tracking.comparison import crown_recommended, log_comparison, log_cross_validation
from paleotype.tracking.leaderboard import leaderboard_link

FOLDS = 5
SMALL_COLLECTION = 200  # books, of which the usual validation share is then fewer than thirty


@dataclass(frozen=True)
class Entrant:
    """One model of a comparison, with its scores on the test books or by cross-validation."""

    name: str
    evaluation: Evaluation
    model: Model | None = None  # cross-validation keeps none
    validation: Sequence[Outcome] = ()


def cheap_folds(pages: Collection, config: ModelConfig, split: SplitConfig) -> int:
    """Return 5 where the collection is small and the model trains in moments, and otherwise 0."""
    known = pages.part("train", "val")
    is_cheap = config.trainer != "lightning"
    is_small = len({item.group for item in known.items}) < SMALL_COLLECTION
    if not (is_cheap and is_small and split.by == "book" and split.validation):
        return 0
    try:
        fold_collection(known, FOLDS, split, config.seed)
    except PaleotypeError:  # too few books
        return 0
    return FOLDS


def with_test_books(pages: Collection, split: SplitConfig, seed: int) -> Collection:
    """Split the collection, and raise if that leaves nothing to test on."""
    pages = split_collection(pages, split, seed)
    if not pages.part("test"):
        raise PaleotypeError(
            f"No class of {pages.name} has a second book to test on. "
            "Add books, or pass --split-by page for an optimistic score."
        )
    return pages


def without_own_tests(pages: Collection) -> Collection:
    """Leave out the test books that the user has set aside, as choosing a model must not use them up."""
    if not pages.part("test"):
        return pages
    kept = split_collection(pages, SplitConfig(validation=0), seed=0)
    note = f"The folds leave out the collection's own {counted(len(kept.part('test')), 'test page')}."
    return replace(kept.part("train", "val"), notes=(*pages.notes, note))


def cross_validated(
    pages: Collection,
    config: ModelConfig,
    folds: int,
    folds_by: str | None,
    split: SplitConfig,
    executor: Executor,
) -> Entrant:
    """Score a config on every book by cross-validation, and record that in MLflow."""
    from paleotype.training.train import cross_validate  # the pipeline's last stage needs no torch

    evaluation = cross_validate(pages, config, folds, split, executor, folds_by)
    log_cross_validation(pages, config, evaluation, folds)
    return Entrant(config.name, evaluation)


def conclude(
    pages: Collection,
    entrants: Sequence[Entrant],
    folder: Path,
    params: Mapping[str, object],
    folds: int = 0,
    executor: Executor = Executor(),
) -> ComparisonResult:
    """Recommend a model, write the report, give that model the alias, and record it all in MLflow."""
    by_name = {entrant.name: entrant for entrant in entrants}
    comparison = compare_models(
        {name: entrant.evaluation for name, entrant in by_name.items()},
        {name: entrant.validation for name, entrant in by_name.items()},
        folds,
    )
    report, *tables = write_comparison(comparison, folder)
    experiment, best = Experiment(pages), by_name[comparison.recommendation.model]
    standing, address = "", None
    if best.model:
        standing, address = crown_recommended(
            experiment, Contender(best.model, best.validation, pages), executor
        )
    log_comparison(experiment, pages, comparison, [report, *tables], params)
    link = leaderboard_link(experiment.store, experiment.id)
    models = {entrant.name: entrant.model for entrant in entrants if entrant.model}
    return ComparisonResult(comparison, report, link, models, address, standing)
