"""Teaching a trunk to read rendered letters, so that its features describe how letters are formed."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from paleotype.config.schema import ModelConfig
from paleotype.console import counted, listed, progress
from paleotype.errors import PaleotypeError
from paleotype.files import write_atomically
from paleotype.inference.model_file import LABEL, Head
from paleotype.networks.network import Network
from paleotype.parallel.memory import keep_freed_memory
from paleotype.synthesis.fonts import find_faces
from paleotype.synthesis.lettering import LETTERS, Sheet, Sort, cast, cut_patch, set_sheet
from paleotype.training.augmentation import Augmenter
from paleotype.training.export import export
from paleotype.training.history import learning_rate
from paleotype.training.machine import precision
from paleotype.views.patches import stretch

SHEETS = 200  # in use at once; each step replaces one
FACE_WEIGHT = 0.15  # naming the face is of little use alone


def pretrain(faces: Sequence[list[Sort]], config: ModelConfig) -> tuple[Network, float]:
    """A network whose label is the face, and the share of letters that it read rightly at the end."""
    keep_freed_memory()
    torch.manual_seed(config.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = Network(config.network, config.view.size, {"label": len(faces)})
    maps: deque[torch.Tensor] = deque(maxlen=1)
    listener = network.trunk.register_forward_hook(lambda _, __, output: maps.append(output))
    reader = nn.Sequential(
        nn.LazyConv2d(256, 1), nn.BatchNorm2d(256), nn.ReLU(), nn.Conv2d(256, 1 + len(LETTERS), 1)
    )
    network(torch.zeros(2, config.view.size, config.view.size))
    reader(maps[0])
    both = nn.ModuleList([network, reader]).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(both.parameters(), weight_decay=config.schedule.weight_decay, fused=True)
    read: deque[float] = deque(maxlen=50)

    mixed = precision() == "bf16-mixed"
    batches = _batches(faces, config)
    for step in progress(range(config.schedule.steps), "pretraining", unit="step"):
        pixels, letters, labels = (part.to(device) for part in next(batches))
        with torch.autocast(device, torch.bfloat16, enabled=mixed):
            named = network(pixels)[0].float()
            spelt = reader(maps[0]).float()
        letters = nn.functional.interpolate(letters[:, None], spelt.shape[2:])[:, 0].long()
        optimizer.param_groups[0]["lr"] = learning_rate(config.schedule, step, [])
        optimizer.zero_grad()
        (cross_entropy(spelt, letters) + FACE_WEIGHT * cross_entropy(named, labels)).backward()
        optimizer.step()
        read.append((spelt.argmax(1) == letters)[letters > 0].float().mean().item())
    listener.remove()
    return network.cpu().eval(), float(np.mean(read))


def _batches(faces: Sequence[list[Sort]], config: ModelConfig) -> Iterator[list[torch.Tensor]]:
    """Pixels, the letter at each, and the face."""
    random = np.random.default_rng(config.seed)
    augment = Augmenter(config.augmentation, config.view.size)
    sheets: deque[tuple[int, Sheet]] = deque(maxlen=SHEETS)
    while True:
        face = int(random.integers(len(faces)))
        sheets.append((face, set_sheet(faces[face], random)))
        samples = []
        for index in random.integers(len(sheets), size=config.schedule.batch_size):
            face, sheet = sheets[index]
            pixels, letters = cut_patch(sheet, config.view.size, random)
            samples.append((augment(stretch(pixels[None])[0][0], int(random.integers(2**32))), letters, face))
        yield [torch.from_numpy(np.array(column)) for column in zip(*samples, strict=True)]


@dataclass(frozen=True)
class Pretrained:
    faces: int
    letters_read: float
    notes: list[str]


def pretrain_on_fonts(fonts: Sequence[Path], config: ModelConfig, output: Path) -> Pretrained:
    faces, notes = find_faces(fonts)
    latin = {face.label: sorts for face in faces if (sorts := cast(face))}
    if len(latin) < 2:
        raise PaleotypeError(f"Pretraining needs two Latin faces or more, and has {len(latin)}. Add fonts.")
    if others := [face.label for face in faces if face.label not in latin]:
        notes.append(f"Skipped {counted(len(others), 'face')} without Latin letters: {listed(others, 3)}.")
    network, letters_read = pretrain(list(latin.values()), config)
    write_atomically(output, export(network, config, [Head(LABEL, list(latin))]))
    return Pretrained(len(latin), letters_read, notes)
