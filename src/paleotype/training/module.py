"""The Lightning modules: what all networks share, and the one that learns from labelled pages."""

import math
import time
from dataclasses import asdict
from typing import Any

import pytorch_lightning as pl
import torch
from torch.nn.functional import cross_entropy
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau, StepLR
from torch.utils.data import DataLoader, Dataset

from paleotype.config.schema import ModelConfig, ScheduleConfig
from paleotype.inference.model_file import Head
from paleotype.networks.network import Network
from paleotype.training.export import start_from
from paleotype.training.history import Check, DivergedError
from paleotype.training.job import TrainingJob
from paleotype.training.samples import TrainingSamples, ValidationSamples, training_loader, validation_loader

WARM_UP = 0.1  # of a one-cycle schedule
PLATEAU = 3  # checks without a better loss that halve the rate


class Learner(pl.LightningModule):
    """A network with its samples, optimizer and history of checks. A subclass adds `training_step`.

    An epoch is the stretch of steps between two checks.
    """

    validates = False  # whether it logs `val_loss` and `val_accuracy`

    def __init__(self, config: ModelConfig, heads: dict[str, int], samples: Dataset[Any]) -> None:
        super().__init__()
        torch.manual_seed(config.seed)
        self.network = Network(config.network, config.view.size, heads)
        self.network.to(memory_format=torch.channels_last)
        self.config, self.schedule, self.samples = config, config.schedule, samples
        self.epoch_steps = math.ceil(self.schedule.steps / self.schedule.checks)
        self.history: list[Check] = []
        self.losses: list[torch.Tensor] = []  # of each step since the last check
        self.started = time.perf_counter()

    def train_dataloader(self) -> DataLoader[Any]:
        return training_loader(self.samples, self.trainer, self.schedule, self.epoch_steps)

    def configure_optimizers(self) -> Any:
        optimizer = _optimizer(
            self.schedule, [weight for weight in self.parameters() if weight.requires_grad]
        )
        return [optimizer], [_scheduler(self.schedule, optimizer, self.epoch_steps)]

    def on_train_epoch_start(self) -> None:
        # Dropout then draws the same numbers in a resumed run as in an unbroken one.
        torch.manual_seed(hash((self.config.seed, self.current_epoch, self.global_rank)))

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        self.learning_rate = optimizer.param_groups[0]["lr"]

    def on_train_epoch_end(self) -> None:
        # Averaged over the ranks, so that all of them see a divergence at once.
        loss = float(self.trainer.strategy.reduce(torch.stack(self.losses).mean()))
        self.losses.clear()
        if not math.isfinite(loss):
            raise DivergedError(
                f"Training diverged by step {self.global_step}. Lower schedule.learning_rate."
            )
        logged = self.trainer.callback_metrics
        val_loss, val_accuracy = (float(logged.get(name, math.nan)) for name in ("val_loss", "val_accuracy"))
        self.history.append(Check(self.global_step, loss, val_loss, val_accuracy, self.learning_rate))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = [asdict(check) for check in self.history]
        checkpoint["seconds"] = time.perf_counter() - self.started
        # Lightning forgets that it stopped early, and would train on.
        checkpoint["finished"] = self.trainer.should_stop or self.global_step >= self.schedule.steps

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = [Check(**check) for check in checkpoint["history"]]
        self.started = time.perf_counter() - checkpoint["seconds"]


def _optimizer(schedule: ScheduleConfig, weights: list[torch.nn.Parameter]) -> torch.optim.Optimizer:
    rate, decay = schedule.learning_rate, schedule.weight_decay
    if schedule.optimizer == "nesterov":
        return torch.optim.SGD(weights, rate, momentum=0.9, nesterov=True, weight_decay=decay)
    adam = torch.optim.AdamW if schedule.optimizer == "adamw" else torch.optim.Adam
    return adam(weights, rate, weight_decay=decay, fused=True)


def _scheduler(
    schedule: ScheduleConfig, optimizer: torch.optim.Optimizer, epoch_steps: int
) -> dict[str, Any]:
    """Each counts steps. One that counts epochs would be advanced only after the checkpoint is saved."""
    if schedule.decay == "plateau":
        plateau = ReduceLROnPlateau(optimizer, factor=0.5, patience=PLATEAU - 1, threshold=0)
        watching = {"monitor": "val_loss", "strict": False, "frequency": epoch_steps}
        return {"scheduler": plateau, "interval": "step", **watching}
    if schedule.decay == "halving":
        return {"scheduler": StepLR(optimizer, schedule.halve_every * epoch_steps, 0.5), "interval": "step"}

    def one_cycle(step: int) -> float:
        # torch's OneCycleLR divides by zero when the warm-up is one step long.
        done = (step + 0.5) / schedule.steps
        return min(done / WARM_UP, 0.5 + 0.5 * math.cos(math.pi * done))

    return {"scheduler": LambdaLR(optimizer, one_cycle), "interval": "step"}


class Classifier(Learner):
    """Learns every head of a training job, and scores the label on the job's validation pages."""

    def __init__(self, job: TrainingJob) -> None:
        samples = TrainingSamples(job.train, job.prepared, job.heads, job.config)
        super().__init__(job.config, {head.name: len(head.classes) for head in job.heads}, samples)
        if job.config.starts_from:
            start_from(job.config.starts_from, self.network, job.classes)
        self.heads, self.validates = job.heads, bool(job.validation)
        self.held_out = ValidationSamples(job.validation, job.prepared, job.heads[0], job.config.view.size)
        self.answers: list[tuple[torch.Tensor, ...]] = []

    def val_dataloader(self) -> DataLoader[Any]:
        return validation_loader(self.held_out)

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        pixels, targets = batch
        wanted = targets.split([len(head.classes) for head in self.heads], dim=1)
        losses = [
            head.loss(logits.float(), target, self.schedule.label_smoothing) * self._weight(head)
            for head, logits, target in zip(self.heads, self._logits(pixels), wanted, strict=True)
        ]
        self.losses.append(losses[0].detach())
        return torch.stack(losses).sum()

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        pixels, weights, pages = batch
        self.answers.append((self._logits(pixels)[0].float().log_softmax(1), weights, pages))

    def on_validation_epoch_end(self) -> None:
        scores, weights, pages = (torch.cat(column).cpu() for column in zip(*self.answers, strict=True))
        self.answers.clear()
        _, pages, counts = pages.unique(return_inverse=True, return_counts=True)

        def by_page(values: torch.Tensor) -> torch.Tensor:
            return torch.zeros(len(counts), values.shape[1]).index_add(0, pages, values) / counts[:, None]

        pooled = (by_page(scores.exp()) + 1e-6).log() if self.heads[0].gives_shares else by_page(scores)
        truth = by_page(weights)
        self.log("val_loss", cross_entropy(pooled, truth).item(), sync_dist=True)
        self.log("val_accuracy", (pooled.argmax(1) == truth.argmax(1)).float().mean().item(), sync_dist=True)

    def _logits(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        return self.network.logits(self.network.features(pixels))

    def _weight(self, head: Head) -> float:
        return self.config.heads[head.name].weight if head.name in self.config.heads else 1.0
