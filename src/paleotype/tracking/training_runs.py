"""The run of one trained model: its settings, curves, scores and model file."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from paleotype.config.schema import ModelConfig
from paleotype.data.collection import Collection
from paleotype.evaluation.comparison import flat_degraded_scores
from paleotype.evaluation.evaluate import Evaluation
from paleotype.evaluation.metrics import Outcome, score
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.reports.figures import confusion_figure, curves_figure, inputs_figure
from paleotype.spreadsheet import csv_line
from paleotype.tracking import Experiment, Run, log_model
from paleotype.tracking.champion import Contender, challenge, register
from paleotype.tracking.leaderboard import update_leaderboard
from paleotype.tracking.records import hashes_of, log_check, log_config, log_scores
from paleotype.training.history import Check

if TYPE_CHECKING:
    from paleotype.training.train import Trained

RUN_ID = "mlflow_run_id"  # in a model file's provenance


@dataclass(frozen=True)
class TrainingRun:
    """The MLflow run of a training that is under way."""

    experiment: Experiment
    run: Run
    collection: Collection
    config: ModelConfig

    @property
    def provenance(self) -> dict[str, object]:
        """Return what the model file must hold for its run to be found again."""
        return {RUN_ID: self.run.id}

    def log_check(self, check: Check) -> None:
        """Record one point of the training curves."""
        log_check(self.run, check)

    def log_trained(self, trained: "Trained", executor: Executor, *, contest: bool) -> str:
        """Record the scores and figures, register the model, and say how it stands in the registry.

        With `contest` it challenges the champion. Without, a comparison is expected to decide that.
        """
        from paleotype.training.train import augmented_examples  # testing a model needs no torch

        run = self.run
        log_model(run, trained.model)
        run.log_notes(trained.notes)
        run.log_metrics({"training_seconds": trained.seconds, "model_bytes": len(trained.model.content)})
        _log_outcomes(run, "validation", trained.validation)
        if trained.history:
            run.log_figure(curves_figure(trained.history), "curves.png")
        if not self.config.classifier:
            examples = augmented_examples(self.collection, self.config)
            run.log_figure(inputs_figure(examples), "augmented_inputs.png")
        contender = Contender(trained.model, trained.validation, self.collection)
        version = register(self.experiment, run, contender)
        standing = f"Registered {self.config.name} as models:/{self.experiment.name}/{version}."
        if contest:
            standing += " " + challenge(self.experiment, version, contender, executor)
        update_leaderboard(self.experiment)
        return standing


@contextmanager
def training_run(collection: Collection, config: ModelConfig, folds: int) -> Iterator[TrainingRun]:
    """Start a run for the training that the block does, and end it in the way that the block ends."""
    experiment = Experiment(collection)
    with experiment.start(config.name, "train").running() as run:
        log_config(run, config, collection)
        run.log_params({"folds": folds})
        run.log_notes(collection.notes)
        yield TrainingRun(experiment, run, collection, config)


def log_test_scores(collection: Collection, model: Model, evaluation: Evaluation) -> None:
    """Add test scores to the run that trained the model, or to a new one if that has other test pages."""
    experiment, hashes = Experiment(collection), hashes_of(collection)
    trained_in = model.info.provenance.get(RUN_ID, "")
    with experiment.store.explained(), ExitStack() as ending:
        run = experiment.find(trained_in)  # which stays ended, so that its duration is the training's
        earlier = run.data() if run else None
        if not (run and earlier) or any(
            earlier.params.get(key, hashes[key]) != hashes[key] for key in hashes
        ):
            name = model.info.config["name"]
            run = experiment.start(f"{name} (scored again)", "train", trained_in=trained_in)
            ending.enter_context(run.running())
            log_model(run, model)
            run.log_params(
                (earlier.params if earlier else {"model": name}) | _test_params(collection, evaluation)
            )
            metrics = earlier.metrics if earlier else {}
            run.log_metrics({key: metrics[key] for key in metrics if key.startswith("validation_")})
        run.log_params(_test_params(collection, evaluation))
        run.log_dataset(collection.part("test"), "testing")
        run.log_notes(evaluation.notes)
        _log_outcomes(run, "test", evaluation.outcomes)
        run.log_metrics(
            {f"test_{name}": share for name, share in flat_degraded_scores(evaluation.degraded).items()}
        )
        log_costs(run, evaluation)
        update_leaderboard(experiment)


def log_costs(run: Run, evaluation: Evaluation) -> None:
    """Record a model's speed, training time and size."""
    costs = ("pages_per_second", "training_seconds", "model_bytes")
    run.log_metrics({name: getattr(evaluation, name) for name in costs})


def _test_params(collection: Collection, evaluation: Evaluation) -> dict[str, object]:
    return {**hashes_of(collection), "test_pages": len(evaluation.outcomes)}


def _log_outcomes(run: Run, part: str, outcomes: Sequence[Outcome]) -> None:
    if not outcomes:
        return
    log_scores(run, part, outcomes)
    scores = score(outcomes)
    run.log_figure(confusion_figure(scores), f"{part}_confusion.png")
    rows = [(mistake.truth, mistake.predicted, mistake.pages) for mistake in scores.commonest_confusions]
    text = "".join(map(csv_line, [("label", "answer", "pages"), *rows]))
    run.log_text(text, f"{part}_commonest_confusions.csv")
