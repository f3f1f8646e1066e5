"""One trial: choosing its settings, training, pruning, and its child run in MLflow."""

import json
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.pruners import MedianPruner
from optuna.samplers import PartialFixedSampler, TPESampler
from optuna.trial import FrozenTrial, Trial

from paleotype.config.schema import ModelConfig
from paleotype.config.space import Configure, Dimension, Space, values_of, without_augmentation
from paleotype.console import say
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.leaks import validation_pages
from paleotype.parallel import Executor
from paleotype.tracking import Experiment, Run
from paleotype.tracking.records import log_check, log_config, log_scores
from paleotype.training.history import Check
from paleotype.tuning.study import DEFAULT, UNAUGMENTED, TrialFailedError, place_of
from paleotype.tuning.verdict import as_settings

RANDOM_TRIALS = 5  # before the sampler starts to follow the scores
UNPRUNED_TRIALS = 2  # finished trials that there must be to compare with
# MLflow has no status for a pruned trial; the tag `trial_state` has the word itself.
STATUS = {"finished": "FINISHED", "pruned": "KILLED", "failed": "FAILED", "interrupted": "FAILED"}
ROLES = {DEFAULT: "default", UNAUGMENTED: "no augmentation"}


def roles_of(config: ModelConfig) -> dict[int, str]:
    """By place. A classical model has no augmentation to do without."""
    return {DEFAULT: ROLES[DEFAULT]} if config.classifier else ROLES


@dataclass(frozen=True)
class Trials:
    collection: Collection
    configure: Configure
    space: Space
    experiment: Experiment
    parent: Run
    executor: Executor

    def run(self, trial: Trial) -> float:
        settings = self._choose(trial)
        trial.set_user_attr("settings", settings)
        role = roles_of(self.configure({})).get(place_of(trial))
        name = f"trial {trial.number}" + (f" ({role})" if role else "")
        run = self.experiment.start(name, "trial", self.parent, trial_state="running")
        trial.set_user_attr("mlflow_run", run.id)
        state, result = "interrupted", ""
        try:
            with run.store.explained():
                accuracy = self._train(trial, settings, run)
            state, result = "finished", f", {accuracy:.1%} of validation pages"
            return accuracy
        except optuna.TrialPruned:
            state = "pruned"
            raise
        except TrialFailedError as error:
            state, result = "failed", f": {error}"
            trial.set_user_attr("error", str(error))
            run.log_notes([str(error)])
            if role:  # without these two there is nothing to compare with
                raise PaleotypeError(str(error)) from error
            raise
        finally:
            _close(run, state)
            say(f"{name} {as_settings(settings)}".strip() + f": {state}{result}")

    def close_interrupted(self, trial: FrozenTrial) -> None:
        if run := self.experiment.find(trial.user_attrs.get("mlflow_run")):
            _close(run, "interrupted")

    def _choose(self, trial: Trial) -> dict[str, Any]:
        default = self.configure({})
        # Seeded by place, or a resumed sweep and a second worker would repeat the first trials.
        sampler = TPESampler(
            n_startup_trials=RANDOM_TRIALS, seed=(default.seed + 7919 * place_of(trial)) % 2**32
        )
        if place_of(trial) not in roles_of(default):
            trial.study.sampler = sampler
            return {key: _suggest(trial, key, dimension) for key, dimension in self.space.items()}
        settings = {} if place_of(trial) == DEFAULT else without_augmentation(default)
        # The sampler and the plots learn from these two as well, where they lie within the space.
        values = values_of(self.configure(settings))
        within = {key: dimension for key, dimension in self.space.items() if dimension.holds(values[key])}
        fixed = {key: _as_param(within[key], values[key]) for key in within}
        trial.study.sampler = PartialFixedSampler(fixed, sampler)
        for key, dimension in within.items():
            _suggest(trial, key, dimension)
        return settings

    def _train(self, trial: Trial, settings: dict[str, Any], run: Run) -> float:
        from paleotype.training.train import train  # a finished sweep is reported without torch

        checks: list[Check] = []

        def on_check(check: Check) -> None:
            log_check(run, check)
            checks.append(check)
            trial.report(check.val_accuracy, len(checks))
            # Pruning at the last check would save nothing and lose the score.
            if place_of(trial) not in ROLES and check.step < config.schedule.steps and trial.should_prune():
                raise optuna.TrialPruned

        try:
            config = self.configure(settings)
            log_config(run, config, self.collection)
            # Strong augmentation learns more slowly, so the first half says little of how it will end.
            trial.study.pruner = MedianPruner(UNPRUNED_TRIALS, math.ceil(config.schedule.checks / 2))
            with tempfile.TemporaryDirectory() as scratch:
                model = Path(scratch, "trial.onnx")
                trained = train(self.collection, config, model, on_check=on_check, executor=self.executor)
        except (PaleotypeError, RuntimeError, ValueError, MemoryError) as error:
            if isinstance(error, optuna.exceptions.OptunaError):
                raise
            raise TrialFailedError(" ".join(str(error).split())) from error
        right = {outcome.item for outcome in trained.validation if outcome.correct}
        marks = [item in right for item in validation_pages(self.collection, self.configure({}))]
        trial.set_user_attr("marks", "".join("01"[mark] for mark in marks))
        log_scores(run, "validation", trained.validation)
        run.log_metrics({"training_seconds": trained.seconds})
        return sum(marks) / len(marks)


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
