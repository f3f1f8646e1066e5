"""A study that any number of workers share, and that survives the death of any of them.

A sweep of N trials has N places. A trial that was interrupted is run again in its place, with the same
settings. What is left to do is always read from the storage, so no worker knows anything of its own.
"""

import copy
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress

import optuna
from filelock import FileLock
from optuna.exceptions import ExperimentalWarning, UpdateFinishedTrialError
from optuna.storages import RDBStorage, RetryHeartbeatStaleTrialCallback, fail_stale_trials
from optuna.trial import FrozenTrial, Trial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from paleotype.console import counted, say
from paleotype.errors import PaleotypeError
from paleotype.files import cache_folder
from paleotype.workspace import database_fault, project_root, sqlite_url

ATTEMPTS = 3  # after which settings that keep killing their worker, for lack of memory say, are given up


class TrialFailedError(Exception):
    """These settings do not train, but others may."""


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Silence Optuna's log, as paleotype reports each trial itself, and its warnings about heartbeats."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def open_storage(url: str | None, grace: int) -> RDBStorage:
    """Open Optuna's database: by default `$OPTUNA_STORAGE`, or the project's `optuna.db`.

    A trial whose worker has given no sign for `grace` seconds is failed and queued again.
    """
    url = url or os.environ.get("OPTUNA_STORAGE") or sqlite_url(project_root() / "optuna.db")
    options = {"connect_args": {"timeout": 60}} if url.startswith("sqlite") else {"pool_pre_ping": True}
    # Workers on other machines may be creating the tables at this moment.
    for pause in (0.3, 1, 2, 0):
        try:
            with sweep_lock():
                return RDBStorage(
                    url.replace("{", "{{").replace("}", "}}"),  # Optuna takes the URL for a template
                    options,
                    heartbeat_interval=max(1, grace // 6),
                    grace_period=grace,
                    heartbeat_stale_trial_callback=RetryHeartbeatStaleTrialCallback(ATTEMPTS - 1),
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


def place_of(trial: FrozenTrial) -> int:
    """Return the number of the trial's first attempt."""
    first = RetryHeartbeatStaleTrialCallback.retried_trial_number(trial)
    # The first release kept it in an attribute of its own.
    return trial.user_attrs.get("place", trial.number if first is None else first)


def places(study: optuna.Study) -> dict[int, list[FrozenTrial]]:
    """Return the attempts at each place, oldest first."""
    attempts = defaultdict(list)
    for trial in study.get_trials(deepcopy=False):
        attempts[place_of(trial)].append(trial)
    return attempts


def work(
    study: optuna.Study,
    trials: int,
    required: Container[int],
    objective: Callable[[Trial], float],
    on_interrupted: Callable[[FrozenTrial], None],
    grace: int,
) -> None:
    """Run trials until all places are filled, by this worker or by others.

    A `required` place is never given up. `on_interrupted` is told of each attempt that was cut short.
    """
    turn = sweep_lock()
    first_seen: dict[int, float] = {}
    reported: set[int] = set()

    def claimed(trial: Trial) -> float:
        turn.release()
        trial.set_user_attr("started", trial.number)  # a retry inherits the attributes
        return objective(trial)

    announced = False
    while True:
        # Held until the trial exists, so that two workers on one machine do not both take the last place.
        with turn:
            _fail_dead_trials(study, first_seen, grace)
            _retry_interrupted(study, required)
            for trial in study.get_trials(False, [TrialState.FAIL]):
                if _was_interrupted(trial) and trial.number not in reported:
                    reported.add(trial.number)
                    on_interrupted(trial)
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
        if trial.user_attrs.get("started") != trial.number and waited > grace:
            study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)


def _retry_interrupted(study: optuna.Study, required: Container[int]) -> None:
    """The storage retries only a trial whose heartbeat stopped, not one ended by Ctrl+C or a dead rank."""
    for place, attempts in places(study).items():
        last = attempts[-1]
        failed = all(trial.state == TrialState.FAIL for trial in attempts)
        if failed and (place in required or (_was_interrupted(last) and len(attempts) < ATTEMPTS)):
            RetryHeartbeatStaleTrialCallback()(study, copy.deepcopy(last))


def _was_interrupted(failed: FrozenTrial) -> bool:
    return not failed.user_attrs.get("error")


def sweep_lock() -> FileLock:
    """Return the lock by which the sweeps on this machine take turns."""
    return FileLock(cache_folder() / "sweeps.lock")
