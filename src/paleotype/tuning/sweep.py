"""A whole sweep: its study, its parent run in MLflow, and its report."""

import warnings
from collections.abc import Collection as Keys
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import optuna
from optuna.trial import FrozenTrial, TrialState

from paleotype.config.space import Configure, Space, values_of
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.leaks import validation_pages
from paleotype.files import value_digest, write_atomically
from paleotype.parallel import Executor
from paleotype.reports.sweeps import Point, history_figure, importance_figure, score_figure
from paleotype.spreadsheet import write_csv
from paleotype.tracking import Experiment, Run
from paleotype.tracking.records import log_config
from paleotype.tuning.study import default_storage, open_study, place_of, places, work
from paleotype.tuning.trials import ROLES, Trials, roles_of
from paleotype.tuning.verdict import TrialResult, Verdict, as_settings, judge
from paleotype.views.inputs import VIEWS

GRACE = 30  # seconds
STATES = {TrialState.COMPLETE: "finished", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}


@dataclass(frozen=True)
class Swept:
    study: str
    trials: list[TrialResult]
    verdict: Verdict


def sweep(
    collection: Collection,
    configure: Configure,
    space: Space,
    trials: int,
    *,
    open_keys: Keys[str] | None = None,
    storage: str | None = None,
    grace: int = GRACE,
    output: Path | None = None,
    executor: Executor = Executor(),
) -> Swept:
    """Bring the study of this collection, config and space up to `trials` trials, and judge it."""
    collection = collection.part("train", "val")  # no trial is so much as given the test books
    default = configure({})
    pages = validation_pages(collection, default)
    if not pages:
        unseen = " that the starting model has not seen" if collection.part("val") else ""
        raise PaleotypeError(
            f"{collection.name} has no validation books{unseen} to judge a sweep on. Add books."
        )
    searched = {key: asdict(dimension) for key, dimension in space.items()}
    view_version = VIEWS[default.view.name].version
    key = value_digest([collection.digest, collection.split_digest, asdict(default), view_version, searched])
    experiment = Experiment(collection)
    study = open_study(storage or default_storage(), f"{experiment.name}-{default.name}-{key[:12]}", grace)
    with experiment.shared(f"sweep {default.name}", "sweep", key).running() as parent:
        log_config(parent, default, collection)
        parent.log_params({"study": study.study_name, "space": ", ".join(sorted(space))})
        runner = Trials(collection, configure, space, experiment, parent, executor)
        work(study, max(trials, len(ROLES)), runner.run, runner.close_interrupted, grace)
        results = [_result(attempts, configure, space) for _, attempts in sorted(places(study).items())]
        swept = Swept(study.study_name, results, judge(results, pages, open_keys))
        _log_verdict(parent, swept, collection)
        with TemporaryDirectory() as scratch:
            _write_report(Path(scratch), swept, space, _importances(study))
            parent.log_folder(Path(scratch))
            if output:
                for file in Path(scratch).iterdir():
                    write_atomically(output / file.name, file.read_bytes())
    return swept


def _result(attempts: list[FrozenTrial], configure: Configure, space: Space) -> TrialResult:
    trial = next((each for each in attempts if each.state != TrialState.FAIL), attempts[-1])
    settings = trial.user_attrs.get("settings", {})
    failed = trial.state == TrialState.FAIL
    values = settings if failed else values_of(configure(settings))
    return TrialResult(
        number=trial.number,
        role=roles_of(configure({})).get(place_of(trial), ""),
        state=STATES.get(trial.state, "running"),  # for a worker that was asked for more trials
        settings=settings,
        values={key: values.get(key) for key in space},
        accuracy=trial.value,
        marks=trial.user_attrs.get("marks", ""),
    )


def _importances(study: optuna.Study) -> dict[str, float]:
    """Empty while there are too few different scores to explain."""
    if len({trial.value for trial in study.get_trials(False, [TrialState.COMPLETE])}) < 2:
        return {}
    with warnings.catch_warnings(action="ignore"):
        return optuna.importance.get_param_importances(study)


def _log_verdict(parent: Run, swept: Swept, collection: Collection) -> None:
    verdict = swept.verdict
    counts = {f"trials_{state}": sum(t.state == state for t in swept.trials) for state in STATES.values()}
    scores = {"default_accuracy": verdict.default.accuracy, "best_accuracy": verdict.best.accuracy}
    gain = {"gain": verdict.gain.value, "gain_low": verdict.gain.low, "gain_high": verdict.gain.high}
    parent.log_metrics({**counts, **scores, **gain})
    parent.log_tags({"beats_noise": verdict.beats_noise, "winner": as_settings(verdict.winner) or "default"})
    parent.log_notes([verdict.sentence, *collection.notes], replace=True)


def _write_report(folder: Path, swept: Swept, space: Space, importances: dict[str, float]) -> None:
    scored = [trial for trial in swept.trials if trial.accuracy is not None]
    points = [Point(t.number, t.role, t.state == "pruned", t.values, t.accuracy or 0) for t in scored]
    rows = ([t.number, t.role, t.state, t.accuracy, *map(_cell, t.values.values())] for t in swept.trials)
    write_csv(folder / "trials.csv", ["trial", "role", "state", "validation_accuracy", *space], rows)
    write_atomically(folder / "verdict.txt", f"{swept.verdict.sentence}\n")
    score_figure(points, {key: dimension.log for key, dimension in space.items()}).savefig(
        folder / "scores.png"
    )
    history_figure(points).savefig(folder / "history.png")
    importance_figure(importances).savefig(folder / "importances.png")


def _cell(value: object) -> object:
    return str(value) if isinstance(value, list) else value
