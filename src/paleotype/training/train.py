"""Training one model, from a split collection to a calibrated model file."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from statistics import mean

import numpy as np

from paleotype.config.schema import ModelConfig, SplitConfig
from paleotype.console import counted, listed
from paleotype.data.cache import Prepared, prepare
from paleotype.data.collection import Collection
from paleotype.data.splits import fold_collection, split_collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.calibration import Examined, examine
from paleotype.evaluation.evaluate import Evaluation, evaluate
from paleotype.evaluation.head_calibration import calibrate_heads, judged_by_other_folds
from paleotype.evaluation.leaks import already_seen, left_out_notes, marks_of, unseen
from paleotype.evaluation.metrics import Outcome
from paleotype.files import write_atomically
from paleotype.inference.model_file import Calibration
from paleotype.inference.predictor import Model
from paleotype.io.scan import Grey
from paleotype.parallel import Executor
from paleotype.training.folds import Candidate, finish, fit_side_by_side, planned
from paleotype.training.history import Check
from paleotype.training.job import TrainingJob
from paleotype.training.metadata import described

TIMED_PAGES = 24


@dataclass(frozen=True)
class Trained:
    model: Model
    history: list[Check]
    seconds: float
    validation: list[Outcome]  # with folds, every page as judged by the model that had not seen it
    notes: tuple[str, ...]


@dataclass(frozen=True)
class OutOfFold:
    candidates: list[Candidate]
    examined: list[list[Examined]]
    outcomes: list[Outcome]


def train(
    collection: Collection,
    config: ModelConfig,
    output: Path,
    *,
    folds: int = 0,
    provenance: Mapping[str, object] | None = None,
    on_check: Callable[[Check], None] | None = None,
    executor: Executor = Executor(),
) -> Trained:
    """Fit on the training books and calibrate on the validation books. The test books are not read.

    With `folds`, calibrate on out-of-fold answers for both, and then fit on both.
    """
    started = time.perf_counter()
    known = collection.part("train", "val")
    inherited = already_seen(config)
    prepared = prepare(known, config.view, executor)
    parts = fold_parts(known, config, folds, SplitConfig()) if folds else []
    if folds:
        unsplit = known.having(replace(item, split=None) for item in known.items)
        known = split_collection(unsplit, _holding_out(config, SplitConfig(test=0)), config.seed)

    with planned([*parts, known], config, prepared) as jobs:
        fit_side_by_side(jobs, executor)
        final = finish(jobs[-1], on_check)
        classes = final.model.classes
        # Calibrate the export, not the network: the export is what users run.
        if folds:
            held_out = out_of_fold(jobs[:-1], [unseen(part, inherited) for part in parts], executor)
            pages = [page for fold in held_out.examined for page in fold]
        else:
            pages = examine(final.model, unseen(known.part("val"), inherited), executor)
        calibration = calibrate_heads(pages, final.model.info.heads, config.target_precision)
        seconds = max(time.perf_counter() - started, final.seconds)  # a resumed run began earlier
        facts = {
            "paleotype": version("paleotype"),
            "collection": collection.name,
            "collection_digest": collection.digest,
            "split_digest": collection.split_digest,
            "folds": folds,
            "training_pages": len(jobs[-1].train),
            "training_seconds": round(seconds, 1),
        }
        seen = sorted(inherited.union(*map(marks_of, known.items)))
        info = replace(
            final.model.info, calibration=calibration, seen=seen, provenance=facts | dict(provenance or {})
        )
        write_atomically(output, described(final.model.content, info))

    outcomes = held_out.outcomes if folds else [page.outcome(classes, calibration) for page in pages]
    notes = (*collection.notes, *_notes(known, prepared, calibration, pages, folds), *_head_notes(jobs[-1]))
    if known_before := len(known) - len(unseen(known, inherited)):
        notes += (
            f"The starting model has seen {counted(known_before, 'page')} here, or books of their names, "
            "so those were not scored or calibrated on.",
        )
    return Trained(Model(output, 1), final.history, seconds, outcomes, notes)


def fold_parts(
    collection: Collection, config: ModelConfig, folds: int, split: SplitConfig
) -> list[Collection]:
    return fold_collection(collection, folds, _holding_out(config, split), config.seed)


def out_of_fold(jobs: Sequence[TrainingJob], parts: Sequence[Collection], executor: Executor) -> OutOfFold:
    candidates = [finish(job) for job in jobs]
    examined = [
        examine(candidate.model, part.part("test"), executor)
        for candidate, part in zip(candidates, parts, strict=True)
    ]
    outcomes = judged_by_other_folds(examined, jobs[0].heads, jobs[0].config.target_precision)
    return OutOfFold(candidates, examined, outcomes)


def augmented_examples(collection: Collection, config: ModelConfig, count: int = 24) -> Grey:
    """Inputs as the network sees them in training, less those that only teach it orientation."""
    from paleotype.training.samples import TrainingSamples  # needs torch

    pages = collection.part("train")
    prepared = prepare(pages, config.view)
    upright = replace(config, schedule=replace(config.schedule, turned=0))
    items = [item for item in pages.items if prepared.count(item)]
    samples = TrainingSamples(items, prepared, [], upright)
    return np.array([samples[number][0] for number in range(count)])


def _holding_out(config: ModelConfig, split: SplitConfig) -> SplitConfig:
    """Where folds calibrate, books are kept from training only if the schedule watches them."""
    return split if config.schedule.needs_validation else replace(split, validation=0)


def _head_notes(job: TrainingJob) -> Iterator[str]:
    for name in job.config.heads:
        if lacking := sorted(set(job.classes) - {item.label for item in job.train if name in item.targets}):
            yield f"No page of these classes has targets for {name}: {listed(lacking, 15)}."


def _notes(
    known: Collection, prepared: Prepared, calibration: Calibration, pages: Sequence[Examined], folds: int
) -> list[str]:
    notes = []
    if blank := [item.name for item in known.items if not prepared.count(item)]:
        notes.append(
            f"No writing was found on {counted(len(blank), 'page')}, so not trained on: {listed(blank)}."
        )
    if calibration.threshold is None:
        books = counted(len({page.item.group for page in pages}), "book" if known.has_books else "page")
        remedy = (
            "Add books, or lower target_precision"
            if folds
            else "Calibrate on more with --folds 5 (in params.yaml, folds: 5)"
        )
        unproved = (
            f"No confidence is shown to be {calibration.target_precision:.0%} right by the {books} held out"
        )
        cause = unproved if pages else "Nothing was held out to calibrate on"
        notes.append(f"{cause}, so this model marks no page `ok`. {remedy}.")
    return notes


def cross_validate(
    collection: Collection,
    config: ModelConfig,
    folds: int,
    split: SplitConfig,
    executor: Executor = Executor(),
) -> Evaluation:
    """Every page, as judged by the model that was trained without its fold."""
    # Scoring a file must not wait for what training imports.
    from paleotype.data.cache import prepare
    from paleotype.training.folds import fit_side_by_side, planned

    parts, inherited = fold_parts(collection, config, folds, split), already_seen(config)
    dropped = len(collection) - len(unseen(collection, inherited))
    if dropped == len(collection):
        raise PaleotypeError(f"The starting model of {config.name} has seen every book here. Add new books.")
    with planned(parts, config, prepare(collection, config.view, executor)) as jobs:
        fit_side_by_side(jobs, executor)
        held_out = out_of_fold(jobs, [unseen(part, inherited) for part in parts], executor)
    first = held_out.candidates[0].model
    timed = evaluate(
        first, collection.having(collection.items[:: len(collection) // TIMED_PAGES + 1]), executor
    )
    seconds = mean(candidate.seconds for candidate in held_out.candidates)
    notes = (*parts[0].notes, *left_out_notes(dropped))
    return Evaluation(held_out.outcomes, timed.pages_per_second, len(first.content), seconds, notes)
