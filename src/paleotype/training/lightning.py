"""The Lightning loop that trains every network, from the last checkpoint if there is one."""

import logging
import math
import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint, ProgressBar
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.plugins.io import TorchCheckpointIO

from paleotype.console import progress, say
from paleotype.errors import PaleotypeError
from paleotype.files import atomic_write
from paleotype.networks.network import Network
from paleotype.parallel.memory import keeping_freed_memory
from paleotype.process_state import preserved_process_state
from paleotype.training.ddp import run_ranks
from paleotype.training.devices import precision, usable_gpus
from paleotype.training.history import Check, OnCheck
from paleotype.training.job import TrainingJob
from paleotype.training.module import Classifier, Learner

LAST, BEST = "last.ckpt", "best.ckpt"


@dataclass(frozen=True)
class Fitted:
    """A trained network, on the processor and in evaluation mode, and how its training went."""

    network: Network
    history: list[Check]
    seconds: float  # of this run and any that it resumed


def fit_network(job: TrainingJob, on_check: OnCheck) -> Fitted:
    """Train a job's network, on one device or by DDP, from the last checkpoint in `job.folder`.

    `on_check` is called in this process with every check, those of an earlier run included. With
    `schedule.patience`, the network has the weights of the best check, and otherwise those of the last.
    """
    learner, seconds = fit(partial(Classifier, job), job.folder, on_check)
    return Fitted(learner.network, learner.history, seconds)


def fit(make: Callable[[], Learner], folder: Path, on_check: OnCheck) -> tuple[Learner, float]:
    """Train the module that `make` gives, and return it with the seconds that its training took.

    `make` must pickle, as each DDP rank makes a module of its own. The result is always read from the
    checkpoints, so it is the same whether this process, its ranks or an earlier run did the work.
    """
    with preserved_process_state():
        learner = make()
        gpus = len(usable_gpus())
        devices = learner.schedule.devices or gpus or 1
        if 0 < gpus < devices:
            raise PaleotypeError(f"schedule.devices is {devices}, but only {gpus} can be used. Lower it.")
        _discard_if_damaged([folder / LAST, folder / BEST] if _stops_early(learner) else [folder / LAST])
        earlier = _read(folder / LAST) if (folder / LAST).exists() else {}
        for check in earlier.get("history", []):
            on_check(Check(**check))
        if not earlier.get("finished") and devices == 1:
            _train(learner, folder, 1, on_check)
        elif not earlier.get("finished"):
            run_ranks(partial(_train_rank, make, folder, devices), devices, folder, on_check)
        last = _read(folder / LAST)
        learner.on_load_checkpoint(last)
        learner.load_state_dict((_read(folder / BEST) if _stops_early(learner) else last)["state_dict"])
        return learner.cpu().eval(), last["seconds"]


def _discard_if_damaged(checkpoints: list[Path]) -> None:
    """A power cut can leave one cut short or zeroed, and torch does not look at its checksums."""
    if checkpoints[0].exists() and not all(map(_is_sound, checkpoints)):
        say("A checkpoint is damaged, so this training starts again.")
        for checkpoint in checkpoints:
            checkpoint.unlink(missing_ok=True)


def _is_sound(checkpoint: Path) -> bool:
    try:
        with ZipFile(checkpoint) as archive:
            return archive.testzip() is None
    except (BadZipFile, FileNotFoundError, EOFError):
        return False


def _read(checkpoint: Path) -> dict[str, Any]:
    return torch.load(checkpoint, map_location="cpu", weights_only=True)


def _stops_early(learner: Learner) -> bool:
    return learner.validates and learner.schedule.patience is not None


def _train_rank(make: Callable[[], Learner], folder: Path, devices: int, on_check: OnCheck) -> None:
    _train(make(), folder, devices, on_check)


