"""A study that any number of workers share, and that survives the death of any of them.

A sweep of N trials has N places. A trial that was interrupted is run again in its place, with the same
settings. What is left to do is always read from the storage, so no worker knows anything of its own.
"""

import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import optuna
from filelock import FileLock
from optuna.exceptions import ExperimentalWarning, UpdateFinishedTrialError
from optuna.storages import RDBStorage, fail_stale_trials
from optuna.trial import FrozenTrial, Trial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from paleotype.console import counted, say
from paleotype.errors import PaleotypeError
from paleotype.files import cache_folder
from paleotype.workspace import database_fault, project_root

DEFAULT, UNAUGMENTED = 0, 1  # the places of the two trials that every sweep has
ATTEMPTS = 3  # after which settings that keep killing their worker, for lack of memory say, are given up

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=ExperimentalWarning)


class TrialFailedError(Exception):
    """These settings do not train, but others may."""


def default_storage() -> str:
    return os.environ.get("OPTUNA_STORAGE") or f"sqlite:///{(project_root() / 'optuna.db').as_posix()}"


def open_study(url: str, name: str, grace: int) -> optuna.Study:
    """A trial whose worker has given no sign for `grace` seconds counts as interrupted."""
    options = {"connect_args": {"timeout": 60}} if url.startswith("sqlite") else {"pool_pre_ping": True}
    # Workers on other machines may be creating the tables at this moment.
    for pause in (0.3, 1, 2, 0):
        try:
            with _turn():
                storage = RDBStorage(url, options, heartbeat_interval=max(1, grace // 6), grace_period=grace)
                return optuna.create_study(
                    storage=storage, study_name=name, direction="maximize", load_if_exists=True
                )
        except ImportError as error:
            raise PaleotypeError(
                f"The storage needs a driver ({error.__cause__}). For PostgreSQL, install psycopg[binary] "
                "and write postgresql+psycopg://USER@HOST/DATABASE."
            ) from error
        except (SQLAlchemyError, optuna.exceptions.StorageInternalError, RuntimeError, ValueError) as error:
            cause = database_fault(error)
            time.sleep(pause)
    raise PaleotypeError(f"The Optuna storage cannot be opened ({cause}). Check its URL.")


def place_of(trial: Trial | FrozenTrial) -> int:
    return trial.user_attrs.get("place", trial.number)


def places(study: optuna.Study) -> dict[int, list[FrozenTrial]]:
    attempts = defaultdict(list)
    for trial in study.get_trials(deepcopy=False):
        attempts[place_of(trial)].append(trial)
    return attempts


def work(
    study: optuna.Study,
    trials: int,
    objective: Callable[[Trial], float],
    on_interrupted: Callable[[FrozenTrial], None],
    grace: int,
) -> None:
    """Run trials until all places are filled, by this worker or by others."""
    turn = _turn()
    first_seen: dict[int, float] = {}

    def claimed(trial: Trial) -> float:
        turn.release()
        trial.set_user_attr("started", True)
        return objective(trial)

    announced = False
    while True:
        # Held until the trial exists, so that two workers on one machine do not both take the last place.
        with turn:
            _fail_dead_trials(study, first_seen, grace)
            _queue_interrupted(study, on_interrupted)
            if study.get_trials(False, [TrialState.WAITING]) or len(places(study)) < trials:
                # A worker that was asleep can find that its trial has been handed to another.
                with suppress(UpdateFinishedTrialError):
                    study.optimize(claimed, n_trials=1, catch=(TrialFailedError,))
                continue
            running = study.get_trials(False, [TrialState.RUNNING])
        if not running:
            return
        if not announced:
            say(f"Waiting for {counted(len(running), 'trial')}; one whose worker has died is taken over.")
            announced = True
        time.sleep(1)


def _fail_dead_trials(study: optuna.Study, first_seen: dict[int, float], grace: int) -> None:
    fail_stale_trials(study)
    # Optuna never finds a trial stale whose worker died before its first heartbeat.
    for trial in study.get_trials(False, [TrialState.RUNNING]):
        waited = time.monotonic() - first_seen.setdefault(trial.number, time.monotonic())
        if "started" not in trial.user_attrs and waited > grace:
            study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)


def _queue_interrupted(study: optuna.Study, on_interrupted: Callable[[FrozenTrial], None]) -> None:
    for place, attempts in places(study).items():
        if any(trial.state != TrialState.FAIL for trial in attempts):
            continue
        last = attempts[-1]
        if "error" not in last.user_attrs:
            on_interrupted(last)
        if place in (DEFAULT, UNAUGMENTED) or ("error" not in last.user_attrs and len(attempts) < ATTEMPTS):
            study.enqueue_trial(last.params, user_attrs={"place": place})


def _turn() -> FileLock:
    return FileLock(cache_folder() / "sweeps.lock")
