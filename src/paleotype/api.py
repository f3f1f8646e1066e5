"""The Python API: whole jobs, which the command line and the pipeline's stages call too.

Each function imports what it needs when it is called, so that `load` starts quickly and works where
the training libraries are not installed. A mistake that the caller can correct raises `PaleotypeError`.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal, TypeAlias

from paleotype.config.schema import DEFAULT_PROFILE, ModelConfig, SplitConfig
from paleotype.errors import PaleotypeError
from paleotype.inference.model_file import DEFAULT_BUNDLED, model_path
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.process_state import preserved_process_state

if TYPE_CHECKING:
    from pandas import DataFrame

    from paleotype.arguments import Collections, Settings
    from paleotype.data.collection import Collection
    from paleotype.inference.prediction import Prediction
    from paleotype.results import AuditResult, ComparisonResult, EvaluationResult, SweepResult, TrainedModel

PathLike: TypeAlias = str | os.PathLike[str]
SplitBy: TypeAlias = Literal["book", "page"]


def load(
    model: PathLike | None = None, only: str | Sequence[str] = (), precision: float | None = None
) -> Model:
    """Open a model, ready to `classify` and `embed`.

    Args:
        model: A model file, a bundled model's name or `models:/NAME@ALIAS`. By default, the bundled model.
        only: Names in the model's taxonomy to which its answers are confined.
        precision: The share of safe answers that must be right, in place of the model's own target.
    """
    opened = open_model(model)
    if not only and precision is None:
        return opened
    return opened.with_options(only, precision)


def open_model(model: Model | PathLike | None, threads: int | None = None) -> Model:
    """Open the model that a user names, to run on this many threads. An open model is returned as it is."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str) and model.startswith("models:/"):
        with preserved_process_state():
            from paleotype.tracking import download_model

            return Model(download_model(model), threads)
    return Model(model_path(DEFAULT_BUNDLED if model is None else model), threads)


def to_dataframe(predictions: Iterable[Prediction], probabilities: bool = False) -> DataFrame:
    """Return the answers of `model.classify` as a DataFrame, with a row for each page.

    With `probabilities`, each class gets a column too.
    """
    from paleotype.results import predictions_frame

    return predictions_frame(predictions, probabilities)


@preserved_process_state()
def train(
    collection: Collections,
    model: PathLike | None = None,
    output: PathLike | None = None,
    *,
    start: Model | PathLike | None = None,
    folds: int | None = None,
    folds_by: str | None = None,
    profile: str = DEFAULT_PROFILE,
    settings: Settings | None = None,
    seed: int = 0,
    split_by: SplitBy = "book",
    validation: float = SplitConfig.validation,
    test: float | None = None,
    encoding: str | None = None,
    workers: int | None = None,
) -> TrainedModel:
    """Train a model, score it on books that it has not seen, and record the run in MLflow.

    Args:
        collection: A folder, a label table or a DataFrame. A list of them is merged; so is a dict, whose
            keys become prefixes of the class names.
        model: A model config, by name or file. By default, the one that suits the collection.
        output: The `.onnx` file to write. Without it, the model is kept in MLflow alone.
        start: A trained network to fine-tune.
        folds: Score and calibrate by cross-validation with this many folds, then train on every book.
        folds_by: A column of the table whose values the folds hold out whole, such as `source`.
        profile: `full` for a GPU, `quick` for a laptop, or `sample` for a trial.
        settings: Config keys to change, as in `{"augmentation.strength": 0.2}`.
        seed: For the split and for training.
        split_by: `page` splits at random, which scores recognising the book as much as the script.
        validation: The share held out to stop early and to calibrate on.
        test: The share held out to score on, unless the collection has its own. 0.2, or 0 with `folds`.
        encoding: That of the label table, if it is not Unicode.
        workers: Processes to use. By default, one for each core.

    Returns:
        The model, which also holds its `validation` and `test` scores.
    """
    from paleotype import arguments
    from paleotype.data.splits import split_collection
    from paleotype.evaluation.leaks import without_seen_tests
    from paleotype.results import check_model_output

    destination = None if output is None else check_model_output(Path(output))
    split = arguments.training_split(split_by, validation, test, folds, folds_by)
    parent = None if start is None else open_model(start, threads=1)
    choice = arguments.ConfigChoice(model, profile, settings, seed, parent)
    executor = Executor(workers)
    pages = arguments.open_checked(collection, encoding, executor)
    config = choice.for_collection(pages)
    pages = without_seen_tests(split_collection(pages, split, config.seed), config)
    trained = train_on_split(pages, config, destination, folds or 0, folds_by, executor)
    if pages.part("test"):
        trained.test = score_test_books(pages, trained, executor)
    return trained


