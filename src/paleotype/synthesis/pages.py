"""Pages and lines of type. Those of one book share its paper, ink, size and layout."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw

from paleotype.io.scan import Grey
from paleotype.synthesis.damage import mottle
from paleotype.synthesis.fonts import Face, sized

NO_TEXT = -1
SECOND_SHARE = (0.2, 0.5)  # of a mixed page's lines


@dataclass(frozen=True)
class Hand:
    """A face, and the words that it can draw."""

    face: Face
    words: tuple[str, ...]


@dataclass(frozen=True)
class Book:
    """The design that the pages of one book share. Lengths are in pixels."""

    hands: tuple[Hand, ...]  # one, or two for pages that mix faces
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


@dataclass(frozen=True)
class Page:
    """A rendered page, and which face is where on it."""

    pixels: Grey
    faces: np.ndarray  # for each pixel, the place in `Book.hands` of the line that it is in, or NO_TEXT

    @property
    def shares(self) -> np.ndarray:
        """Each face's share of the written area."""
        areas = np.bincount(self.faces[self.faces != NO_TEXT])
        return areas / areas.sum()


def design_book(
    hands: tuple[Hand, ...], right_to_left: bool, height: int, random: np.random.Generator
) -> Book:
    """Choose a book's paper, ink and layout at random, so that only the font gives its class away."""
    # Type shrinks more slowly than the page, so that small pages stay legible.
    type_size = round(height**0.5 * random.uniform(0.62, 0.92))
    height = round(height * random.uniform(0.9, 1.0))
    width = round(height * random.uniform(0.66, 0.8))
    return Book(
        hands,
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


def design_lines(
    hands: tuple[Hand, ...], right_to_left: bool, height: int, random: np.random.Generator
) -> Book:
    """Design a book of which only single lines are seen, each `height` high."""
    book = design_book(hands, right_to_left, height, random)
    type_size = round(height * random.uniform(0.38, 0.49))
    width = round(type_size * random.uniform(14, 26))
    return replace(book, width=width, height=height, type_size=type_size, margin=type_size // 2)


def render_page(book: Book, random: np.random.Generator) -> Page:
    """Render a slightly skewed page of random words."""
    skew = cv2.getRotationMatrix2D((book.width / 2, book.height / 2), random.normal(0, 0.4), 1)
    skew[:, 2] = skew[:, 2] + random.uniform(-0.3, 0.3, 2) * book.margin
    coverage, faces = _set_type(book, random)
    size = (book.width, book.height)
    where = cv2.warpAffine(faces, skew, size, flags=cv2.INTER_NEAREST).astype(np.int8) + NO_TEXT
    return Page(_printed(book, cv2.warpAffine(coverage, skew, size), random), where)


def render_line(book: Book, random: np.random.Generator) -> Grey:
    """Render a line of random words, cut close around them as a line segmenter would."""
    line = _set_line(book, book.hands[0], book.width, random)
    left, _, width, _ = cv2.boundingRect(line)
    spare = book.height - len(line)
    above = int(random.integers(spare + 1))
    coverage = np.pad(line[:, left : left + width], ((above, spare - above), (book.margin, book.margin)))
    return _printed(book, coverage, random)


def _printed(book: Book, coverage: np.ndarray, random: np.random.Generator) -> Grey:
    height, width = coverage.shape
    inked = cv2.GaussianBlur(coverage, (0, 0), book.blur).astype(np.float32) / 255
    stains = mottle(width, height, 5, random) + 0.4 * mottle(width, height, 40, random)
    paper = book.paper + book.stain * stains
    return np.clip(paper + (book.ink - paper) * inked, 0, 255).astype(np.uint8)


def _set_type(book: Book, random: np.random.Generator) -> tuple[Grey, Grey]:
    """How much of each pixel is covered by ink, and which hand, from 1, set the line that it is in."""
    page, faces = np.zeros((2, book.height, book.width), np.uint8)
    gutter = book.type_size
    measure = (book.width - 2 * book.margin - gutter * (book.columns - 1)) // book.columns
    places = [
        (book.margin + column * (measure + gutter), top)
        for column in range(book.columns)
        for top in range(book.margin, book.height - book.margin - 2 * book.type_size, book.line_pitch)
    ]
    passage = _passage(len(places), random) if len(book.hands) > 1 else range(0)
    for number, (left, top) in enumerate(places):
        ends_paragraph = random.random() < 0.12
        length = round(measure * random.uniform(0.4, 0.9)) if ends_paragraph else measure
        hand = int(number in passage)
        line = _set_line(book, book.hands[hand], length, random)
        start = left + measure - length if book.right_to_left else left
        area = page[top : top + len(line), start : start + length]
        np.maximum(area, line, out=area)
        indent, _, written, _ = cv2.boundingRect(line)
        band = top + book.type_size - book.line_pitch // 2
        faces[band : band + book.line_pitch, start + indent : start + indent + written] = hand + 1
    return page, faces


def _passage(lines: int, random: np.random.Generator) -> range:
    """The run of lines that the second hand sets."""
    length = max(1, round(lines * random.uniform(*SECOND_SHARE)))
    first = int(random.integers(lines - length + 1))
    return range(first, first + length)


def _set_line(book: Book, hand: Hand, length: int, random: np.random.Generator) -> Grey:
    line = np.zeros((2 * book.type_size, length), np.uint8)
    space = round(book.type_size * random.uniform(0.25, 0.45))
    position = 0
    for index in random.integers(len(hand.words), size=length // book.type_size + 2):
        word = _word(hand.face, book.type_size, hand.words[index])
        if position and position + word.shape[1] > length:
            break
        width = min(word.shape[1], length)
        start = length - position - width if book.right_to_left else position
        line[:, start : start + width] = word[:, :width]
        position += width + space
    return line


@lru_cache(maxsize=32768)
def _word(face: Face, size: int, word: str) -> Grey:
    """Drawing a word costs a hundred times more than copying it."""
    for fitting in range(size, 0, -1):  # a word of Nastaliq can climb higher than the line
        font = sized(face, fitting)
        left, top, right, bottom = font.getbbox(word, anchor="ls")
        if bottom - top <= 2 * size:
            break
    baseline = min(max(round(1.3 * size), -top), 2 * size - bottom)
    image = Image.new("L", (max(1, round(right - left)), 2 * size))
    ImageDraw.Draw(image).text((-left, baseline), word, fill=255, font=font, anchor="ls")
    return np.asarray(image)
