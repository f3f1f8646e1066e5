"""The words that fill rendered pages."""

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from paleotype.errors import PaleotypeError
from paleotype.synthesis.drawing import check_shaping, letters_of, repertoire
from paleotype.synthesis.fonts import Face

ONSETS = ("", "qu", "pr", "st", "tr", "gr", "ph", "ch", *"bcdfghlmnprstvcdmnprst")
VOWELS = ("ae", "io", "au", "y", *"aeiouaeiouaei")
ENDINGS = ("", "", "", "nt", "s", "s", "m", "m", "t", "r", "x", "n")
LONGEST_WORD, PIECE = 24, 4  # letters


def mock_latin(count: int = 1200) -> tuple[str, ...]:
    """Make up meaningless words with the look of Latin, some with a capital or a stop."""
    random = np.random.default_rng(0)

    def word() -> str:
        syllables = [random.choice(ONSETS) + random.choice(VOWELS) for _ in range(random.integers(1, 4))]
        letters = "".join(syllables) + random.choice(ENDINGS)
        if random.random() < 0.08:
            letters = letters.capitalize()
        return letters + random.choice(list(",.;")) if random.random() < 0.1 else letters

    return tuple(word() for _ in range(count))


def words_of(text: str) -> tuple[str, ...]:
    """Split a text into the words to draw."""
    check_shaping(text)
    words = tuple(piece for word in unicodedata.normalize("NFC", text).split() for piece in _pieces(word))
    if not words:
        raise PaleotypeError("The text has no words. Give a UTF-8 file of running text.")
    return words


def _pieces(word: str) -> Iterator[str]:
    """Chinese and Thai have no spaces, and a line would show only the start of each paragraph."""
    letters = letters_of(word) if len(word) > LONGEST_WORD else [word]
    step = PIECE if len(letters) > LONGEST_WORD else len(letters)
    return ("".join(letters[start : start + step]) for start in range(0, len(letters), step))


def runs_right_to_left(words: Sequence[str]) -> bool:
    """Tell whether more of the words are written from the right than from the left."""
    directions = [unicodedata.bidirectional(word[0]) for word in words]
    return directions.count("R") + directions.count("AL") > directions.count("L")


def drawable(words: Sequence[str], face: Face) -> tuple[str, ...]:
    """Leave out each word with a character that the face lacks, and would draw as a box.

    A face that lacks most gets none: its pages would hold little but the text's numbers.
    """
    kept = tuple(filter(repertoire(face, words).issuperset, words))
    return kept if 2 * len(kept) >= len(words) else ()