def train_on_split(
    pages: Collection,
    config: ModelConfig,
    output: Path | None,
    folds: int = 0,
    folds_by: str | None = None,
    executor: Executor = Executor(),
    *,
    contest: bool = True,
) -> TrainedModel:
    """Train on a collection that is already split, and register the model. The test books are not read.

    With `contest`, the model challenges the collection's champion.
    """
    from paleotype.results import TrainedModel
    from paleotype.tracking.training_runs import training_run
    from paleotype.training import train as training

    with training_run(pages, config, folds) as run, TemporaryDirectory() as scratch:
        trained = training.train(
            pages,
            config,
            Path(scratch, "model.onnx"),
            folds=folds,
            fold_column=folds_by,
            provenance=run.provenance,
            on_check=run.log_check,
            executor=executor,
        )
        model = TrainedModel(trained, folds)
        try:
            if output:
                model.save(output)
        finally:  # if the file cannot be written after all, MLflow still gets the model
            model.standing = run.log_trained(trained, executor, contest=contest)
    return model


def score_test_books(pages: Collection, model: Model, executor: Executor = Executor()) -> EvaluationResult:
    """Score a model on a split collection's test pages, and add the scores to its run in MLflow."""
    from paleotype.evaluation import evaluate as scoring
    from paleotype.results import EvaluationResult
    from paleotype.tracking.training_runs import log_test_scores

    evaluation = scoring.evaluate(model, pages.part("test"), executor, degraded=True)
    log_test_scores(pages, model, evaluation)
    return EvaluationResult("test", evaluation, model.identity, "test")


