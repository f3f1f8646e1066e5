"""The pictures that the demo offers: the model's classes, rendered, or images that the user names."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.inference.predictor import Model
from paleotype.io.decoding import read_scan
from paleotype.io.folders import find_images
from paleotype.io.pages import file_page
from paleotype.io.pictures import faithful_uri, fitted
from paleotype.io.scan import Grey
from paleotype.synthesis.alphabets import Alphabet, Form, class_name, read_alphabet
from paleotype.synthesis.drawing import draw, repertoire
from paleotype.synthesis.fonts import Face, default_faces, find_faces
from paleotype.synthesis.glyphs import DISTORTIONS

SIDE = 96
MOST_SAMPLES = 120
# Few machines have a font for Modi, so the bundled model's classes come rendered.
SHEET = Path(__file__).with_name("modi-devanagari.png")


@dataclass(frozen=True)
class Sample:
    pixels: Grey
    label: str | None

    @property
    def picture(self) -> str:
        """The pixels alone: the site holds nothing else of the user's file."""
        return faithful_uri(self.pixels)


def rendered_samples(model: Model) -> list[Sample]:
    """Of the classes that are a character, or are named as `paleotype render` names one."""
    with Image.open(SHEET) as sheet:
        labels = json.loads(sheet.info["labels"])
        ready = list(map(Sample, np.vsplit(np.asarray(sheet), len(labels)), labels))
    faces = default_faces()[:1]
    named = {class_name(character): character for character in faces[0].characters}
    characters = {label: label if len(label) == 1 else named.get(label) for label in model.classes}
    alphabet = {label: [Form(text)] for label, text in characters.items() if text}
    return [*(sample for sample in ready if sample.label in model.classes), *_render(alphabet, faces)][
        :MOST_SAMPLES
    ]


def own_samples(source: Path, model: Model) -> list[Sample]:
    """One image of each folder, or all the images of a single folder."""
    folders: dict[Path, list[Path]] = {}
    for path in find_images([source]):
        folders.setdefault(path.parent, []).append(path)
    if not folders:
        raise PaleotypeError(f"There are no images in {source}. Give --samples a folder of glyphs.")
    paths = [paths[0] for paths in folders.values()] if len(folders) > 1 else next(iter(folders.values()))
    return [_read(path, model) for path in paths[:MOST_SAMPLES]]


def write_sheet(fonts: Sequence[str]) -> None:
    """Render the bundled samples again, after a change to their alphabet."""
    samples = _render(read_alphabet(SHEET.stem), find_faces(map(Path, fonts))[0])
    notes = PngInfo()
    notes.add_text("labels", json.dumps([sample.label for sample in samples]))
    Image.fromarray(np.vstack([sample.pixels for sample in samples])).save(
        SHEET, pnginfo=notes, optimize=True
    )


def _render(alphabet: Alphabet, faces: Sequence[Face]) -> list[Sample]:
    samples = []
    for label, (form, *_) in alphabet.items():
        able = (face for face in faces if repertoire(face, [form.text]).issuperset(form.text))
        if face := next(able, None):
            ink = draw(face, form.text, language=form.language)
            samples.append(Sample(next(DISTORTIONS["none"](ink, SIDE, np.random.default_rng(0))), label))
    return samples


def _read(path: Path, model: Model) -> Sample:
    try:
        pixels = fitted(read_scan(file_page(path), model.long_side).pixels, 2 * SIDE)
    except UnreadableImageError as error:
        raise PaleotypeError(f"The sample {path} is unreadable: {error}. Replace or remove it.") from None
    return Sample(
        pixels, next((name for name in (path.parent.name, path.stem) if name in model.classes), None)
    )
