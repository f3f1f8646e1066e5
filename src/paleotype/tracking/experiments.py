"""Training, testing and comparing, each recorded in MLflow."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from paleotype.config.loading import validate
from paleotype.config.schema import ModelConfig
from paleotype.data.collection import Collection
from paleotype.evaluation.evaluate import Evaluation, evaluate
from paleotype.evaluation.metrics import score
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.reports.figures import confusion_figure, curves_figure, inputs_figure
from paleotype.spreadsheet import csv_line
from paleotype.tracking import Experiment, Run, log_model, safe_name
from paleotype.tracking.champion import register
from paleotype.tracking.records import hashes_of, log_check, log_config, log_scores

if TYPE_CHECKING:
    from paleotype.evaluation.comparison import Comparison
    from paleotype.evaluation.metrics import Scores
    from paleotype.training.train import Trained

RUN_ID = "mlflow_run_id"  # in a model file's provenance


@dataclass(frozen=True)
class Tracked:
    trained: "Trained"
    standing: str  # its version in the registry, and what became of the alias


def train_tracked(
    collection: Collection, config: ModelConfig, output: Path, folds: int = 0, executor: Executor = Executor()
) -> Tracked:
    experiment = Experiment(collection)
    from paleotype.training.train import augmented_examples, train  # testing a model needs no torch

    with experiment.start(config.name, "train").running() as run:
        log_config(run, config, collection)
        run.log_params({"folds": folds})
        run.log_notes(collection.notes)
        trained = train(
            collection,
            config,
            output,
            folds=folds,
            provenance={RUN_ID: run.id},
            on_check=partial(log_check, run),
            executor=executor,
        )
        run.log_notes(trained.notes)
        run.log_metrics({"training_seconds": trained.seconds, "model_bytes": len(trained.model.content)})
        log_scores(run, "validation", trained.validation)
        if trained.validation:
            _log_confusions(run, "validation", score(trained.validation))
        if not config.classifier:
            run.log_figure(curves_figure(trained.history), "curves.png")
            run.log_figure(inputs_figure(augmented_examples(collection, config)), "augmented_inputs.png")
        log_model(run, output)
        return Tracked(
            trained, register(experiment, run, trained.model, trained.validation, collection, executor)
        )


def evaluate_tracked(collection: Collection, model_file: Path, executor: Executor = Executor()) -> Evaluation:
    """Score the test books, in the run that trained the model unless that has scores of other pages."""
    model = Model(model_file, 1)
    evaluation = evaluate(model, collection.part("test"), executor)
    experiment, hashes = Experiment(collection), hashes_of(collection)
    trained_in = model.info.provenance.get(RUN_ID, "")
    with experiment.store.explained(), ExitStack() as ending:
        run = experiment.find(trained_in)  # which stays ended, so that its duration is the training's
        if run is None or any(run.params().get(key, value) != value for key, value in hashes.items()):
            config = validate(ModelConfig, model.info.config, str(model_file))
            run = experiment.start(f"{config.name} (scored again)", "train", trained_in=trained_in)
            ending.enter_context(run.running())
            log_config(run, config, collection)
            log_model(run, model_file)
        run.log_params(hashes | {"test_pages": len(evaluation.outcomes)})
        run.log_notes(evaluation.notes)
        log_scores(run, "test", evaluation.outcomes)
        _log_confusions(run, "test", evaluation.scores)
        costs = ("pages_per_second", "training_seconds", "model_bytes")
        run.log_metrics({name: getattr(evaluation, name) for name in costs})
    return evaluation


def track_comparison(
    collection: Collection, comparison: "Comparison", folder: Path, params: Mapping[str, object] | None = None
) -> None:
    """`folder` holds the comparison's page and tables."""
    with Experiment(collection).start("comparison", "comparison").running() as run:
        run.log_params({"collection": collection.name, **hashes_of(collection), **(params or {})})
        run.log_notes(collection.notes)
        for model, metrics in comparison.metrics().items():
            run.log_metrics({f"{safe_name(model)}/{safe_name(name)}": metrics[name] for name in metrics})
        run.log_folder(folder)


def _log_confusions(run: Run, part: str, scores: "Scores") -> None:
    run.log_figure(confusion_figure(scores), f"{part}_confusion.png")
    rows = [(mistake.truth, mistake.predicted, mistake.pages) for mistake in scores.commonest_confusions]
    text = "".join(map(csv_line, [("label", "answer", "pages"), *rows]))
    run.log_text(text, f"{part}_commonest_confusions.csv")
