"""Font files: finding their faces, and reading each one's family, style and characters from its tables."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from fontTools.ttLib import TTCollection, TTFont
from PIL import ImageFont

from paleotype.console import counted, listed
from paleotype.errors import PaleotypeError

COLLECTION_SUFFIXES = (".ttc", ".otc")
FONT_SUFFIXES = (".ttf", ".otf", ".woff", *COLLECTION_SUFFIXES)
PLAIN_STYLES = ("", "regular", "book", "roman", "normal")
BOLD_FROM = 600  # semibold
LAST_RESORT = 1 << 14  # the flag of a font that has a box for every character

# Open fonts that are installed with the package, so that rendering needs no system font.
PAGE_FONTS = ("DejaVuSans", "DejaVuSerif", "STIXGeneral", "STIXGeneralItalic", "cmtt10")
MATPLOTLIB_FAMILIES = (
    *("DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "DejaVuSans-BoldOblique"),
    *("STIXGeneral", "STIXGeneralBol", "STIXGeneralItalic", "STIXGeneralBolIta"),
)
PACKAGED_FAMILIES = (
    *("arvo", "comfortaa", "great_vibes", "indie_flower", "lobster_two"),
    *("orbitron", "oswald", "playfair_display", "space_mono"),
)


logging.getLogger("fontTools").setLevel(logging.ERROR)  # it remarks on odd dates and stray bytes


@dataclass(frozen=True)
class Face:
    """One style of a font family."""

    path: Path
    family: str
    style: str
    weight: float  # 400 is regular, 700 bold
    italic: bool
    characters: frozenset[str] = field(compare=False, repr=False)
    index: int = 0  # in a file of several fonts
    axes: tuple[float, ...] = ()  # of a variable font

    @property
    def bold(self) -> bool:
        """Whether it is semibold or heavier."""
        return self.weight >= BOLD_FROM

    @property
    def label(self) -> str:
        """The name of its class in a rendered collection."""
        return slug(self.family if self.style.lower() in PLAIN_STYLES else f"{self.family} {self.style}")


def slug(name: str) -> str:
    """Return a name that is safe for a folder, whether or not the file system tells capitals apart."""
    return re.sub(r"\W+", "-", name.lower()).strip("-") or "unnamed"


@lru_cache(maxsize=64)
def sized(face: Face, size: int) -> ImageFont.FreeTypeFont:
    """Load the face for drawing at a size in pixels."""
    font = ImageFont.truetype(face.path, size, face.index)
    if face.axes:
        font.set_variation_by_axes(list(face.axes))
    return font


def default_faces() -> list[Face]:
    """Return five installed faces, for pages and lines."""
    return find_faces(map(_matplotlib_font, PAGE_FONTS))[0]


def default_families() -> list[Face]:
    """Return the regular, bold and italic faces of eleven families, for glyphs."""
    packaged = [Path(str(files(f"fontpkg_{name}"))) for name in PACKAGED_FAMILIES]
    faces, _ = find_faces([*map(_matplotlib_font, MATPLOTLIB_FAMILIES), *packaged])
    return [face for face in faces if face.weight in (400, 700)]


def find_faces(paths: Iterable[Path]) -> tuple[list[Face], list[str]]:
    """Read the faces of font files and of folders of them. Also returns notes on what was skipped."""
    faces: dict[str, Face] = {}
    broken, repeated = [], []
    for path in paths:
        for file in _font_files(path):
            try:
                found = read_faces(file)
            except PaleotypeError:
                if file == path:
                    raise
                broken.append(file.name)
                continue
            for face in found:
                first = faces.setdefault(face.label, face)
                if first.path.samefile(file):
                    continue
                if file == path:
                    raise PaleotypeError(
                        f"{first.path} and {file} are both {face.label}. Leave one of them out."
                    )
                repeated.append(face.label)  # a download often holds a family in several formats
    if broken and not faces:
        raise PaleotypeError(f"{listed(broken, 3)} cannot be read as a font. Give a .ttf or .otf file.")
    skipped = {"unreadable font": broken, "repeated face": repeated}
    notes = [f"Skipped {counted(len(n), what)}: {listed(n, 3)}." for what, n in skipped.items() if n]
    return list(faces.values()), notes


def read_faces(path: Path) -> list[Face]:
    """Read every face of one font file."""
    try:
        with path.open("rb") as file:
            several = path.suffix.lower() in COLLECTION_SUFFIXES
            fonts = TTCollection(file, lazy=True).fonts if several else [TTFont(file, lazy=True)]
            faces = [face for index, font in enumerate(fonts) for face in _faces(path, index, font)]
        sized(faces[0], 32)
    except Exception as error:  # a damaged table can raise almost anything in fontTools
        raise PaleotypeError(
            f"{path} cannot be read as a font ({error}). Give a .ttf, .otf or .ttc file."
        ) from error
    return faces


def _faces(path: Path, index: int, font: TTFont) -> list[Face]:
    """The font's one face, or each named instance of a variable font."""
    names, head, metrics = font["name"], font["head"], font.get("OS/2")
    selection, weight = (metrics.fsSelection, metrics.usWeightClass) if metrics else (0, 400)
    drawn = ("glyf" in font or "CFF " in font or "CFF2" in font) and not head.flags & LAST_RESORT
    face = Face(
        path,
        family=names.getBestFamilyName() or path.stem,
        style=names.getBestSubFamilyName() or "",
        weight=max(weight, 700) if selection & 0x20 or head.macStyle & 1 else weight,
        italic=bool(selection & 0x201 or head.macStyle & 2 or font["post"].italicAngle),
        characters=frozenset(map(chr, font.getBestCmap() or ()) if drawn else ()),
        index=index,
    )
    instances = []
    for instance in font["fvar"].instances if "fvar" in font else []:
        at = instance.coordinates
        leans = face.italic if at.keys().isdisjoint({"ital", "slnt"}) else at.get("ital") or at.get("slnt")
        style = names.getDebugName(instance.subfamilyNameID) or ""
        if leans and not re.search("italic|oblique", style, re.IGNORECASE):
            style += " Italic"  # or it would have the name of its upright companion
        axes = tuple(at[axis.axisTag] for axis in font["fvar"].axes)
        instances.append(
            replace(face, style=style, weight=at.get("wght", face.weight), italic=bool(leans), axes=axes)
        )
    return instances or [face]


def _matplotlib_font(name: str) -> Path:
    from matplotlib import get_data_path

    return Path(get_data_path(), "fonts", "ttf", f"{name}.ttf")


def _font_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in FONT_SUFFIXES)
    if not found:
        raise PaleotypeError(f"{path} holds no fonts. Give a folder with .ttf, .otf or .ttc files.")
    return found
