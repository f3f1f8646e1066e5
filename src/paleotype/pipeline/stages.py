"""The stages of `dvc.yaml`. Each is a process of its own, so each imports only what it uses."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from paleotype.files import write_atomically
from paleotype.pipeline import paths as layout
from paleotype.pipeline.paths import files_of

if TYPE_CHECKING:
    from paleotype.data.collection import Collection


def ingest() -> Iterator[str]:
    from paleotype.pipeline import ingest as ingesting

    yield ingesting.ingest()


def configure() -> Iterator[str]:
    from paleotype.pipeline import params as planning

    yield from planning.configure()


def audit() -> Iterator[str]:
    from paleotype.data.manifest import write_manifest
    from paleotype.pipeline.params import read_params
    from paleotype.reports import audit

    params = read_params()
    write_manifest(
        audit.audit(_pages(layout.INGESTED), layout.AUDIT, params.split, params.seed), layout.AUDITED
    )
    yield f"The audit is in {layout.AUDIT / 'index.html'}"


def split() -> Iterator[str]:
    from paleotype.data.manifest import write_manifest
    from paleotype.data.splits import split_collection
    from paleotype.pipeline.params import read_params

    params = read_params()
    collection = split_collection(_pages(layout.AUDITED), params.split, params.seed)
    write_manifest(collection, layout.SPLIT)
    write_manifest(collection.part("train", "val"), layout.TRAINING)
    yield "Pages: " + ", ".join(f"{len(collection.part(part))} {part}" for part in ("train", "val", "test"))
    yield from (f"note: {note}" for note in collection.notes)


def prepare(model: str) -> Iterator[str]:
    from paleotype.data import cache as prepared
    from paleotype.pipeline.params import planned_config

    collection, view = _pages(layout.TRAINING), planned_config(model, {}).view
    write_atomically(files_of(model).prepared, prepared.prepare(collection, view).digest + "\n")
    yield f"{len(collection)} pages are ready in the {view.name} view."


def sweep(model: str) -> Iterator[str]:
    from paleotype.config.loading import read_yaml
    from paleotype.config.space import Dimension
    from paleotype.pipeline.params import planned_config, write_yaml

    plan, winner = read_yaml(files_of(model).sweep), {}
    if not plan:
        yield f"Skipped: params.yaml asks for no sweep of {model}."
    elif not _can_judge(collection := _pages(layout.TRAINING), model):
        yield "Skipped: there are no unseen validation books to judge a sweep on."
    else:
        from paleotype.tuning.sweep import sweep

        space = {key: Dimension(**dimension) for key, dimension in plan["space"].items()}
        swept = sweep(
            collection, partial(planned_config, model), space, plan["trials"], open_keys=plan["open_keys"]
        )
        winner = swept.verdict.winner
        yield swept.verdict.sentence
    write_yaml(files_of(model).winner, winner)


def train(model: str) -> Iterator[str]:
    from paleotype.config.loading import read_yaml
    from paleotype.pipeline.params import planned_config, read_params
    from paleotype.tracking.experiments import train_tracked
    from paleotype.tracking.records import score_line

    files = files_of(model)
    tracked = train_tracked(
        _pages(layout.TRAINING),
        planned_config(model, read_yaml(files.winner)),
        files.model,
        read_params().folds,
    )
    # NaN, which stands for no validation books, is not JSON.
    checks = [{k: v for k, v in asdict(check).items() if v == v} for check in tracked.trained.history]
    _write_json(files.curves, checks)
    yield score_line("validation", tracked.trained.validation)
    yield from (f"note: {note}" for note in tracked.trained.notes)
    yield tracked.standing


def evaluate(model: str) -> Iterator[str]:
    from paleotype.evaluation.evaluate import save_evaluation
    from paleotype.evaluation.head_scores import flat_head_scores
    from paleotype.evaluation.leaks import without_seen_tests
    from paleotype.pipeline.params import planned_config
    from paleotype.tracking.experiments import evaluate_tracked
    from paleotype.tracking.records import headline, score_line

    files = files_of(model)
    collection = without_seen_tests(_pages(layout.SPLIT), planned_config(model, {}))
    evaluation = evaluate_tracked(collection, files.model)
    save_evaluation(evaluation, files.evaluation)
    _write_json(files.metrics, headline(evaluation.scores) | flat_head_scores(evaluation.heads))
    answers = [
        {"label": outcome.item.label, "answer": outcome.prediction.label or outcome.prediction.status}
        for outcome in evaluation.outcomes
    ]
    _write_json(files.answers, answers)
    yield score_line("test", evaluation.outcomes)


def compare() -> Iterator[str]:
    from paleotype.config.loading import flatten
    from paleotype.config.schema import AUTO
    from paleotype.evaluation.evaluate import load_evaluation
    from paleotype.pipeline.params import read_params
    from paleotype.reports.comparison import print_comparison
    from paleotype.tracking.champion import champion_address
    from paleotype.tracking.comparison import compare_evaluations
    from paleotype.tracking.experiments import track_comparison

    params = read_params()
    evaluations = {model: load_evaluation(files_of(model).evaluation) for model in params.models}
    comparison = compare_evaluations(evaluations, layout.COMPARISON)
    settings = {key: value for key, value in flatten(asdict(params)).items() if value != AUTO}
    collection = _pages(layout.SPLIT)
    track_comparison(collection, comparison, layout.COMPARISON, settings)
    print_comparison(comparison)
    yield f"The comparison is in {layout.COMPARISON / 'index.html'}, and the runs in `mlflow ui`."
    if address := champion_address(collection):
        yield f"To use the champion: paleotype classify SCANS -m {address}"


def _can_judge(collection: "Collection", model: str) -> bool:
    from paleotype.evaluation.leaks import validation_pages  # a skipped sweep needs no predictor
    from paleotype.pipeline.params import planned_config

    return bool(validation_pages(collection, planned_config(model, {})))


def _pages(manifest: Path) -> "Collection":
    from paleotype.data.manifest import read_manifest

    return read_manifest(manifest, layout.DATA)


def _write_json(path: Path, content: object) -> None:
    write_atomically(path, json.dumps(content, indent=1) + "\n")


COMMON_STAGES = {stage.__name__: stage for stage in (ingest, configure, audit, split, compare)}
MODEL_STAGES: dict[str, Callable[[str], Iterator[str]]] = {
    stage.__name__: stage for stage in (prepare, sweep, train, evaluate)
}
