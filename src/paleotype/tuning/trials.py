"""One trial: choosing its settings, training, pruning, and its child run in MLflow."""

import json
import math
import tempfile
from dataclasses import asdict, dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import optuna
from optuna.pruners import MedianPruner
from optuna.samplers import PartialFixedSampler, TPESampler
from optuna.trial import FrozenTrial, Trial, TrialState

from paleotype.config.schema import ModelConfig, ScheduleConfig
from paleotype.config.space import FAMILIES, Configure, Dimension, Space, values_of, without_augmentation
from paleotype.console import say
from paleotype.data.collection import Collection, Item
from paleotype.errors import PaleotypeError
from paleotype.evaluation.degraded import degraded_outcomes
from paleotype.parallel import Executor
from paleotype.tracking import Experiment, Run
from paleotype.tracking.records import log_check, log_config, log_scores
from paleotype.training.history import Check, RankFailedError
from paleotype.tuning.objective import Objective, TrialScores, score_trial
from paleotype.tuning.study import ATTEMPTS, TrialFailedError, place_of, places
from paleotype.tuning.verdict import as_settings

if TYPE_CHECKING:
    from paleotype.training.job import ProbeCache

DEFAULT, UNAUGMENTED = 0, 1  # the places of the trials that the others are compared with
RANDOM_TRIALS = 5  # before the sampler starts to follow the scores
UNPRUNED_TRIALS = 2  # finished trials that there must be to compare with
# Checks see no degraded copies, so a trial may trail on them by this factor and still win.
CLEAN_HANDICAP = 1.25
# MLflow has no status for a pruned trial; the tag `trial_state` has the word itself.
STATUS = {"finished": "FINISHED", "pruned": "KILLED", "failed": "FAILED", "interrupted": "FAILED"}


def roles_of(default: ModelConfig) -> dict[int, str]:
    """Name, by place, the trials that the sampler does not choose."""
    augmented = not default.classifier and any(values_of(default)[family] for family in FAMILIES)
    return {DEFAULT: "default", UNAUGMENTED: "no augmentation"} if augmented else {DEFAULT: "default"}


