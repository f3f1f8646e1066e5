"""The words that fill rendered pages."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from PIL import features

from paleotype.errors import PaleotypeError
from paleotype.synthesis.fonts import Face

ONSETS = ("", "qu", "pr", "st", "tr", "gr", "ph", "ch", *"bcdfghlmnprstvcdmnprst")
VOWELS = ("ae", "io", "au", "y", *"aeiouaeiouaei")
ENDINGS = ("", "", "", "nt", "s", "s", "m", "m", "t", "r", "x", "n")


def mock_latin(count: int = 1200) -> tuple[str, ...]:
    """Meaningless words with the look of Latin, some with a capital or a stop."""
    random = np.random.default_rng(0)

    def word() -> str:
        syllables = [random.choice(ONSETS) + random.choice(VOWELS) for _ in range(random.integers(1, 4))]
        letters = "".join(syllables) + random.choice(ENDINGS)
        if random.random() < 0.08:
            letters = letters.capitalize()
        return letters + random.choice(list(",.;")) if random.random() < 0.1 else letters

    return tuple(word() for _ in range(count))


def words_of(text: str) -> tuple[str, ...]:
    words = tuple(unicodedata.normalize("NFC", text).split())
    if not words:
        raise PaleotypeError("The text has no words. Give a UTF-8 file of running text.")
    marks = any(unicodedata.category(character).startswith("M") for character in set(text))
    if (marks or runs_right_to_left(words)) and not features.check("raqm"):
        raise PaleotypeError("This text needs shaping, which Pillow lacks here. Install the FriBiDi library.")
    return words


def runs_right_to_left(words: Sequence[str]) -> bool:
    directions = [unicodedata.bidirectional(word[0]) for word in words]
    return directions.count("R") + directions.count("AL") > directions.count("L")


def drawable(words: Sequence[str], face: Face) -> tuple[str, ...]:
    """Leave out each word with a character that the face lacks, and would draw as a box."""
    kept = tuple(filter(face.can_draw, words))
    if not kept:
        raise PaleotypeError(
            f"{face.path} lacks a character of every word. Give --text in its script, or leave it out."
        )
    return kept
