"""The classes of a glyph collection: a name for each, and the characters that are drawn for it."""

import re
import string
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from paleotype.data.tables import column_key, read_named
from paleotype.errors import PaleotypeError
from paleotype.synthesis.drawing import check_shaping, letters_of
from paleotype.synthesis.fonts import slug

TABLES = Path(__file__).with_name("tables")
ASCII = string.digits + string.ascii_letters + string.punctuation
COLUMNS = ("label", "character", "language")
LONGEST_NAME = 100
LANGUAGE_TAG = re.compile(r"([A-Za-z]{2,3}(-\w+)*)?", re.ASCII)


@dataclass(frozen=True)
class Form:
    """One way to write a class."""

    text: str
    language: str | None = None  # chooses a regional shape, in fonts that have one


Alphabet = dict[str, list[Form]]


def alphabet_of(text: str) -> Alphabet:
    """Make a class for each different letter of the text, named after Unicode."""
    check_shaping(text)
    words = unicodedata.normalize("NFC", text).split()
    letters = [letter for word in words for letter in letters_of(word) if letter[0].isprintable()]
    if not letters:
        raise PaleotypeError("The alphabet has no characters. Give some, as in --characters abc.")
    return {class_name(letter): [Form(letter)] for letter in letters}


def class_name(letter: str) -> str:
    """Name a letter's class: `A` is capital-a and `a` is small-a, so folders differ in more than case."""
    codes = [f"u{ord(character):04x}" for character in letter]
    name = "_".join(slug(unicodedata.name(each, code)) for each, code in zip(letter, codes, strict=True))
    name = re.sub(r"(?:latin-)?(capital|small)-letter-", r"\1-", name)
    return name if len(name) <= LONGEST_NAME else "_".join(codes)


def read_alphabet(source: str) -> Alphabet:
    """Read a table of labels and characters, given by its path or by the name of a bundled one."""
    if source == "ascii":
        return alphabet_of(ASCII)
    bundled = {table.stem: table for table in TABLES.glob("*.csv")}
    table = bundled.get(source, Path(source))
    if not table.is_file():
        raise PaleotypeError(
            f"There is no alphabet {source!r}. Give ascii, {', '.join(bundled)} or a table's path; "
            "or give the characters themselves to --characters."
        )
    alphabet: Alphabet = {}
    folders: dict[str, str] = {}
    for number, (label, text, language) in _rows(table):
        where = f"{table.name} line {number}"
        if not (label and text):
            raise PaleotypeError(f"{where} lacks its {'character' if label else 'label'}. Add it.")
        if re.search("[|:]", label):
            raise PaleotypeError(f"{where} has | or : in its label, which mark mixed classes. Rename it.")
        if not LANGUAGE_TAG.fullmatch(language):
            raise PaleotypeError(f"{where} has the language {language!r}. Give a tag such as ne or sr.")
        if (other := folders.setdefault(slug(label), label)) != label:
            raise PaleotypeError(
                f"{where}: {label!r} and {other!r} would share a folder. "
                "Give names that differ in more than case and punctuation, like capital-a and small-a."
            )
        alphabet.setdefault(label, []).append(Form(text, language or None))
    if not alphabet:
        raise PaleotypeError(f"{table.name} has no rows. Add a label and a character for each class.")
    return alphabet


def _rows(table: Path) -> Iterator[tuple[int, list[str]]]:
    (_, header), lines = read_named(
        table,
        lambda cells: {"label", "character"} <= set(map(column_key, cells)),
        "a label and a character column. Start it with `label,character`, or give plain text to --text",
    )
    for number, cells in lines:
        named = dict(zip(map(column_key, header), cells, strict=True))
        yield number, [named.get(column, "") for column in COLUMNS]
