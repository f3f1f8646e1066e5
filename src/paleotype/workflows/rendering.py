"""Write a rendered collection as `label/book/NN.jpg`."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from paleotype.errors import PaleotypeError
from paleotype.parallel import Executor
from paleotype.progress import progress
from paleotype.synthesis.fonts import Face, default_faces
from paleotype.synthesis.pages import Book, design_book, render_page
from paleotype.synthesis.words import drawable, mock_latin, runs_right_to_left, words_of

JPEG_QUALITY = 50


@dataclass(frozen=True)
class Volume:
    book: Book
    folder: Path
    pages: int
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
    executor: Executor = Executor(),
) -> int:
    """Render `books` books of `pages` pages in each face, and return the number of pages."""
    if folder.exists() and any(folder.iterdir()):
        raise PaleotypeError(f"{folder} is not empty. Name a new folder for the rendered pages.")
    words = mock_latin() if text is None else words_of(text)
    right_to_left = runs_right_to_left(words)
    vocabularies = {face: drawable(words, face) for face in faces or default_faces()}

    def volumes() -> Iterator[Volume]:
        for face, vocabulary in vocabularies.items():
            for number in range(1, books + 1):
                # Seeded by name, so that more faces, books or workers change no page.
                random = np.random.default_rng([seed, zlib.crc32(face.label.encode()), number])
                book = design_book(face.path, vocabulary, right_to_left, height, random)
                yield Volume(book, folder / face.label / f"{face.label}-{number:02}", pages, random)

    count = len(vocabularies) * books
    written = executor.map(_write_volume, volumes())
    return sum(progress(written, "Rendering", count, unit="book"))


def _write_volume(volume: Volume) -> int:
    volume.folder.mkdir(parents=True)
    for number in range(1, volume.pages + 1):
        page = Image.fromarray(render_page(volume.book, volume.random))
        page.save(volume.folder / f"{number:02}.jpg", quality=JPEG_QUALITY, optimize=True)
    return volume.pages
