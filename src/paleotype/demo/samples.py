"""The pictures that the demo offers: the model's classes, rendered, or images that the user names."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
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
from paleotype.synthesis.alphabets import Alphabet, Form, read_alphabet
from paleotype.synthesis.characters import characters_of
from paleotype.synthesis.drawing import draw, repertoire
from paleotype.synthesis.fonts import Face, default_faces, find_faces
from paleotype.synthesis.glyphs import DISTORTIONS

SIDE = 96
MOST_SAMPLES = 120
# Few machines have a font for Modi, so the bundled model's classes come rendered.
SHEET = Path(__file__).with_name("modi-devanagari.png")


@dataclass(frozen=True)
class Sample:
    """A picture to offer, and its class if that is known."""

    pixels: Grey
    label: str | None

    @property
    def picture(self) -> str:
        """A data URI of the pixels alone, so that the site holds nothing else of the user's file."""
        return faithful_uri(self.pixels)


def rendered_samples(model: Model) -> list[Sample]:
    """Return a picture of each class that names a character, if the bundled sheet or DejaVu Sans has it."""
    characters = dict(islice(characters_of(model.classes).items(), MOST_SAMPLES))
    with Image.open(SHEET) as sheet:
        on_sheet = characters_of(json.loads(sheet.info["labels"])).values()
        ready = dict(zip(on_sheet, np.vsplit(np.asarray(sheet), len(on_sheet)), strict=True))
    others = {label: [Form(each.text)] for label, each in characters.items() if each not in ready}
    labels = {each: label for label, each in characters.items()}
    samples = [Sample(pixels, labels[each]) for each, pixels in ready.items() if each in labels]
    return [*samples, *_render(others, default_faces()[:1])]


def own_samples(source: Path, model: Model) -> list[Sample]:
    """Read one image of each folder, or all the images of a single folder."""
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
