"""Train the bundled glyph model: python scripts/train_glyphs.py DHCD/train -o glyphs.onnx

Modi has no open handwriting, so it is rendered. To keep the look of the ink from giving the script away,
both scripts come in both looks: as the Devanagari scans have it, and as the pen of `paleotype render`.
"""

import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import click
import cv2
import numpy as np

from paleotype.inference.model_file import NOT_A_CHARACTER
from paleotype.io.scan import Grey
from paleotype.synthesis.alphabets import Form, read_alphabet
from paleotype.synthesis.damage import mottle
from paleotype.synthesis.doodles import DOODLES
from paleotype.synthesis.drawing import draw, repertoire
from paleotype.synthesis.fonts import Face, default_families, find_faces
from paleotype.synthesis.handwriting import handwritten

DEVANAGARI_FONTS = (
    *("Aksharyogini2Normal", "AnnapurnaSIL-Regular", "Gargi", "Lohit-Devanagari", "Lohit-Marathi"),
    *("Lohit-Nepali", "NotoSansDevanagari-Regular", "NotoSerifDevanagari-Regular", "Samyak-Devanagari"),
    *("Sarai", "chandas1-2", "kalimati", "nakula", "sahadeva", "samanata"),
)
MODI_FONT, MODI_BITMAP_FONT = "NotoSansModi-Regular", "unifont_upper"
# Less those that look like a letter or digit of either script, such as O, S, U, 2, 3 and 8.
LATIN = "ABCDEFGHKLMNPVWXYZabdefhikmnprtwxy47?!#&%@*+=<>"
SYMBOLS = "".join(map(chr, chain(range(0x2190, 0x21D0), range(0x2600, 0x2670))))  # arrows, weather, chess

# Pictures of each class
SCANNED, REDRAWN, RENDERED = 220, 180, 80  # Devanagari
MODI, MODI_BITMAP = 420, 180
DOODLED, LETTERED, SYMBOLIC = 220, 24, 4  # of each kind, Latin letter and symbol
SCAN_LOOK = 0.25  # the share of drawn pictures that are made to look like the scans
FREEDOM, FREEDOM_OF_REDRAWN = 0.4, 0.2
FADING = 0.25
SIDE = 64
SETTINGS = {"schedule.steps": 12000, "schedule.class_balance": 0, "target_precision": 0.997}

Random = np.random.Generator


