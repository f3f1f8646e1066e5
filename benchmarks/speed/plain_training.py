"""The baselines of training. Both use paleotype's own network, so that only the loop around it differs."""

import time
import warnings
from itertools import count
from pathlib import Path

import albumentations as A
import loky
import numpy as np
import pytorch_lightning as pl
import torch
from PIL import Image
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

from paleotype.config.schema import ModelConfig
from paleotype.networks.network import Network
from paleotype.parallel.memory import keep_freed_memory
from paleotype.process_state import preserved_process_state
from paleotype.training.devices import mixed_precision, training_device

DEVICE = training_device().type


@preserved_process_state()
def bare_step(config: ModelConfig, classes: int, seconds: float) -> float:
    """The time of a forward and a backward pass on a ready batch, with paleotype's precision and layout."""
    torch.use_deterministic_algorithms(False)  # it would slow the baseline
    keep_freed_memory()
    side, batch = config.view.size, config.schedule.batch_size
    network = Network(config.network, side, {"label": classes}).to(DEVICE, memory_format=torch.channels_last)
    pixels = torch.randint(256, (batch, side, side), dtype=torch.uint8, device=DEVICE)
    labels = torch.randint(classes, (batch,), device=DEVICE)

    def passes(seconds: float) -> float:
        started = time.perf_counter()
        for done in count(1):  # noqa: B007
            network.zero_grad()
            with mixed_precision():
                loss = cross_entropy(network.logits(network.features(pixels))[0], labels)
            loss.backward()
            if time.perf_counter() - started > seconds:
                break
        loss.item()  # waits for a GPU
        return (time.perf_counter() - started) / done

    passes(seconds / 4)
    return passes(seconds)


class PlainModule(pl.LightningModule):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.epoch_ends: list[float] = []

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        return cross_entropy(self.network.logits(self.network.features(batch[0]))[0], batch[1])

    def on_train_epoch_end(self) -> None:
        self.epoch_ends.append(time.perf_counter())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(weight for weight in self.parameters() if weight.requires_grad)


class PlainTransform:
    def __init__(self, config: ModelConfig) -> None:
        side = config.view.size
        fit = (
            A.Resize(side, side)
            if config.view.name == "page"
            else A.RandomCrop(side, side, pad_if_needed=True)
        )
        affine = A.Affine(scale=(0.95, 1.05), translate_percent=(-0.05, 0.05), rotate=(-3, 3), p=1)
        self.steps = A.Compose([fit, affine, A.RandomBrightnessContrast(p=1)])

    def __call__(self, image: Image.Image) -> np.ndarray:
        return self.steps(image=np.asarray(image.convert("L")))["image"]


@preserved_process_state()
def plain_epochs(folder: Path, config: ModelConfig, epochs: int) -> tuple[list[float], int]:
    """Train with Lightning's defaults, decoding each epoch. Gives when each ended, and their size."""
    pages, batch = ImageFolder(folder, PlainTransform(config)), config.schedule.batch_size
    loader = DataLoader(
        pages, batch, shuffle=True, drop_last=True, num_workers=loky.cpu_count(), persistent_workers=True
    )
    module = PlainModule(Network(config.network, config.view.size, {"label": len(pages.classes)}))
    with warnings.catch_warnings(action="ignore"):
        quiet = dict.fromkeys(
            ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
        )
        trainer = pl.Trainer(accelerator=DEVICE, devices=1, max_epochs=epochs, deterministic=False, **quiet)
        trainer.fit(module, loader)
    return module.epoch_ends, len(loader) * batch