def _train(learner: Learner, folder: Path, devices: int, on_check: OnCheck) -> None:
    gpus = usable_gpus()[:devices]
    with keeping_freed_memory(), _quiet_lightning(), _ordinary_interruptions():
        trainer = pl.Trainer(
            accelerator="cuda" if gpus else "cpu",
            devices=gpus or devices,
            # Some backbones (ConvNeXt, MobileNet) keep layers of their own head, which get no gradient.
            strategy="ddp_find_unused_parameters_true" if devices > 1 else "auto",
            plugins=[_OwnLaunch(), _AtomicCheckpoints()],
            precision=precision(),
            deterministic="warn" if gpus else None,
            max_epochs=math.ceil(learner.schedule.steps / learner.epoch_steps),
            limit_val_batches=None if learner.validates else 0,
            callbacks=[_StepsBar(), _Reporter(on_check), *_checkpointing(learner, folder)],
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            logger=False,
            enable_model_summary=False,
        )
        trainer.fit(learner, ckpt_path=folder / LAST if (folder / LAST).exists() else None, weights_only=True)


def _checkpointing(learner: Learner, folder: Path) -> list[pl.Callback]:
    saving = partial(ModelCheckpoint, folder, enable_version_counter=False, save_on_train_epoch_end=True)
    last = saving(Path(LAST).stem)
    if not _stops_early(learner):
        return [last]
    stopping = EarlyStopping("val_loss", patience=learner.schedule.patience or 0, check_finite=False)
    # The last checkpoint comes last, as it holds the state of the other two.
    return [stopping, saving(Path(BEST).stem, monitor="val_loss"), last]


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Its advice on workers, loggers and frozen layers is about choices that were made on purpose."""
    with warnings.catch_warnings(), ExitStack() as restore:
        warnings.filterwarnings("ignore", module="pytorch_lightning")
        for logger in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric")):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.WARNING)
        yield


@contextmanager
def _ordinary_interruptions() -> Iterator[None]:
    """Lightning answers Ctrl+C by ending Python, even in a notebook, and SIGTERM with exit status 0."""
    try:
        yield
    except SystemExit as ending:
        if isinstance(ending.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise SystemExit(ending.code or 128 + signal.SIGTERM) from None


class _OwnLaunch(LightningEnvironment):
    """Lightning would start its ranks by running the whole command again, or look for them in SLURM."""

    @property
    def creates_processes_externally(self) -> bool:
        return True


class _AtomicCheckpoints(TorchCheckpointIO):
    """Lightning writes by way of the temporary folder, which is not atomic if that is on another disk."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic_write(Path(path)) as partial_file, partial_file.open("wb") as file:
            torch.save(checkpoint, file)


class _Reporter(pl.Callback):
    """Passes each new check on once its checkpoint is saved, so `on_check` may raise and lose nothing."""

    def __init__(self, on_check: OnCheck) -> None:
        self.on_check, self.reported = on_check, 0

    def on_train_start(self, trainer: pl.Trainer, learner: Any) -> None:
        self.reported = len(learner.history)

    def on_train_epoch_start(self, trainer: pl.Trainer, learner: Any) -> None:
        if len(learner.history) > self.reported:
            self.reported += 1
            self.on_check(learner.history[-1])

    def on_train_end(self, trainer: pl.Trainer, learner: Any) -> None:
        self.on_train_epoch_start(trainer, learner)


class _StepsBar(ProgressBar):
    """One bar for the whole run, on standard error. Lightning's stock bars start again at each check."""

    shown = True

    def disable(self) -> None:
        self.shown = False

    def on_fit_start(self, trainer: pl.Trainer, learner: Any) -> None:
        self.bar = progress(None, f"training {learner.config.name}", learner.schedule.steps, "step")
        self.bar.disable = not self.shown

    def on_train_start(self, trainer: pl.Trainer, learner: Any) -> None:
        self.bar.n = self.bar.last_print_n = self.bar.initial = trainer.global_step

    def on_train_batch_end(self, *_: Any) -> None:
        self.bar.update()

    def on_train_epoch_start(self, trainer: pl.Trainer, learner: Any) -> None:
        if learner.history:
            check = learner.history[-1]
            validation = f", validation {check.val_accuracy:.1%}" if learner.validates else ""
            self.bar.set_postfix_str(f"loss {check.train_loss:.3f}{validation}", refresh=False)

    def on_train_end(self, trainer: pl.Trainer, learner: Any) -> None:
        self.on_train_epoch_start(trainer, learner)
        self.bar.close()

    def on_exception(self, *_: Any) -> None:
        if hasattr(self, "bar"):
            self.bar.close()
