"""Font files: finding them, naming them, and knowing which characters they can draw."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fontTools.ttLib import TTFont
from PIL import ImageFont

from paleotype.errors import PaleotypeError

FONT_SUFFIXES = (".ttf", ".otf")
# Open fonts that matplotlib installs, so that rendering needs no system font.
DEFAULT_FONTS = ("DejaVuSans", "DejaVuSerif", "STIXGeneral", "STIXGeneralItalic", "cmtt10")
PLAIN_STYLES = ("", "regular", "book", "roman", "normal")


@dataclass(frozen=True)
class Face:
    path: Path
    label: str  # from the font's own family and style names; safe as a folder name
    characters: frozenset[str]

    def can_draw(self, word: str) -> bool:
        return self.characters.issuperset(word)


def default_faces() -> list[Face]:
    from matplotlib import get_data_path

    return find_faces(Path(get_data_path(), "fonts", "ttf", f"{name}.ttf") for name in DEFAULT_FONTS)


def find_faces(paths: Iterable[Path]) -> list[Face]:
    """One face for each font file named, or found below a folder named."""
    faces: dict[str, Face] = {}
    for path in paths:
        for file in _font_files(path):
            face = read_face(file)
            first = faces.setdefault(face.label, face)
            if not first.path.samefile(file):
                raise PaleotypeError(f"{first.path} and {file} are both {face.label}. Leave one of them out.")
    return list(faces.values())


def read_face(path: Path) -> Face:
    try:
        ImageFont.truetype(path)
        with TTFont(path, lazy=True) as font:
            family = font["name"].getBestFamilyName() or path.stem
            style = font["name"].getBestSubFamilyName() or ""
            # The first glyph is the box that stands for a missing character.
            box = font.getGlyphName(0)
            characters = {chr(code) for code, glyph in (font.getBestCmap() or {}).items() if glyph != box}
    except Exception as error:  # a damaged table can raise almost anything in fontTools
        raise PaleotypeError(
            f"{path} cannot be read as a font ({error}). Give a .ttf or .otf file."
        ) from error
    name = family if style.lower() in PLAIN_STYLES else f"{family} {style}"
    return Face(path, re.sub(r"\W+", "-", name.lower()).strip("-") or "unnamed", frozenset(characters))


def _font_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in FONT_SUFFIXES)
    if not files:
        raise PaleotypeError(f"{path} holds no fonts. Give a folder with .ttf or .otf files.")
    return files
