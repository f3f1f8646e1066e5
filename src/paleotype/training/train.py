"""Training one model, from a split collection to a calibrated model file; and scoring a config by folds."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import mean

import numpy as np

from paleotype.config.schema import ModelConfig, SplitConfig
from paleotype.console import counted, listed
from paleotype.data.cache import prepare
from paleotype.data.collection import Collection
from paleotype.data.splits import fold_collection, split_collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.calibration import Examined, calibrate, examine, out_of_fold_outcomes, outcomes_of
from paleotype.evaluation.evaluate import Evaluation, evaluate
from paleotype.evaluation.leaks import already_seen, left_out_notes, marks_of, unseen
from paleotype.evaluation.metrics import Outcome
from paleotype.evaluation.thresholds import books_needed
from paleotype.files import write_atomically
from paleotype.inference.calibration import Calibration
from paleotype.inference.model_file import BLANK, EMBEDDING, ModelInfo
from paleotype.inference.out_of_distribution import ReferenceEmbeddings
from paleotype.inference.predictor import Model
from paleotype.io.scan import Grey
from paleotype.parallel import Executor
from paleotype.training.fine_tune import dropped_class_notes, kept_calibration
from paleotype.training.history import Check, OnCheck
from paleotype.training.job import Fit, ProbeCache, TrainingJob, centres, representatives
from paleotype.training.metadata import described, info_for
from paleotype.training.trainers import fit_all, training_jobs

REFERENCE_PAGES, REFERENCE_INPUTS = 400, 4  # for the out-of-distribution check, where the trainer gives none
TIMED_PAGES = 24


@dataclass(frozen=True)
class Trained:
    """A model that has just been trained, and how that went."""

    model: Model
    history: list[Check]  # empty unless Lightning trained it
    seconds: float
    validation: list[Outcome]  # with folds, every page as judged by the model that had not seen it
    notes: tuple[str, ...]


def train(
    collection: Collection,
    config: ModelConfig,
    output: Path,
    *,
    folds: int = 0,
    fold_column: str | None = None,
    provenance: Mapping[str, object] | None = None,
    on_check: OnCheck | None = None,
    executor: Executor = Executor(),
    cache: ProbeCache | None = None,
) -> Trained:
    """Fit on the training books, calibrate on the validation books, and write the model file.

    With `folds`, calibrate on out-of-fold answers for both, and fit on both. Each fold holds out whole
    books, or whole values of `fold_column`. The test books are never read. A sweep gives
    each trial the same `cache`.
    """
    started = time.perf_counter()
    known, inherited = collection.part("train", "val"), already_seen(config)
    parts = _folds(known, config, folds, SplitConfig(), fold_column) if folds else []
    if folds:
        unsplit = known.having(replace(item, split=None) for item in known.items)
        known = split_collection(unsplit, _holding_out(config, SplitConfig(test=0)), config.seed)
    held_out = [
        unseen(part, inherited) for part in [part.part("test") for part in parts] or [known.part("val")]
    ]

    with training_jobs([*parts, known], config, prepare(known, config.view, executor)) as jobs:
        fits = fit_all(jobs, on_check, executor, cache)
        models = list(map(uncalibrated_model, jobs, fits))
        # Calibrate the export, not the network: the export is what users run.
        examined = [examine(model, part, executor) for model, part in zip(models, held_out, strict=False)]
        pages = [page for part in examined for page in part]
        calibrated = partial(_calibration, jobs[-1], models[-1].info)
        seconds = max(time.perf_counter() - started, fits[-1].seconds)  # a resumed run began earlier
        facts = {
            "paleotype": version("paleotype"),
            "collection": collection.name,
            "collection_digest": collection.digest,
            "split_digest": collection.split_digest,
            "folds": folds,
            "training_pages": len(jobs[-1].train),
            "training_seconds": round(seconds, 1),
        }
        info = replace(
            models[-1].info,
            calibration=calibrated(pages),
            seen=sorted(inherited.union(*map(marks_of, known.items))),
            provenance=facts | dict(provenance or {}),
        )
        write_atomically(output, described(fits[-1].graph, info))

    model = Model(output, 1)
    outcomes = out_of_fold_outcomes(examined, info, calibrated) if folds else outcomes_of(pages, info)
    notes = (
        *(parts[0] if fold_column and parts else collection).notes,
        *_data_notes(known, jobs[-1], inherited),
        *dropped_class_notes(config, model.classes),
        *_calibration_notes(model, pages, known.classes, folds),
    )
    return Trained(model, fits[-1].history, seconds, outcomes, notes)


def cross_validate(
    collection: Collection,
    config: ModelConfig,
    folds: int,
    split: SplitConfig,
    executor: Executor = Executor(),
    fold_column: str | None = None,
) -> Evaluation:
    """Score a config on every page, each judged by the model that was trained without its fold."""
    parts, inherited = _folds(collection, config, folds, split, fold_column), already_seen(config)
    dropped = len(collection) - len(unseen(collection, inherited))
    if dropped == len(collection):
        raise PaleotypeError(f"The starting model of {config.name} has seen every book here. Add new books.")
    with training_jobs(parts, config, prepare(collection, config.view, executor)) as jobs:
        fits = fit_all(jobs, None, executor)
        models = list(map(uncalibrated_model, jobs, fits))
        held_out = (unseen(part.part("test"), inherited) for part in parts)
        examined = [examine(model, part, executor) for model, part in zip(models, held_out, strict=True)]
    first = Model(described(fits[0].graph, models[0].info), 1)
    timed = evaluate(
        first, collection.having(collection.items[:: len(collection) // TIMED_PAGES + 1]), executor
    )
    return Evaluation(
        out_of_fold_outcomes(examined, first.info, partial(_calibration, jobs[0], first.info)),
        timed.pages_per_second,
        len(first.content),
        mean(fit.seconds for fit in fits),
        (*parts[0].notes, *left_out_notes(dropped)),
    )


def uncalibrated_model(job: TrainingJob, fit: Fit) -> Model:
    """Load a trainer's graph as a model that knows its training pages' embeddings, but has no thresholds."""
    info, embeddings = info_for(job.config, job.heads, job.taxonomy), fit.embeddings
    if embeddings is None:
        bare, size = Model(fit.graph, 1, info=info), job.config.view.size
        pages = (
            job.prepared.inputs(item)[:REFERENCE_INPUTS]
            for item in representatives(job.train, REFERENCE_PAGES)
        )
        inputs = (page if job.config.classifier else centres(page, size) for page in pages)
        embeddings = np.array([bare.run(page)[EMBEDDING].mean(axis=0) for page in inputs])
    if job.parent and job.parent.landmarks:
        references = ReferenceEmbeddings.unpack(job.parent.landmarks).including(embeddings)
    else:
        references = ReferenceEmbeddings.of(embeddings)
    return Model(fit.graph, 1, info=replace(info, landmarks=references.pack()))


def augmented_examples(collection: Collection, config: ModelConfig, count: int = 24) -> Grey:
    """Return inputs as the network sees them in training, less those that only teach it orientation."""
    from paleotype.training.samples import TrainingSamples  # needs torch

    pages = collection.part("train")
    prepared = prepare(pages, config.view)
    upright = replace(config, schedule=replace(config.schedule, turned=0))
    items = [item for item in pages.items if prepared.count(item)]
    samples = TrainingSamples(items, prepared, [], upright)
    return np.array([samples[number][0] for number in range(count)])


def _calibration(job: TrainingJob, info: ModelInfo, pages: Sequence[Examined]) -> Calibration:
    own = calibrate(pages, info, job.config)
    taught = [label for item in job.train for label in item.weights]
    return kept_calibration(job.parent, replace(info, calibration=own), taught) if job.parent else own


def _folds(
    collection: Collection, config: ModelConfig, folds: int, split: SplitConfig, column: str | None
) -> list[Collection]:
    return fold_collection(collection, folds, _holding_out(config, split), config.seed, column)


def _holding_out(config: ModelConfig, split: SplitConfig) -> SplitConfig:
    """Where folds calibrate, books are kept from training only if the schedule watches them."""
    watched = config.trainer == "lightning" and config.schedule.needs_validation
    return split if watched else replace(split, validation=0)


def _data_notes(known: Collection, job: TrainingJob, inherited: set[str]) -> Iterator[str]:
    if blank := [item.name for item in known.items if not job.prepared.count(item) and item.label != BLANK]:
        yield f"No writing was found on {counted(len(blank), 'page')}, so not trained on: {listed(blank)}."
    for name in job.config.heads:
        if lacking := sorted(set(job.classes) - {item.label for item in job.train if name in item.targets}):
            yield f"No page of these classes has targets for {name}: {listed(lacking, 15)}."
    if seen := len(known) - len(unseen(known, inherited)):
        yield (
            f"The starting model has seen {counted(seen, 'page')} here, or books of their names, "
            "so those were not scored or calibrated on."
        )


def _calibration_notes(
    model: Model, pages: Sequence[Examined], classes: Sequence[str], folds: int
) -> Iterator[str]:
    calibration = model.info.calibration
    if few := [name for name in calibration.unproven if name in classes]:
        yield f"These classes or their rivals have too few held-out books to be marked ok: {listed(few, 25)}."
    if model.rule.can_be_sure or not (target := calibration.target_precision):
        return
    books, needed = len({page.item.group for page in pages}), books_needed(target)
    noun = "held-out book" if any(page.item.book for page in pages) else "held-out page"
    if books >= needed:
        yield (
            f"No page will be marked ok: even the surest answers are not {100 * target:g}% right. "
            "Add books, or lower target_precision."
        )
    else:
        remedy = "or lower target_precision" if folds else "or use --folds 5 (in params.yaml, folds: 5)"
        yield (
            f"No page will be marked ok: {counted(books, noun)} cannot prove {100 * target:g}% precision. "
            f"About {needed} are needed: add books, {remedy}."
        )
