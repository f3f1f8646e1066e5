"""A whole sweep: its study, its parent run in MLflow, and its report."""

import shutil
import warnings
from collections.abc import Collection as Keys
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import optuna
from optuna.trial import FrozenTrial, TrialState

from paleotype.config.space import Configure, Space, values_of
from paleotype.console import say
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.leaks import validation_pages
from paleotype.files import write_atomically
from paleotype.outputs import OutputFolder, Recogniser
from paleotype.parallel import Executor
from paleotype.reports.sweeps import Point, history_figure, importance_figure, score_figure
from paleotype.spreadsheet import write_csv
from paleotype.tracking import Experiment, Run
from paleotype.tracking.records import log_config
from paleotype.tuning.objective import DEFAULT_OBJECTIVE, DIRECTIONS, Objective, TrialScores
from paleotype.tuning.study import open_storage, place_of, places, quiet_optuna, sweep_lock, work
from paleotype.tuning.study_key import first_release_key, study_key
from paleotype.tuning.trials import Trials, roles_of
from paleotype.tuning.verdict import TrialResult, Verdict, as_settings, judge

GRACE = 30  # seconds
FEWEST_TRIALS = 2
STATES = {TrialState.COMPLETE: "finished", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
REPORT = ("trials.csv", "verdict.txt", "scores.png", "history.png", "importances.png")


@dataclass(frozen=True)
class Swept:
    """The name of a sweep's study, its trials with the default first, and the verdict."""

    study: str
    trials: list[TrialResult]
    verdict: Verdict


@quiet_optuna()
def sweep(
    collection: Collection,
    configure: Configure,
    space: Space,
    trials: int,
    *,
    objective: Objective | None = None,
    open_keys: Keys[str] | None = None,
    storage: str | None = None,
    grace: int = GRACE,
    output: Path | None = None,
    executor: Executor = Executor(),
) -> Swept:
    """Bring the study of this collection, config and space up to `trials` trials, and judge it.

    The default `objective` is log loss, unless the storage holds this sweep from the first release.
    With `open_keys`, a trial that changes any other key cannot win. The report also goes to `output`.
    """
    if objective not in (None, *DIRECTIONS):
        raise PaleotypeError(f"There is no objective `{objective}`. Choose {' or '.join(DIRECTIONS)}.")
    collection = collection.part("train", "val")  # no trial is so much as given the test books
    default = configure({})
    pages = validation_pages(collection, default)
    if not pages:
        unseen = " that the starting model has not seen" if collection.part("val") else ""
        raise PaleotypeError(
            f"{collection.name} has no validation books{unseen} to judge a sweep on. Add books."
        )
    experiment, database = Experiment(collection), open_storage(storage, grace)

    def existing(key: str) -> str | None:
        # The key stands for the collection, whatever its experiment was called then.
        names = optuna.get_all_study_names(database)
        return next((name for name in names if name.endswith(f"-{default.name}-{key[:12]}")), None)

    key = first_release_key(collection, default, space)
    from_first_release = objective != "log-loss" and existing(key) is not None
    if from_first_release:
        say("This study was begun with accuracy as its objective. `--objective log-loss` starts a new one.")
        objective = "accuracy"
    else:
        objective = objective or DEFAULT_OBJECTIVE
        key = study_key(collection, default, space, objective)
    study_name = existing(key) or f"{experiment.name}-{default.name}-{key[:12]}"
    parent_run = partial(experiment.shared, f"sweep {default.name}", "sweep", key)

    def is_artifact(path: Path) -> bool:
        # The first release kept no record of the files that it wrote, but gave MLflow a copy of each.
        return from_first_release and parent_run().artifact(path.name) == path.read_bytes()

    if output:
        for name in REPORT:
            OutputFolder(output).check(name, is_artifact)
    with parent_run().running() as parent:
        study = optuna.create_study(
            storage=database, study_name=study_name, direction=DIRECTIONS[objective], load_if_exists=True
        )
        log_config(parent, default, collection)
        parent.log_params({"study": study_name, "space": ", ".join(sorted(space)), "objective": objective})
        runner = Trials(collection, pages, configure, space, objective, experiment, parent, executor)
        work(
            study, max(trials, FEWEST_TRIALS), roles_of(default), runner.run, runner.close_interrupted, grace
        )
        results = [_result(attempts, configure, space) for _, attempts in sorted(places(study).items())]
        swept = Swept(study.study_name, results, judge(results, pages, objective, open_keys))
        _log_verdict(parent, swept, collection)
        with TemporaryDirectory() as scratch:
            _write_report(Path(scratch), swept, space, _importances(study))
            if output:
                _copy_report(Path(scratch), output, is_artifact)
            parent.log_folder(Path(scratch))
    return swept


def _result(attempts: list[FrozenTrial], configure: Configure, space: Space) -> TrialResult:
    trial = next((each for each in attempts if each.state != TrialState.FAIL), attempts[-1])
    settings = trial.user_attrs.get("settings", {})
    finished = trial.state == TrialState.COMPLETE
    values = settings if trial.state == TrialState.FAIL else values_of(configure(settings))
    scores = {
        each.name: trial.user_attrs[each.name]
        for each in fields(TrialScores)
        if each.name in trial.user_attrs
    }
    return TrialResult(
        number=trial.number,
        role=roles_of(configure({})).get(place_of(trial), ""),
        state=STATES.get(trial.state, "running"),  # for a worker that was asked for more trials
        settings=settings,
        values={key: values.get(key) for key in space},
        value=trial.value if finished else None,
        scores=TrialScores(**scores) if finished else None,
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
    values = {"default_objective": verdict.default.value, "best_objective": verdict.best.value}
    gain = {"gain": verdict.gain.value, "gain_low": verdict.gain.low, "gain_high": verdict.gain.high}
    parent.log_metrics({**counts, **scores, **values, **gain})
    parent.log_tags({"beats_noise": verdict.beats_noise, "winner": as_settings(verdict.winner) or "default"})
    parent.log_notes([verdict.sentence, *collection.notes], replace=True)


def _write_report(folder: Path, swept: Swept, space: Space, importances: dict[str, float]) -> None:
    table, verdict, scores, history, importance = (folder / name for name in REPORT)
    rows = [
        [t.number, t.role, t.state, *t.figures.values(), *map(_cell, t.values.values())] for t in swept.trials
    ]
    write_csv(table, ["trial", "role", "state", *swept.trials[0].figures, *space], rows)
    write_atomically(verdict, f"{swept.verdict.sentence}\n")
    points = [
        Point(t.number, t.role, t.values, t.figures)
        for t in swept.trials
        if t.state in ("finished", "pruned")
    ]
    score_figure(points, {key: dimension.log for key, dimension in space.items()}).savefig(scores)
    history_figure(points).savefig(history)
    importance_figure(importances).savefig(importance)


def _cell(value: object) -> object:
    return str(value) if isinstance(value, list) else value


def _copy_report(report: Path, output: Path, recognise: Recogniser) -> None:
    with sweep_lock():  # other workers of this sweep write the same files
        folder = OutputFolder(output)
        for name in REPORT:
            with folder.write(name, recognise) as copy:
                shutil.copyfile(report / name, copy)
