"""Teaching a trunk to read rendered letters, so that its features describe how letters are formed."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from torch import nn
from torch.nn.functional import cross_entropy, interpolate
from torch.utils.data import DataLoader, Dataset, Subset

from paleotype.config.schema import ModelConfig
from paleotype.console import counted, listed
from paleotype.errors import PaleotypeError
from paleotype.files import cache_folder, file_digest, value_digest
from paleotype.inference.model_file import LABEL, Head
from paleotype.io.scan import Grey
from paleotype.synthesis.fonts import find_faces
from paleotype.synthesis.lettering import LETTERS, DrawnLetter, Sheet, cut_patch, draw_letters, render_sheet
from paleotype.training.augmentation import Augmenter
from paleotype.training.export import export
from paleotype.training.lightning import fit
from paleotype.training.module import Learner
from paleotype.training.samples import validation_loader
from paleotype.views.patches import stretch

SHEETS = 200  # in use at once; each step replaces the oldest
FACE_WEIGHT = 0.15  # naming the face is of little use alone
VALIDATION_PATCHES = 96


@dataclass(frozen=True)
class Pretrained:
    """How well the trunk learned to read."""

    faces: int
    letters_read: float  # the share of the letters' area, in patches that were not trained on
    notes: list[str]


def pretrain(fonts: Sequence[Path], config: ModelConfig, save: Callable[[bytes], None]) -> Pretrained:
    """Train on the Latin faces among these fonts, and give `save` a model file whose label is the face.

    The checkpoints are kept until `save` has returned, so the same call resumes after any failure.
    """
    faces, notes = find_faces(fonts)
    latin = {face.label: drawn for face in faces if (drawn := draw_letters(face))}
    if len(latin) < 2:
        raise PaleotypeError(f"Pretraining needs two Latin faces or more, and has {len(latin)}. Add fonts.")
    if others := [face.label for face in faces if face.label not in latin]:
        notes.append(f"Skipped {counted(len(others), 'face')} without Latin letters: {listed(others, 3)}.")
    identity = [version("paleotype"), asdict(config), [(f.label, file_digest(f.path)) for f in faces]]
    folder = cache_folder() / "checkpoints" / value_digest(identity)[:20]
    with FileLock(folder.with_suffix(".lock")):
        reader, _ = fit(partial(LetterReader, list(latin.values()), config), folder, lambda _: None)
        save(export(reader.network, config, [Head(LABEL, list(latin))]))
        shutil.rmtree(folder)
    return Pretrained(len(latin), reader.history[-1].val_accuracy, notes)


class LetterPatches(Dataset[tuple[Grey, Grey, int]]):
    """Augmented patches of jumbled letters, each with the letter at every pixel and the face's number.

    Rendering a sheet is slow, so each step renders one, and cuts its patches from the latest `SHEETS`.
    """

    def __init__(self, faces: Sequence[list[DrawnLetter]], config: ModelConfig, stream: int = 0) -> None:
        self.faces, self.config, self.seed = faces, config, (config.seed, stream)
        self.augment = Augmenter(config.augmentation, config.view.size)
        self.sheets: dict[int, tuple[int, Sheet]] = {}

    def __getitem__(self, number: int) -> tuple[Grey, Grey, int]:
        random = np.random.default_rng([*self.seed, number, 1])
        step = number // self.config.schedule.batch_size
        face, sheet = self._sheet(step - int(random.integers(min(step + 1, SHEETS))))
        pixels, letters = cut_patch(sheet, self.config.view.size, random)
        return self.augment(stretch(pixels[None])[0][0], int(random.integers(2**32))), letters, face

    def _sheet(self, number: int) -> tuple[int, Sheet]:
        if number not in self.sheets:
            random = np.random.default_rng([*self.seed, number, 2])
            face = int(random.integers(len(self.faces)))
            self.sheets = {kept: sheet for kept, sheet in self.sheets.items() if kept > number - SHEETS}
            self.sheets[number] = face, render_sheet(self.faces[face], random)
        return self.sheets[number]


class LetterReader(Learner):
    """Learns which letter is at each place of the trunk's map, and which face the patch is set in."""

    validates = True

    def __init__(self, faces: Sequence[list[DrawnLetter]], config: ModelConfig) -> None:
        super().__init__(config, {LABEL: len(faces)}, LetterPatches(faces, config))
        self.held_out = LetterPatches(faces, config, stream=1)
        with torch.no_grad():
            channels = self.network.trunk.eval()(torch.zeros(1, 1, *[config.view.size] * 2)).shape[1]
        self.network.train()
        self.letter_head = nn.Sequential(
            nn.Conv2d(channels, 256, 1), nn.BatchNorm2d(256), nn.ReLU(), nn.Conv2d(256, 1 + len(LETTERS), 1)
        )

    def val_dataloader(self) -> DataLoader[Any]:
        # One patch from each step's share, so that they come from many sheets.
        size = self.schedule.batch_size
        return validation_loader(Subset(self.held_out, range(0, VALIDATION_PATCHES * size, size)))

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        loss, _ = self._read(*batch)
        self.losses.append(loss.detach())
        return loss

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        loss, right = self._read(*batch)
        self.log_dict({"val_loss": loss, "val_accuracy": right.float().mean()}, sync_dist=True)

    def _read(
        self, pixels: torch.Tensor, letters: torch.Tensor, faces: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the loss, and for each place that holds a letter, whether it was read rightly."""
        network = self.network
        maps = network.trunk(network.intake(pixels))
        letter_logits = self.letter_head(maps).float()
        face_logits = network.logits(network.dense(network.pooling(maps)))[0].float()
        letters = interpolate(letters[:, None], letter_logits.shape[2:])[:, 0].long()
        loss = cross_entropy(letter_logits, letters) + FACE_WEIGHT * cross_entropy(face_logits, faces)
        return loss, (letter_logits.argmax(1) == letters)[letters > 0]
