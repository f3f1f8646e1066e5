"""Which character a glyph model's class stands for, with its Unicode name and its script."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from fontTools.unicodedata import script, script_name

from paleotype.synthesis.alphabets import class_name, read_alphabet

NAMED_UP_TO = 0x2C00  # the alphabets and the symbols
FEWEST_BARE_NAMES = 30  # more than the Latin letters, whose names the Modi classes share


@dataclass(frozen=True)
class Character:
    """A character, or several that are written as one."""

    text: str

    @property
    def name(self) -> str:
        """The Unicode names of its parts, as in MODI LETTER A + SIGN VISARGA."""
        first, *others = (unicodedata.name(each, f"U+{ord(each):04X}") for each in self.text)
        return " + ".join([first, *(name.removeprefix(f"{self.script.upper()} ") for name in others)])

    @property
    def script(self) -> str:
        """The name of its script; empty for digits and signs that many scripts share."""
        name = script_name(script(self.text[0]))
        return "" if name in ("Common", "Inherited", "Unknown") else name

    def __str__(self) -> str:
        return f"{self.text}  {self.name}" + (f" ({self.script})" if self.script else "")


def characters_of(classes: Sequence[str]) -> dict[str, Character]:
    """Return the character of each class that names one.

    A class names one if it is a single character, is named as `paleotype render` names classes, or is in
    the Modi and Devanagari table. A model of just one of those two scripts needs no prefix on its classes.
    """
    table = {label: forms[0].text for label, forms in read_alphabet("modi-devanagari").items()}
    for prefix in ("modi/", "devanagari/"):
        if len(classes) >= FEWEST_BARE_NAMES and all(prefix + label in table for label in classes):
            return {label: Character(table[prefix + label]) for label in classes}
    texts = {
        label: label if len(label) == 1 else table.get(label) or _by_name().get(label) for label in classes
    }
    return {label: Character(text) for label, text in texts.items() if text}


@cache
def _by_name() -> dict[str, str]:
    return {class_name(each): each for each in map(chr, range(NAMED_UP_TO)) if each.isprintable()}
