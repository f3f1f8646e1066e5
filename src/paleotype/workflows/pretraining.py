"""From font files to a model file that other models can start from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paleotype.config.schema import ModelConfig
from paleotype.errors import PaleotypeError
from paleotype.files import write_whole
from paleotype.inference.model_file import LABEL, Head
from paleotype.synthesis.fonts import find_faces
from paleotype.synthesis.lettering import cast
from paleotype.training.export import export
from paleotype.training.pretraining import pretrain
from paleotype.wording import counted, listed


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
    write_whole(output, export(network, config, [Head(LABEL, list(latin))]))
    return Pretrained(len(latin), letters_read, notes)
