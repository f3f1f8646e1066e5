"""Fitting a network with Lightning, from the last checkpoint if there is one."""

import logging
import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch.utils.data import BatchSampler

from paleotype.config.schema import ModelConfig
from paleotype.console import progress
from paleotype.files import atomic_write
from paleotype.networks.network import Network
from paleotype.parallel.memory import keep_freed_memory
from paleotype.training.history import Check, is_finished
from paleotype.training.job import TrainingJob
from paleotype.training.linear_probe import refit_head
from paleotype.training.loaders import Feeder
from paleotype.training.machine import precision
from paleotype.training.module import Classifier
from paleotype.training.samples import RECENT_BATCHES, TrainingSamples, ValidationSamples, batch_at
from paleotype.training.starting import start_from

logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
logging.getLogger("lightning_fabric").setLevel(logging.WARNING)


@dataclass(frozen=True)
class Fitted:
    network: Network
    history: list[Check]
    seconds: float  # of this run and any that it resumed


def fit(job: TrainingJob, on_check: Callable[[Check], None], devices: int = 1) -> Fitted:
    """With several devices, this is one of as many processes, each with its LOCAL_RANK set."""
    keep_freed_memory()
    config, schedule = job.config, job.config.schedule
    torch.manual_seed(config.seed)
    heads = {head.name: len(head.classes) for head in job.heads}
    network = Network(config.network, config.view.size, heads)
    prior = start_from(config.starts_from, network, job.classes) if config.starts_from else None
    network.to(memory_format=torch.channels_last)
    keeper = _Keeper(job, on_check)
    steps_a_check = math.ceil(schedule.steps / schedule.checks)

    with warnings.catch_warnings(), Feeder(network, config.view.size) as feeder:
        # Lightning's advice on workers, loggers and frozen layers is about choices made on purpose.
        warnings.filterwarnings("ignore", module="pytorch_lightning")
        trainer = pl.Trainer(
            accelerator="cuda" if feeder.gpu else "cpu",
            devices=devices,
            strategy="ddp" if devices > 1 else "auto",
            plugins=[_OwnLaunch()],
            precision=precision(),
            deterministic="warn" if feeder.gpu else None,
            max_epochs=math.ceil(schedule.steps / steps_a_check),
            limit_val_batches=None if job.validation else 0,
            callbacks=[keeper],
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        samples = TrainingSamples(job.train, job.prepared, job.heads, config)
        held_out = ValidationSamples(job.validation, job.prepared, job.heads[0], config.view.size)
        kept = 2 * RECENT_BATCHES if schedule.passes > 1 else 0
        training = feeder.loader(samples, _Batches(trainer, config, steps_a_check), devices, kept)
        in_order = BatchSampler(range(len(held_out)), 32, drop_last=False)
        validation = feeder.loader(held_out, in_order, kept=len(in_order))
        module = Classifier(feeder.learner, config, job.heads)
        resumed = job.checkpoint if job.checkpoint.exists() else None
        trainer.fit(module, training, validation, ckpt_path=resumed, weights_only=True)

    if module.best_weights:
        network.load_state_dict(module.best_weights, strict=False)
    network.eval()
    # A weighted model judges each input by itself, never their mean.
    if schedule.ridge and job.heads[0].kind == "single" and trainer.is_global_zero:
        refit_head(network.to(trainer.strategy.root_device), job, prior)
    return Fitted(network.cpu(), module.history, time.perf_counter() - keeper.started)


class _OwnLaunch(LightningEnvironment):
    """Lightning would start its ranks by running the whole command again, or look for them in SLURM."""

    @property
    def creates_processes_externally(self) -> bool:
        return True


class _Batches:
    """The sample numbers of the current stretch of steps. Ranks share each batch between them.

    It has no length, since the last stretch may be short, and Lightning would then not validate after it.
    """

    def __init__(self, trainer: pl.Trainer, config: ModelConfig, steps: int) -> None:
        self.trainer, self.schedule, self.steps = trainer, config.schedule, steps

    def __iter__(self) -> Iterator[list[int]]:
        rank, ranks = self.trainer.global_rank, self.trainer.world_size
        size = max(2, self.schedule.batch_size // ranks) * ranks
        first = self.trainer.global_step
        for step in range(first, min(first + self.steps, self.schedule.steps)):
            batch = batch_at(step, self.schedule.passes)
            yield list(range(batch * size + rank, (batch + 1) * size, ranks))


class _Keeper(pl.Callback):
    """Shows progress, and after each check stops or saves a checkpoint, and reports."""

    def __init__(self, job: TrainingJob, on_check: Callable[[Check], None]) -> None:
        self.job, self.on_check, self.seconds = job, on_check, 0.0
        self.bar = progress(None, f"training {job.config.name}", job.config.schedule.steps, "step")

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.seconds = state_dict["seconds"]

    def on_train_start(self, trainer: pl.Trainer, module: Any) -> None:
        self.started = time.perf_counter() - self.seconds
        self.bar.disable = not trainer.is_global_zero
        self.bar.n = self.bar.last_print_n = self.bar.initial = trainer.global_step
        for check in module.history:
            self.on_check(check)

    def on_train_batch_end(self, *_: Any) -> None:
        self.bar.update()

    def on_train_epoch_end(self, trainer: pl.Trainer, module: Any) -> None:
        check = module.close_check()
        self.seconds = time.perf_counter() - self.started
        trainer.should_stop = is_finished(self.job.config.schedule, module.history)
        if not trainer.should_stop:
            # Every rank must take part in saving, though only the first writes.
            path = self.job.checkpoint
            with atomic_write(path) if trainer.is_global_zero else nullcontext(path) as partial:
                trainer.save_checkpoint(partial)
        validation = f", validation {check.val_accuracy:.1%}" if self.job.validation else ""
        self.bar.set_postfix_str(f"loss {check.train_loss:.3f}{validation}", refresh=False)
        self.on_check(check)

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()

    on_exception = on_train_end  # type: ignore[assignment]