@dataclass(frozen=True)
class Trials:
    """Runs the trials of one sweep."""

    collection: Collection
    pages: list[Item]  # that judge a trial
    configure: Configure
    space: Space
    objective: Objective
    experiment: Experiment
    parent: Run
    executor: Executor
    cache: "ProbeCache" = field(default_factory=dict)  # what a linear probe's trials have in common

    def run(self, trial: Trial) -> float:
        """Choose the trial's settings, train and score its model, and return the objective's value."""
        place = place_of(trial.study.get_trials(deepcopy=False)[trial.number])
        role = roles_of(self.configure({})).get(place)
        settings = self._choose(trial, place, role)
        trial.set_user_attr("settings", settings)
        trial.set_user_attr("error", "")
        name = f"trial {trial.number}" + (f" ({role})" if role else "")
        run = self.experiment.start(name, "trial", self.parent, trial_state="running")
        trial.set_user_attr("mlflow_run", run.id)
        state, result = "interrupted", ""
        try:
            with run.store.explained():
                scores = self._train(trial, settings, run, prunable=not role)
            state, result = "finished", f", {scores.in_words()}"
            return scores.value(self.objective)
        except optuna.TrialPruned:
            state = "pruned"
            raise
        except TrialFailedError as error:
            result = f": {error}"
            run.log_notes([str(error)])
            if isinstance(error.__cause__, RankFailedError) and len(places(trial.study)[place]) < ATTEMPTS:
                raise  # as an interrupted trial, which goes on from its checkpoint
            state = "failed"
            trial.set_user_attr("error", str(error))
            if role:  # without these there is nothing to compare with
                raise PaleotypeError(str(error)) from error
            raise
        finally:
            _close(run, state)
            say(f"{name} {as_settings(settings)}".strip() + f": {state}{result}")

    def close_interrupted(self, trial: FrozenTrial) -> None:
        """End the MLflow run of an attempt whose worker could not."""
        if run := self.experiment.find(trial.user_attrs.get("mlflow_run")):
            _close(run, "interrupted")

    def _choose(self, trial: Trial, place: int, role: str | None) -> dict[str, Any]:
        default = self.configure({})
        # Seeded by place, or a resumed sweep and a second worker would repeat the first trials.
        sampler = TPESampler(n_startup_trials=RANDOM_TRIALS, seed=(default.seed + 7919 * place) % 2**32)
        if not role:
            trial.study.sampler = sampler
            return {key: _suggest(trial, key, dimension) for key, dimension in self.space.items()}
        settings = {} if place == DEFAULT else without_augmentation(default)
        # The sampler and the plots learn from these two as well, where they lie within the space.
        values = values_of(self.configure(settings))
        within = {key: dimension for key, dimension in self.space.items() if dimension.holds(values[key])}
        fixed = {key: _as_param(within[key], values[key]) for key in within}
        trial.study.sampler = PartialFixedSampler(fixed, sampler)
        for key, dimension in within.items():
            _suggest(trial, key, dimension)
        return settings

    def _train(self, trial: Trial, settings: dict[str, Any], run: Run, prunable: bool) -> TrialScores:
        from paleotype.training.train import train  # a finished sweep is reported without torch

        numbers = count(1)

        def on_check(check: Check) -> None:
            log_check(run, check)
            number = next(numbers)
            trial.report(check.val_accuracy if self.objective == "accuracy" else check.val_loss, number)
            if prunable and self._is_hopeless(trial, check, number, config.schedule):
                raise optuna.TrialPruned

        try:
            config = self.configure(settings)
            log_config(run, config, self.collection)
            with tempfile.TemporaryDirectory() as scratch:
                model = Path(scratch, "trial.onnx")
                trained = train(
                    self.collection,
                    config,
                    model,
                    on_check=on_check,
                    executor=self.executor,
                    cache=self.cache,
                )
        except (PaleotypeError, RuntimeError, ValueError, MemoryError) as error:
            if isinstance(error, optuna.exceptions.OptunaError):
                raise
            raise TrialFailedError(" ".join(str(error).split()) or type(error).__name__) from error
        by_kind = (
            degraded_outcomes(trained.model, self.pages, self.executor)
            if self.objective == "log-loss"
            else {}
        )
        scores = score_trial(self.pages, trained.validation, [*chain(*by_kind.values())])
        for name, value in asdict(scores).items():
            trial.set_user_attr(name, value)
        log_scores(run, "validation", trained.validation)
        run.log_metrics(
            {
                "objective": scores.value(self.objective),
                "validation_degraded_accuracy": scores.degraded_accuracy,
                "validation_degraded_log_loss": scores.degraded_log_loss,
                "training_seconds": trained.seconds,
            }
        )
        return scores

    def _is_hopeless(self, trial: Trial, check: Check, number: int, schedule: ScheduleConfig) -> bool:
        # Strong augmentation learns more slowly, so the first half says little of how it will end.
        trial.study.pruner = MedianPruner(UNPRUNED_TRIALS, math.ceil(schedule.checks / 2))
        # Pruning at the last check would save nothing and lose the score.
        if check.step >= schedule.steps or not trial.should_prune():
            return False
        if self.objective == "accuracy":
            return True
        finished = trial.study.get_trials(False, [TrialState.COMPLETE])
        least = min(other.intermediate_values.get(number, math.inf) for other in finished)
        return check.val_loss > CLEAN_HANDICAP * least


def _close(run: Run, state: str) -> None:
    with run.store.explained():
        run.log_tags({"trial_state": state})
        run.end(STATUS[state])


def _suggest(trial: Trial, key: str, dimension: Dimension) -> Any:
    if dimension.low is None or dimension.high is None:
        names = [_as_param(dimension, choice) for choice in dimension.choices]
        return dimension.choices[names.index(trial.suggest_categorical(key, names))]
    if dimension.integer:
        return trial.suggest_int(key, int(dimension.low), int(dimension.high), log=dimension.log)
    # Three digits can be typed again exactly.
    value = float(f"{trial.suggest_float(key, dimension.low, dimension.high, log=dimension.log):.3g}")
    return min(max(value, dimension.low), dimension.high)


def _as_param(dimension: Dimension, value: Any) -> Any:
    """Optuna stores no lists."""
    return json.dumps(value) if dimension.choices and isinstance(value, list) else value