@preserved_process_state()
def evaluate(
    collection: Collections,
    model: Model | PathLike | None = None,
    *,
    split: Literal["train", "val", "test", "all"] | None = None,
    degraded: bool = True,
    encoding: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> EvaluationResult:
    """Score a model on a labelled collection. The result's `notes` say if the model has seen its books.

    Args:
        collection: As for `train`, and so are `encoding` and `workers`.
        model: An open model, or whatever `load` takes.
        split: The part of the collection's own split to score. By default `test` if it has one, or `all`.
        degraded: Also score degraded copies of the pages, such as microfilm. That takes longer.
        scheduler: The address of a Dask scheduler to run on.
    """
    from paleotype import arguments
    from paleotype.evaluation import evaluate as scoring
    from paleotype.results import EvaluationResult

    opened = open_model(model, threads=1)
    pages = arguments.read(collection, encoding)
    split = split or ("test" if pages.part("test") else "all")
    chosen = pages.having(item for item in pages.items if split in ("all", item.split))
    if not chosen:
        raise PaleotypeError(f"{pages.name} marks none of its pages as {split}. Leave out --split.")
    evaluation = scoring.evaluate(opened, chosen, Executor(workers, scheduler), degraded)
    title = pages.name if split == "all" else f"{pages.name}, {split} pages"
    return EvaluationResult(title, evaluation, opened.identity, split)


@preserved_process_state()
def audit(
    collection: PathLike | DataFrame,
    output: PathLike | None = None,
    *,
    seed: int = 0,
    split_by: SplitBy = "book",
    encoding: str | None = None,
    workers: int | None = None,
) -> AuditResult:
    """Find a collection's near-duplicates, leaks, and blank, missing and unreadable files.

    The report is written to the folder `output`, by default `audit/NAME`. The rest is as for `train`.
    """
    from paleotype import arguments
    from paleotype.data.reading import read_collection
    from paleotype.reports.audit import write_audit
    from paleotype.reports.folders import Destination
    from paleotype.results import AuditResult

    split, paths = arguments.split_config(by=split_by), arguments.paths_in(collection)
    pages = read_collection(arguments.as_input(collection), encoding, allow_missing=True)
    folder = None if output is None else Path(output)
    destination = Destination.of(folder, "audit", pages.name, *(path.resolve() for path in paths))
    for path in paths:
        destination.check_apart_from(path)
    return AuditResult(*write_audit(pages, destination, split, seed, Executor(workers)))


@preserved_process_state()
def compare(
    collection: Collections,
    models: Sequence[PathLike],
    output: PathLike = "comparison",
    *,
    folds: int | None = None,
    folds_by: str | None = None,
    profile: str = DEFAULT_PROFILE,
    settings: Settings | None = None,
    seed: int = 0,
    split_by: SplitBy = "book",
    validation: float = SplitConfig.validation,
    encoding: str | None = None,
    workers: int | None = None,
) -> ComparisonResult:
    """Train several model configs on the same books, and recommend one.

    Args:
        models: Model configs, by name or file.
        output: The folder for the report.
        folds: Score every book by cross-validation, and keep no model. Without it, each model is scored
            on the test books and kept in MLflow, and the recommended one becomes the champion.

    The other arguments are as for `train`, and apply to every model.
    """
    from paleotype import arguments, comparing
    from paleotype.console import say
    from paleotype.evaluation.leaks import without_seen_tests
    from paleotype.reports.comparison import check_comparison_folder

    configs = arguments.named_configs(models, profile, settings, seed)
    split = arguments.split_config(by=split_by, validation=validation)
    arguments.check_folds(folds, folds_by)
    check_comparison_folder(Path(output), arguments.paths_in(collection))
    executor, seed = Executor(workers), configs[0].seed
    pages = arguments.open_checked(collection, encoding, executor)
    pages = comparing.without_own_tests(pages) if folds else comparing.with_test_books(pages, split, seed)
    entrants = []
    for number, config in enumerate(configs, 1):
        say(f"Training {config.name} ({number} of {len(configs)})")
        if folds:
            entrants.append(comparing.cross_validated(pages, config, folds, folds_by, split, executor))
            continue
        own = without_seen_tests(pages, config)
        own_folds = comparing.cheap_folds(own, config, split)
        trained = train_on_split(own, config, None, own_folds, executor=executor, contest=False)
        tested = score_test_books(own, trained, executor).evaluation
        entrants.append(comparing.Entrant(config.name, tested, trained, trained.validation_outcomes))
    params = {"models": ", ".join(config.name for config in configs), "seed": seed, "profile": profile}
    params |= {"folds": folds or 0, "folds_by": folds_by or split.by, "split_by": split.by}
    return comparing.conclude(pages, entrants, Path(output), params, folds or 0, executor)


@preserved_process_state()
def sweep(
    collection: Collections,
    model: PathLike | None = None,
    output: PathLike | None = None,
    *,
    trials: int = 10,
    space: PathLike | None = None,
    objective: Literal["log-loss", "accuracy"] | None = None,
    profile: str = DEFAULT_PROFILE,
    settings: Settings | None = None,
    seed: int = 0,
    split_by: SplitBy = "book",
    storage: str | None = None,
    grace: int = 30,
    encoding: str | None = None,
    workers: int | None = None,
) -> SweepResult:
    """Search a model's settings with Optuna. The same call resumes an interrupted sweep.

    Args:
        output: A folder to write the plots to. MLflow has them in any case.
        trials: The size of the whole study, counting the trials of earlier calls and other workers.
        space: A YAML file of the keys to search. By default, augmentation or a classifier's own keys.
        objective: What trials are judged by. By default, log loss on clean and on degraded pages.
        storage: The URL of Optuna's database. By default `$OPTUNA_STORAGE`, or `optuna.db`.
        grace: Seconds of silence after which another worker's trial is taken over.

    The other arguments are as for `train`.
    """
    from paleotype import arguments
    from paleotype.data.splits import split_collection
    from paleotype.results import SweepResult
    from paleotype.tuning import sweep as tuning

    choice = arguments.ConfigChoice(model, profile, settings, seed)
    if model is None:
        choice = replace(choice, model=choice.for_collection(arguments.read(collection, encoding)).name)
    searched = choice.search_space(space)
    split, executor = arguments.split_config(by=split_by), Executor(workers)
    pages = arguments.open_checked(collection, encoding, executor)
    pages = split_collection(pages, split, choice.configure({}).seed)
    folder = None if output is None else Path(output)
    swept = tuning.sweep(
        pages,
        choice.configure,
        searched,
        trials,
        objective=objective,
        storage=storage,
        grace=grace,
        output=folder,
        executor=executor,
    )
    return SweepResult(swept, pages.notes)
