"""What ALTO and PAGE XML have in common: pages of regions and lines, and the answer that each can hold."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from lxml import etree
from numpy.typing import NDArray

from paleotype.errors import PaleotypeError

Element: TypeAlias = etree._Element
Points: TypeAlias = NDArray[np.float64]  # one row of x and y for each point; may be empty
Size: TypeAlias = tuple[float, float]

NO_POINTS: Points = np.empty((0, 2))
FETCH_NOTHING: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False}


class LayoutError(PaleotypeError):
    """A layout file that cannot be used. The message gives the cause, not the path."""


@dataclass(frozen=True, eq=False)
class Segment:
    """A text region or a line, in the units of its layout file."""

    element: Element
    name: str
    outline: Points
    baseline: Points = field(default_factory=lambda: NO_POINTS)
    lines: list["Segment"] = field(default_factory=list)  # of a region, in the file's order


@dataclass(frozen=True)
class LayoutPage:
    """One page of a layout file, with all that the file says about the frame of its coordinates."""

    element: Element
    regions: list[Segment]
    size: Size | None
    in_pixels: bool = True  # False for any other unit, and for an unknown one
    print_space: Points = field(default_factory=lambda: NO_POINTS)

    def segments(self) -> list[Segment]:
        """List the regions and their lines."""
        return [segment for region in self.regions for segment in (region, *region.lines)]


@dataclass(frozen=True)
class Annotation:
    """The answer to write for a segment. It has a safe name, guesses, or both."""

    status: str
    lineage: tuple[str, ...] = ()  # from the top of the taxonomy down to the safe name
    confidence: float = 1.0  # in the safe name
    route: str | None = None  # the name in the lineage that picks an OCR model
    iso15924: str | None = None
    production: str | None = None
    guesses: dict[str, float] = field(default_factory=dict)  # classes and probabilities, likeliest first

    @property
    def safe_label(self) -> str | None:
        """The finest name that is safe."""
        return self.lineage[-1] if self.lineage else None


class Layout(ABC):
    """A parsed layout file of any version. Nothing that it names is fetched."""

    NAME: str
    ROOT: str

    def __init__(self, content: bytes) -> None:
        try:
            self.root = etree.fromstring(content, etree.XMLParser(strip_cdata=False, **FETCH_NOTHING))
        except etree.XMLSyntaxError as error:
            raise LayoutError(f"it is not well-formed XML: {error.msg}") from error
        declarations = self.root.getroottree().docinfo.internalDTD
        if declarations is not None and declarations.entities():
            raise LayoutError("it declares entities, which are not read; remove its DOCTYPE")
        if (found := local_name(self.root)) != self.ROOT:
            raise LayoutError(f"it is not {self.NAME}: its root element is {found}, not {self.ROOT}")
        self.namespace = etree.QName(self.root).namespace or ""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Parse a file."""
        try:
            return cls(path.read_bytes())
        except OSError as error:
            raise LayoutError(f"it cannot be read: {error.strerror}") from error

    @classmethod
    def image_name(cls, path: Path) -> str | None:
        """Read the name of the image from the start of a file. None if the file is not in this format."""
        try:
            with path.open("rb") as file:
                for _, page in etree.iterparse(file, ["start"], tag="{*}Page", **FETCH_NOTHING):
                    is_ours = local_name(page.getroottree().getroot()) == cls.ROOT
                    return cls._image_name(page).strip() if is_ours else None
        except (OSError, etree.XMLSyntaxError):
            pass  # reported if the file is then paired by its own name
        return None

    @abstractmethod
    def pages(self) -> list[LayoutPage]:
        """Read the pages, with their regions and lines."""

    @abstractmethod
    def annotate(self, element: Element, annotation: Annotation | None) -> None:
        """Write a segment's answer in place of any that paleotype wrote earlier. None only removes that."""

    @staticmethod
    @abstractmethod
    def _image_name(page: Element) -> str: ...

    def tag(self, name: str) -> str:
        """Qualify an element's name with the namespace of whichever version this file follows."""
        return etree.QName(self.namespace or None, name).text

    def serialised(self) -> bytes:
        """Return the file as it now is, in UTF-8."""
        return etree.tostring(self.root.getroottree(), xml_declaration=True, encoding="UTF-8") + b"\n"


def local_name(element: Element) -> str:
    """Return an element's name without its namespace."""
    return etree.QName(element).localname


def numbers(element: Element, *attributes: str) -> list[float]:
    """Read one number from each attribute. The list is empty if any of them is missing."""
    words = [element.get(name, "").strip().replace(",", ".") for name in attributes]
    return _floats(element, words) if all(words) else []


def points(element: Element | None, attribute: str) -> Points:
    """Read a list of points, written with spaces, commas, semicolons or parentheses."""
    if element is None:
        return NO_POINTS
    values = _floats(element, re.findall(r"[^\s,;()]+", element.get(attribute, "")))
    if len(values) == 1:  # the height of a baseline, before ALTO 4.2
        return NO_POINTS
    if len(values) % 2:
        raise LayoutError(f"line {element.sourceline} has a point without its second coordinate")
    return np.reshape(values, (-1, 2))


def declared_size(page: Element, width: str, height: str) -> Size | None:
    """Read a page's size. Some tools write zeros where they do not know it."""
    size = numbers(page, width, height)
    return (size[0], size[1]) if size and min(size) > 0 else None


def as_outline(corners: Points) -> Points:
    """Return the polygon, or no points if it encloses nothing. Two points are a box's opposite corners."""
    if len(corners) < 2 or not np.ptp(corners, axis=0).all():
        return NO_POINTS
    return corners if len(corners) > 2 else box_around([corners])


def box_around(shapes: Iterable[Points]) -> Points:
    """Return the corners of the upright box that holds all these points, clockwise from the top left."""
    every = np.concatenate([NO_POINTS, *shapes])
    if not len(every):
        return NO_POINTS
    (left, top), (right, bottom) = every.min(axis=0), every.max(axis=0)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def _floats(element: Element, words: list[str]) -> list[float]:
    try:
        values = [float(word) for word in words]
    except ValueError:
        values = [np.nan]
    if not np.isfinite(values).all():
        raise LayoutError(f"line {element.sourceline} has a coordinate that is not a number")
    return values
