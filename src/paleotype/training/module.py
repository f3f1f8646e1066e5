"""The one Lightning module, which trains every network."""

import copy
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pytorch_lightning as pl
import torch
from torch.nn.functional import cross_entropy

from paleotype.config.schema import ModelConfig
from paleotype.errors import PaleotypeError
from paleotype.inference.model_file import Head
from paleotype.networks.network import Network
from paleotype.training.history import Check, learning_rate, stalls
from paleotype.training.losses import head_loss


class Classifier(pl.LightningModule):
    """An epoch is the stretch of steps between two checks."""

    def __init__(self, network: Network, config: ModelConfig, heads: Sequence[Head]) -> None:
        super().__init__()
        self.network, self.config, self.heads = network, config, heads
        self.strict_loading = False  # only a GPU's checkpoint holds the frozen layers, which never change
        self.history: list[Check] = []
        self.best_weights: dict[str, Any] | None = None
        self.losses: list[torch.Tensor] = []
        self.answers: list[tuple[torch.Tensor, ...]] = []

    def on_train_epoch_start(self) -> None:
        # Dropout then draws the same numbers in a resumed run as in an unbroken one.
        torch.manual_seed(hash((self.config.seed, self.current_epoch, self.global_rank)))

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = learning_rate(self.config.schedule, self.global_step, self.history)

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        pixels, targets = batch
        scores = self._scores(pixels)
        smoothing = self.config.schedule.label_smoothing
        wanted = targets.split([len(head.classes) for head in self.heads], dim=1)
        losses = [
            head_loss(head.kind, own.float(), target, smoothing) * self._weight(head)
            for head, own, target in zip(self.heads, scores, wanted, strict=True)
        ]
        self.losses.append(losses[0].detach())
        return torch.stack(losses).sum()

    def _scores(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        return self.network.scores(self.network.features(pixels))

    def _weight(self, head: Head) -> float:
        return self.config.heads[head.name].weight if head.name in self.config.heads else 1.0

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        pixels, weights, pages = batch
        self.answers.append((self._scores(pixels)[0].float().log_softmax(1), weights, pages))

    def on_validation_epoch_end(self) -> None:
        scores, weights, pages = (torch.cat(column).cpu() for column in zip(*self.answers, strict=True))
        self.answers.clear()
        _, pages, counts = pages.unique(return_inverse=True, return_counts=True)

        def by_page(values: torch.Tensor) -> torch.Tensor:
            return torch.zeros(len(counts), values.shape[1]).index_add(0, pages, values) / counts[:, None]

        weighted = self.heads[0].kind == "weighted"
        pooled, truth = (
            (by_page(scores.exp()) + 1e-6).log() if weighted else by_page(scores),
            by_page(weights),
        )
        self.log("val_loss", cross_entropy(pooled, truth).item(), sync_dist=True)
        self.log("val_accuracy", (pooled.argmax(1) == truth.argmax(1)).float().mean().item(), sync_dist=True)

    def close_check(self) -> Check:
        logged = {name: float(value) for name, value in self.trainer.callback_metrics.items()}
        check = Check(
            step=self.global_step,
            train_loss=torch.stack(self.losses).mean().item(),
            val_loss=logged.get("val_loss", math.nan),
            val_accuracy=logged.get("val_accuracy", math.nan),
            learning_rate=self.trainer.optimizers[0].param_groups[0]["lr"],
        )
        self.losses.clear()
        if not math.isfinite(check.train_loss):
            raise PaleotypeError(f"Training diverged by step {check.step}. Lower schedule.learning_rate.")
        self.history.append(check)
        if self.config.schedule.patience and stalls(self.history)[-1] == 0:
            self.best_weights = copy.deepcopy(self.network.state_dict())
        return check

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = [asdict(check) for check in self.history]
        checkpoint["best_weights"] = self.best_weights

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = [Check(**check) for check in checkpoint["history"]]
        self.best_weights = checkpoint["best_weights"]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        schedule = self.config.schedule
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        if schedule.optimizer == "nesterov":
            return torch.optim.SGD(weights, momentum=0.9, nesterov=True, weight_decay=schedule.weight_decay)
        adam = torch.optim.AdamW if schedule.optimizer == "adamw" else torch.optim.Adam
        return adam(weights, weight_decay=schedule.weight_decay, fused=True)
