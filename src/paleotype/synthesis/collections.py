"""Write rendered collections: pages and lines as `label/book/NN.jpg`, glyphs as `label/NNNNN.png`."""

import os
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from paleotype.console import counted, listed, progress, say
from paleotype.errors import PaleotypeError
from paleotype.parallel import Executor
from paleotype.spreadsheet import write_csv
from paleotype.synthesis.alphabets import Alphabet, Form
from paleotype.synthesis.damage import scan_badly
from paleotype.synthesis.drawing import draw
from paleotype.synthesis.fonts import Face, default_faces, default_families, slug
from paleotype.synthesis.glyphs import DISTORTIONS, plan_glyphs
from paleotype.synthesis.pages import Book, Hand, design_book, design_lines, render_line, render_page
from paleotype.synthesis.words import drawable, mock_latin, runs_right_to_left, words_of

JPEG_QUALITY = 50
TABLE = "labels.csv"

Rows = list[tuple[str, ...]]


@dataclass(frozen=True)
class Volume:
    """A book to render, with its folder's name and its own random numbers."""

    book: Book
    name: str
    random: np.random.Generator


def render_collection(
    folder: Path,
    faces: Sequence[Face] = (),
    *,
    books: int,
    pages: int,
    height: int,
    seed: int = 0,
    text: str | None = None,
    lines: bool = False,
    mixed: float = 0,
    damaged: bool = False,
    executor: Executor = Executor(),
) -> int:
    """Render `books` books of `pages` pages, or lines, in each face, and return their number.

    In the share `mixed` of each face's books, every page has a passage in a second face.
    """
    _check_empty(folder)
    words = mock_latin() if text is None else words_of(text)
    right_to_left = runs_right_to_left(words)
    hands = _hands(faces or default_faces(), words)
    if mixed and len(hands) < 2:
        raise PaleotypeError("Mixed pages need two faces. Give another font.")
    design = design_lines if lines else design_book
    # A model knows the books that it learned from by name, and those of another seed are not the same.
    edition = f"-seed{seed}" if seed else ""

    def volumes() -> Iterator[Volume]:
        for place, hand in enumerate(hands):
            others = hands[place + 1 :] + hands[:place]
            for number in range(books):
                second = [others[number % len(others)]] if number < mixed * books else []
                random = _seeded(seed, hand.face.label, number + 1)
                book = design((hand, *second), right_to_left, height, random)
                yield Volume(book, f"{hand.face.label}{edition}-{number + 1:02}", random)

    with _whole_folder(folder) as staging:
        written = executor.map(partial(_write_volume, staging, pages, lines, damaged), volumes())
        rows = [row for each in progress(written, "Rendering", len(hands) * books, "book") for row in each]
        if mixed:
            write_csv(staging / TABLE, ("path", "label", "book"), rows)
    return len(rows)


def render_glyphs(
    folder: Path,
    alphabet: Alphabet,
    faces: Sequence[Face] = (),
    *,
    count: int,
    size: int = 64,
    distortion: str = "noise",
    seed: int = 0,
    executor: Executor = Executor(),
) -> int:
    """Render `count` glyphs with a table of each one's character, family and style."""
    _check_empty(folder)
    faces = faces or default_families()
    plan = plan_glyphs(alphabet, faces, count)
    if not plan:
        raise PaleotypeError("No font has any of these characters. Give fonts of their script.")
    if count < len(plan):
        raise PaleotypeError(f"{count} glyphs are too few for {len(plan)} classes. Raise --count.")
    if lacking := [label for label in alphabet if label not in plan]:
        say(f"Left out {counted(len(lacking), 'class')} that no font can draw: {listed(lacking)}.")
    with _whole_folder(folder) as staging:
        written = executor.map(partial(_write_class, staging, size, distortion, seed), plan.items())
        rows = (row for each in progress(written, "Rendering", len(plan), "class") for row in each)
        write_csv(staging / TABLE, ("path", "label", "font", "bold", "italic"), rows)
    used = {face for drawings in plan.values() for face, _ in drawings}
    say(f"Drew {counted(len(plan), 'class')} in {counted(len(used), 'face')}.")
    return count


def _hands(faces: Sequence[Face], words: tuple[str, ...]) -> list[Hand]:
    hands = [Hand(face, drawable(words, face)) for face in faces]
    unfit = [hand.face.label for hand in hands if not hand.words]
    if len(unfit) == len(hands):
        raise PaleotypeError(
            f"Most words have a character that is not in {listed(unfit, 3)}. "
            "Give fonts and --text of the same script."
        )
    if unfit:
        say(f"Left out {counted(len(unfit), 'face')} that cannot draw most of the words: {listed(unfit)}.")
    return [hand for hand in hands if hand.words]


def _write_volume(root: Path, count: int, lines: bool, damaged: bool, volume: Volume) -> Rows:
    book, random = volume.book, volume.random
    labels = [hand.face.label for hand in book.hands]
    folder = f"{labels[0]}/{volume.name}"
    (root / folder).mkdir(parents=True)
    rows: Rows = []
    for number in range(1, count + 1):
        label = labels[0]
        if lines:
            pixels = render_line(book, random)
        else:
            page = render_page(book, random)
            pixels = page.pixels
            if len(labels) > 1:
                label = "|".join(f"{n}:{share:.3f}" for n, share in zip(labels, page.shares, strict=True))
        if damaged:
            pixels = scan_badly(pixels, book.type_size, random)
        rows.append((f"{folder}/{number:02}.jpg", label, volume.name))
        Image.fromarray(pixels).save(root / rows[-1][0], quality=JPEG_QUALITY, optimize=True)
    return rows


def _write_class(
    root: Path, size: int, distortion: str, seed: int, planned: tuple[str, Counter[tuple[Face, Form]]]
) -> Rows:
    label, drawings = planned
    folder = slug(label)
    (root / folder).mkdir()
    rows: Rows = []
    for (face, form), count in drawings.items():
        ink = draw(face, form.text, language=form.language)
        random = _seeded(seed, f"{distortion} {face.label} {label} {form.text} {form.language}", 0)
        style = (slug(face.family), "yes" if face.bold else "no", "yes" if face.italic else "no")
        for picture in islice(DISTORTIONS[distortion](ink, size, random), count):
            rows.append((f"{folder}/{len(rows) + 1:05}.png", label, *style))
            (root / rows[-1][0]).write_bytes(cv2.imencode(".png", picture)[1].data)
    return rows


def _seeded(seed: int, name: str, number: int) -> np.random.Generator:
    """By name, so that more faces, books or workers change no picture."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), number])


def _check_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise PaleotypeError(f"{folder} is not empty. Name a new folder for the rendered collection.")


@contextmanager
def _whole_folder(folder: Path) -> Iterator[Path]:
    """An interrupted run must not leave what looks like a collection with some classes missing."""
    staging = folder / ".partial-render"
    staging.mkdir(parents=True)
    try:
        yield staging
        for child in staging.iterdir():
            if os.path.lexists(folder / child.name):
                raise PaleotypeError(f"{folder / child.name} appeared while rendering. Name a new folder.")
        for child in list(staging.iterdir()):
            child.rename(folder / child.name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
