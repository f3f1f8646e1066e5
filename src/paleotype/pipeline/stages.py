"""The stages of `dvc.yaml`. Each is a process of its own, so each imports only what it uses."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from paleotype.errors import PaleotypeError
from paleotype.files import write_atomically
from paleotype.pipeline import paths as layout
from paleotype.pipeline.paths import files_of

if TYPE_CHECKING:
    from paleotype.data.collection import Collection


def run_stage(name: str, model: str | None) -> Iterator[str]:
    """Run a stage in the project's folder, and yield the lines to print."""
    from paleotype.config.loading import read_yaml
    from paleotype.process_state import preserved_process_state

    if {"project_format": layout.PROJECT_FORMAT} not in read_yaml(layout.PIPELINE).get("vars", ()):
        raise PaleotypeError(
            "This project was made by an earlier paleotype. Run `paleotype upgrade`, which keeps your edits."
        )
    with preserved_process_state():
        yield from COMMON_STAGES[name]() if model is None else MODEL_STAGES[name](model)


def ingest() -> Iterator[str]:
    """Bring `data.dvc` up to date, and list the labelled pages."""
    from paleotype.pipeline import ingest as ingesting

    yield ingesting.ingest()


def configure() -> Iterator[str]:
    """Check every setting, and write each model's plan."""
    from paleotype.pipeline import params as planning

    yield from planning.configure()


def audit() -> Iterator[str]:
    """Write the audit, stop at an unreadable image, and group the near-duplicates."""
    from paleotype.data.manifest import write_manifest
    from paleotype.pipeline.params import read_params
    from paleotype.reports import audit

    params = read_params()
    write_manifest(
        audit.audit(_pages(layout.INGESTED), layout.AUDIT, params.split, params.seed), layout.AUDITED
    )
    yield f"The audit is in {layout.AUDIT / 'index.html'}"


def split() -> Iterator[str]:
    """Give each page its split."""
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
    """Decode the training and validation pages into the cache, in the model's view."""
    from paleotype.data import cache as prepared
    from paleotype.pipeline.params import planned_config

    collection, view = _pages(layout.TRAINING), planned_config(model, {}).view
    write_atomically(files_of(model).prepared, prepared.prepare(collection, view).digest + "\n")
    yield f"{len(collection)} pages are ready in the {view.name} view."


def sweep(model: str) -> Iterator[str]:
    """Search the keys that are `auto`, and write the winning settings."""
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
    """Train and register a model. The comparison decides whether it becomes the champion."""
    from paleotype import api
    from paleotype.comparing import cheap_folds
    from paleotype.config.loading import read_yaml
    from paleotype.evaluation.evaluate import Evaluation
    from paleotype.pipeline.params import planned_config, read_params
    from paleotype.pipeline.saved_evaluations import save_evaluation

    files, params, pages = files_of(model), read_params(), _pages(layout.TRAINING)
    config = planned_config(model, read_yaml(files.winner))
    folds = params.folds if isinstance(params.folds, int) else cheap_folds(pages, config, params.split)
    trained = api.train_on_split(pages, config, files.model, folds, contest=False)
    save_evaluation(Evaluation(trained.validation_outcomes, 0, 0, 0), files.validation)
    # NaN, which stands for no validation books, is not JSON.
    _write_json(
        files.curves, [{k: v for k, v in asdict(check).items() if v == v} for check in trained.history]
    )
    yield from trained.summary()


def evaluate(model: str) -> Iterator[str]:
    """Score a model on the test books."""
    from paleotype import api
    from paleotype.evaluation.comparison import flat_degraded_scores
    from paleotype.evaluation.leaks import without_seen_tests
    from paleotype.pipeline.params import planned_config
    from paleotype.pipeline.saved_evaluations import save_evaluation
    from paleotype.tracking.records import headline

    files = files_of(model)
    pages = without_seen_tests(_pages(layout.SPLIT), planned_config(model, {}))
    result = api.score_test_books(pages, api.open_model(files.model, threads=1))
    outcomes = result.evaluation.outcomes
    save_evaluation(result.evaluation, files.evaluation)
    _write_json(files.metrics, headline(outcomes) | flat_degraded_scores(result.degraded))
    answers = [
        {"label": outcome.item.label, "answer": outcome.answer or outcome.prediction.status}
        for outcome in outcomes
    ]
    _write_json(files.answers, answers)
    yield from result.score_lines()


def compare() -> Iterator[str]:
    """Compare the models, recommend one, and make it the champion."""
    from paleotype import api
    from paleotype.comparing import Entrant, conclude
    from paleotype.config.loading import flatten
    from paleotype.config.schema import AUTO
    from paleotype.pipeline.params import read_params
    from paleotype.pipeline.saved_evaluations import load_evaluation
    from paleotype.reports.comparison import print_comparison

    params, pages, entrants = read_params(), _pages(layout.SPLIT), []
    for name in params.models:
        files = files_of(name)
        model = api.open_model(files.model, threads=1)
        tested, validation = (
            load_evaluation(path, pages, model.taxonomy) for path in (files.evaluation, files.validation)
        )
        entrants.append(Entrant(name, tested, model, validation.outcomes))
    settings = {key: value for key, value in flatten(asdict(params)).items() if value != AUTO}
    result = conclude(pages, entrants, layout.COMPARISON, settings)
    print_comparison(result.comparison)
    yield from ("", *result.conclusion())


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
