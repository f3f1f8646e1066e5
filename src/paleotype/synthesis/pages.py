"""Pages of type. The pages of one book share its paper, ink, size and layout."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from paleotype.imaging.scan import Grey


@dataclass(frozen=True)
class Book:
    font: Path
    words: tuple[str, ...]
    right_to_left: bool
    width: int
    height: int
    type_size: int
    line_pitch: int
    margin: int
    columns: int
    paper: float
    ink: float
    stain: float
    blur: float


def design_book(
    font: Path, words: tuple[str, ...], right_to_left: bool, height: int, random: np.random.Generator
) -> Book:
    """Nothing but the font depends on the class, so that nothing else gives it away."""
    # Type shrinks more slowly than the page, so that small pages stay legible.
    type_size = round(height**0.5 * random.uniform(0.62, 0.92))
    height = round(height * random.uniform(0.9, 1.0))
    width = round(height * random.uniform(0.66, 0.8))
    return Book(
        font,
        words,
        right_to_left,
        width,
        height,
        type_size,
        line_pitch=round(type_size * random.uniform(1.25, 1.55)),
        margin=round(width * random.uniform(0.07, 0.14)),
        columns=2 if width > 24 * type_size and random.random() < 0.4 else 1,
        paper=random.uniform(185, 245),
        ink=random.uniform(10, 75),
        stain=random.uniform(2, 9),
        blur=random.uniform(0.35, 0.75),
    )


def render_page(book: Book, random: np.random.Generator) -> Grey:
    skew = cv2.getRotationMatrix2D((book.width / 2, book.height / 2), random.normal(0, 0.4), 1)
    skew[:, 2] = skew[:, 2] + random.uniform(-0.3, 0.3, 2) * book.margin
    coverage = cv2.warpAffine(_set_type(book, random), skew, (book.width, book.height))
    inked = cv2.GaussianBlur(coverage, (0, 0), book.blur).astype(np.float32) / 255
    paper = book.paper + book.stain * (_mottle(book, 5, random) + 0.4 * _mottle(book, 40, random))
    return np.clip(paper + (book.ink - paper) * inked, 0, 255).astype(np.uint8)


def _mottle(book: Book, cells: int, random: np.random.Generator) -> np.ndarray:
    noise = random.standard_normal((cells, cells), dtype=np.float32)
    return cv2.resize(noise, (book.width, book.height), interpolation=cv2.INTER_CUBIC)


def _set_type(book: Book, random: np.random.Generator) -> Grey:
    """How much of each pixel is covered by ink."""
    page = np.zeros((book.height, book.width), np.uint8)
    gutter = book.type_size
    measure = (book.width - 2 * book.margin - gutter * (book.columns - 1)) // book.columns
    for column in range(book.columns):
        left = book.margin + column * (measure + gutter)
        for top in range(book.margin, book.height - book.margin - 2 * book.type_size, book.line_pitch):
            ends_paragraph = random.random() < 0.12
            length = round(measure * random.uniform(0.4, 0.9)) if ends_paragraph else measure
            line = _set_line(book, length, random)
            start = left + measure - length if book.right_to_left else left
            area = page[top : top + len(line), start : start + length]
            np.maximum(area, line, out=area)
    return page


def _set_line(book: Book, length: int, random: np.random.Generator) -> Grey:
    line = np.zeros((2 * book.type_size, length), np.uint8)
    space = round(book.type_size * random.uniform(0.25, 0.45))
    position = 0
    for index in random.integers(len(book.words), size=length // book.type_size + 2):
        word = _word(book.font, book.type_size, book.words[index])
        if position and position + word.shape[1] > length:
            break
        width = min(word.shape[1], length)
        start = length - position - width if book.right_to_left else position
        line[:, start : start + width] = word[:, :width]
        position += width + space
    return line


@lru_cache(maxsize=32768)
def _word(font: Path, size: int, word: str) -> Grey:
    """Drawing a word costs a hundred times more than copying it."""
    face = _font(font, size)
    left, _, right, _ = face.getbbox(word, anchor="ls")
    image = Image.new("L", (max(1, round(right - left)), 2 * size))
    ImageDraw.Draw(image).text((-left, round(1.3 * size)), word, fill=255, font=face, anchor="ls")
    return np.asarray(image)


_font = lru_cache(maxsize=64)(ImageFont.truetype)
