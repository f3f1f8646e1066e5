"""Drawing characters, and knowing which of them a face really has."""

import unicodedata
from collections.abc import Iterable

import numpy as np
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, features

from paleotype.errors import PaleotypeError
from paleotype.io.scan import Grey
from paleotype.synthesis.fonts import Face, sized

EM = 128  # the size at which a glyph is drawn, once, before it is distorted
JOINER, NON_JOINER = "\u200d", "\u200c"
VIRAMA = 9  # the combining class of the sign that joins two consonants


def draw(face: Face, text: str, language: str | None = None) -> Grey:
    """Draw text, and return how much of each pixel is covered by ink, cropped to the ink."""
    font = sized(face, EM)
    left, top, right, bottom = map(round, font.getbbox(text, language=language))
    image = Image.new("L", (right - left + 2, bottom - top + 2))
    ImageDraw.Draw(image).text((1 - left, 1 - top), text, fill=255, font=font, language=language)
    return np.asarray(image.crop(image.getbbox() or (0, 0, 1, 1)))


def repertoire(face: Face, texts: Iterable[str]) -> set[str]:
    """Return the characters of these texts that the face draws.

    Its table is not enough: some fonts list characters that are empty, or copies of the box.
    """
    listed = face.characters.intersection("".join(texts))
    if not listed:
        return set()
    with TTFont(face.path, fontNumber=face.index, lazy=True) as font:
        glyphs, names = font.getGlyphSet(), font.getBestCmap()

        def outline(name: str) -> list:
            pen = DecomposingRecordingPen(glyphs)
            glyphs[name].draw(pen)
            return pen.value

        try:
            lacking: list[list] = [[], outline(font.getGlyphName(0))]  # the first glyph is the box
            unseen = {each for each in listed if unicodedata.category(each) in ("Cf", "Zs")}
            return unseen | {each for each in listed if outline(names[ord(each)]) not in lacking}
        except Exception as error:  # a damaged table can raise almost anything in fontTools
            raise PaleotypeError(f"{face.path} has a damaged glyph ({error}). Leave it out.") from error


def letters_of(word: str) -> list[str]:
    """Split a word into letters, each with its marks. Consonants joined by a virama are one."""
    letters: list[str] = []
    for previous, character in zip(f" {word}", word, strict=False):
        joined = previous == JOINER or (unicodedata.combining(previous) == VIRAMA and character.isalpha())
        if letters and (joined or _is_mark(character) or character in (JOINER, NON_JOINER)):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def check_shaping(text: str) -> None:
    """Raise if the text needs shaping that Pillow lacks, since it would be drawn wrongly with no warning."""
    needed = any(_is_mark(each) or unicodedata.bidirectional(each) in ("R", "AL") for each in set(text))
    if needed and not features.check("raqm"):
        raise PaleotypeError("This text needs shaping, which Pillow lacks here. Install the FriBiDi library.")


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")