@click.command()
@click.argument("handwriting", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--fonts", default="/usr/share/fonts", type=click.Path(exists=True, path_type=Path))
def main(handwriting: Path, output: Path, fonts: Path) -> None:
    """HANDWRITING is the training part of the Devanagari set, with a folder for each class."""
    with tempfile.TemporaryDirectory() as folder:
        write_collection(Path(folder, "modi-devanagari"), handwriting, fonts)
        options = ["--model=glyphnet", "--validation=0.1", "--test=0", f"--output={output.resolve()}"]
        options += [f"--set={key}={value}" for key, value in SETTINGS.items()]
        command = [sys.executable, "-m", "paleotype", "train", "modi-devanagari", *options]
        sys.exit(subprocess.run(command, cwd=folder, check=False).returncode)


def write_collection(folder: Path, handwriting: Path, fonts: Path) -> None:
    """Write the pictures of every class, and the table that labels them."""
    modi, bitmap, *devanagari = (_face(fonts, n) for n in (MODI_FONT, MODI_BITMAP_FONT, *DEVANAGARI_FONTS))
    classes = {NOT_A_CHARACTER: _non_characters(_random(NOT_A_CHARACTER))}
    for label, forms in read_alphabet("modi-devanagari").items():
        script, name = label.split("/")
        if script == "modi":
            classes[label] = _modi(forms[0].text, modi, bitmap, _random(label))
        else:
            classes[label] = _devanagari(handwriting / name, forms, devanagari, _random(label))
    rows = ["path,label"]
    for label, pictures in classes.items():
        (folder / label).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            cv2.imwrite(str(folder / label / f"{number}.png"), picture)
            rows.append(f"{label}/{number}.png,{label}")
    (folder / "labels.csv").write_text("\n".join(rows), encoding="utf-8")


def _devanagari(folder: Path, forms: list[Form], faces: list[Face], random: Random) -> Iterator[Grey]:
    """Each scan is used once, as it is or redrawn, so that none is in both training and validation."""
    paths = sorted(folder.glob("*.png"))
    if len(paths) < SCANNED + REDRAWN:
        raise click.ClickException(f"{folder} must hold at least {SCANNED + REDRAWN} PNG images.")
    for number, place in enumerate(random.permutation(len(paths))[: SCANNED + REDRAWN]):
        scan = np.asarray(cv2.imread(str(paths[place]), cv2.IMREAD_GRAYSCALE))  # white on black
        if number < SCANNED:
            yield 255 - scan
        else:
            ink = np.asarray(cv2.resize(scan, (104, 104), interpolation=cv2.INTER_CUBIC))
            yield _unevenly_inked(next(handwritten(ink, SIDE, random, FREEDOM_OF_REDRAWN)), random)
    inks = [
        draw(face, form.text, form.language)
        for face in faces
        for form in forms
        if repertoire(face, [form.text]).issuperset(form.text)
    ]
    for ink in inks:
        yield from _written(ink, round(RENDERED / len(inks)), random)


def _modi(text: str, face: Face, bitmap: Face, random: Random) -> Iterator[Grey]:
    """The bitmap face gives other shapes, once its steps are smoothed. It cannot join characters."""
    from_bitmap = MODI_BITMAP if len(text) == 1 else 0
    yield from _written(draw(face, text), MODI + MODI_BITMAP - from_bitmap, random)
    blurred = cv2.GaussianBlur(np.pad(draw(bitmap, text), 8), (0, 0), 3.5)
    yield from _written(np.where(blurred > 95, 255, 0).astype(np.uint8), from_bitmap, random)


def _non_characters(random: Random) -> Iterator[Grey]:
    for doodle in DOODLES.values():
        yield from (_in_either_look(doodle(random), random) for _ in range(DOODLED))
    faces = [face for face in default_families() if not face.bold]
    for letter in LATIN:
        for place in random.integers(len(faces), size=LETTERED // 3):
            yield from _written(draw(faces[place], letter), 3, random)
    for symbol in SYMBOLS:
        yield from _written(draw(faces[0], symbol), SYMBOLIC, random)


def _written(ink: Grey, count: int, random: Random) -> Iterator[Grey]:
    return (_in_either_look(each, random) for each in islice(handwritten(ink, SIDE, random, FREEDOM), count))


def _in_either_look(picture: Grey, random: Random) -> Grey:
    """The scans are stretched to a square of 28 pixels, whatever the character's proportions."""
    left, top, width, height = cv2.boundingRect((picture < 200).view(np.uint8))
    if random.random() >= SCAN_LOOK or not width:
        return _unevenly_inked(picture, random)
    square = cv2.resize(
        picture[top : top + height, left : left + width], (28, 28), interpolation=cv2.INTER_AREA
    )
    return np.pad(square, 2, constant_values=255)


def _unevenly_inked(picture: Grey, random: Random) -> Grey:
    """As with a ballpoint or a pencil, whose strokes fade where the hand is quick."""
    fading = random.uniform(0, FADING) * mottle(SIDE, SIDE, int(random.integers(4, 12)), random)
    return (255 - (255 - picture) * np.clip(0.9 + fading, 0.35, 1)).astype(np.uint8)


def _face(fonts: Path, name: str) -> Face:
    path = min(fonts.rglob(f"{name}.[ot]tf"), default=None)
    if path is None:
        raise click.ClickException(f"{fonts} lacks the font {name}. See docs/glyph-model.md for its package.")
    return find_faces([path])[0][0]


def _random(label: str) -> Random:
    return np.random.default_rng(zlib.crc32(label.encode()))


if __name__ == "__main__":
    main()
