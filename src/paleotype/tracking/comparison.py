"""The run of a comparison, and the alias that follows its recommendation."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from paleotype.config.schema import ModelConfig
from paleotype.data.collection import Collection
from paleotype.evaluation.comparison import Comparison
from paleotype.evaluation.evaluate import Evaluation
from paleotype.parallel import Executor
from paleotype.tracking import Experiment, Registry, log_model, safe_name
from paleotype.tracking.champion import Contender, challenge, register
from paleotype.tracking.leaderboard import update_leaderboard
from paleotype.tracking.records import hashes_of, log_config, log_scores
from paleotype.tracking.training_runs import log_costs


def log_cross_validation(
    collection: Collection, config: ModelConfig, evaluation: Evaluation, folds: int
) -> None:
    """Record a config's out-of-fold scores as a run, which holds no model."""
    experiment = Experiment(collection)
    with experiment.start(f"{config.name} ({folds} folds)", "cross-validation").running() as run:
        log_config(run, config, collection)
        run.log_dataset(collection, "training")
        run.log_params({"folds": folds})
        run.log_notes(evaluation.notes)
        log_scores(run, "validation", evaluation.outcomes)
        log_costs(run, evaluation)


def log_comparison(
    experiment: Experiment,
    collection: Collection,
    comparison: Comparison,
    files: Iterable[Path],
    params: Mapping[str, object],
) -> None:
    """Record a comparison as a run, with its report's files."""
    with experiment.start("comparison", "comparison").running() as run:
        run.log_params({"collection": collection.name, **hashes_of(collection), **params})
        run.log_dataset(collection, "testing")
        run.log_tags({"recommended": comparison.recommendation.model})
        run.log_notes([comparison.recommendation.sentence, *comparison.notes])
        for model, metrics in comparison.metrics().items():
            run.log_metrics({f"{safe_name(model)}/{safe_name(name)}": metrics[name] for name in metrics})
        with TemporaryDirectory() as own:  # the user's folder may hold other files, which are not for MLflow
            for file in files:
                shutil.copy(file, own)
            run.log_folder(Path(own))
        update_leaderboard(experiment)


def crown_recommended(experiment: Experiment, contender: Contender, executor: Executor) -> tuple[str, str]:
    """Give the recommended model the alias. Return what happened, and the address that opens the model."""
    with experiment.store.explained():
        registry = Registry(experiment)
        version = registry.version_of(contender.model)
        if version is None:  # it came from DVC's cache or remote, and was trained with another database
            with experiment.start(f"{contender.name} (restored)", "train").running() as run:
                log_model(run, contender.model)
                log_scores(run, "validation", contender.validation)
                version = register(experiment, run, contender)
        standing = challenge(experiment, version, contender, executor, recommended=True)
        holds_alias = registry.champion() == version
        return standing, registry.champion_address if holds_alias else f"models:/{registry.name}/{version}"
