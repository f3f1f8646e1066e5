"""What ALTO and PAGE XML have in common."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from lxml import etree
from numpy.typing import NDArray

from paleotype.errors import PaleotypeError
from paleotype.inference.prediction import Prediction

Element: TypeAlias = etree._Element


class LayoutError(PaleotypeError):
    """A layout file that cannot be used. The message gives the cause, not the path."""


@dataclass(frozen=True)
class Region:
    element: Element
    name: str
    outline: NDArray[np.float64]  # x and y of each corner, in the page's units; may be empty


@dataclass(frozen=True)
class Sheet:
    size: tuple[float, float] | None  # in the units of its regions; None if those are the scan's pixels
    regions: list[Region]


class Layout(ABC):
    NAME: str
    ROOT: str

    def __init__(self, path: Path) -> None:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, strip_cdata=False)
        try:
            self.root = etree.fromstring(path.read_bytes(), parser)
        except OSError as error:
            raise LayoutError(f"it cannot be read: {error.strerror}") from error
        except etree.XMLSyntaxError as error:
            raise LayoutError(f"it is not well-formed XML: {error.msg}") from error
        declarations = self.root.getroottree().docinfo.internalDTD
        if declarations is not None and declarations.entities():
            raise LayoutError("it declares entities, which are not read; remove its DOCTYPE")
        if (found := etree.QName(self.root).localname) != self.ROOT:
            raise LayoutError(f"it is not {self.NAME}: its root element is {found}, not {self.ROOT}")

    @abstractmethod
    def sheets(self) -> list[Sheet]: ...

    @abstractmethod
    def record(self, region: Region, prediction: Prediction) -> None: ...

    def tag(self, name: str) -> str:
        """In the namespace of whichever version this file follows."""
        return etree.QName(etree.QName(self.root).namespace, name).text

    def serialised(self) -> bytes:
        return etree.tostring(self.root.getroottree(), xml_declaration=True, encoding="UTF-8") + b"\n"


def numbers(element: Element, *attributes: str) -> list[float]:
    """All the numbers in those attributes, whether commas or spaces part them."""
    text = " ".join(element.get(name, "") for name in attributes)
    try:
        values = [float(word) for word in re.findall(r"[^\s,]+", text)]
    except ValueError:
        values = [np.nan]
    if not np.isfinite(values).all():
        raise LayoutError(f"line {element.sourceline} has a coordinate that is not a number")
    return values


def outline_of(element: Element, coordinates: list[float]) -> NDArray[np.float64]:
    if len(coordinates) % 2:
        raise LayoutError(f"line {element.sourceline} has a point without its second coordinate")
    return np.reshape(np.array(coordinates, np.float64), (-1, 2))


def declared_size(page: Element, width: str, height: str) -> tuple[float, float] | None:
    size = numbers(page, width, height)
    return (size[0], size[1]) if len(size) == 2 and min(size) > 0 else None
