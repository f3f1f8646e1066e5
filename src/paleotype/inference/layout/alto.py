"""ALTO: a TextStyle with FONTFAMILY, named in each text block's STYLEREFS."""

import re
from itertools import count

from lxml import etree

from paleotype.inference.layout.document import (
    Element,
    Layout,
    LayoutError,
    Region,
    Sheet,
    declared_size,
    numbers,
    outline_of,
)
from paleotype.inference.prediction import Prediction

OUR_STYLES = "paleotype_"
SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"


class Alto(Layout):
    NAME, ROOT = "ALTO", "alto"

    def sheets(self) -> list[Sheet]:
        unit = self.root.findtext(f".//{self.tag('MeasurementUnit')}", "pixel").strip()
        sheets = []
        for page in self.root.iter(self.tag("Page")):
            size = declared_size(page, "WIDTH", "HEIGHT")
            if size is None and unit != "pixel":
                raise LayoutError(f"it measures in {unit}, and its Page has no WIDTH and HEIGHT to scale by")
            sheets.append(Sheet(size, [self._region(block) for block in page.iter(self.tag("TextBlock"))]))
        return sheets

    def record(self, region: Region, prediction: Prediction) -> None:
        others = [
            name for name in region.element.get("STYLEREFS", "").split() if not name.startswith(OUR_STYLES)
        ]
        attributes = {"FONTFAMILY": str(prediction.label)}
        if self._requires_font_size():
            sizes = (style.get("FONTSIZE") for style in self._text_styles() if style.get("ID") in others)
            attributes["FONTSIZE"] = next(filter(None, sizes), "0")
        # ALTO has no place for doubt about a style, so the style's name carries the status.
        style = self._style(f"{OUR_STYLES}{prediction.status}_", attributes)
        region.element.set("STYLEREFS", " ".join([style, *others]))

    def _region(self, block: Element) -> Region:
        polygon = block.find(f"{self.tag('Shape')}/{self.tag('Polygon')}")
        corners = numbers(polygon, "POINTS") if polygon is not None else []
        if len(corners) < 6:
            # Some editors keep stray lines in a block that has no box of its own.
            boxes = _corners(block) or [
                value for line in block.iter(self.tag("TextLine")) for value in _corners(line)
            ]
            across, down = boxes[::2], boxes[1::2]
            corners = _rectangle(min(across), min(down), max(across), max(down)) if boxes else []
        return Region(block, block.get("ID", ""), outline_of(block, corners))

    def _requires_font_size(self) -> bool:
        """Every version before 4.2 does."""
        version = f"{self.root.get(SCHEMA_LOCATION, '')} {self.root.get('SCHEMAVERSION', '')}"
        return "ns-v4" not in self.root.tag or bool(re.search(r"4[-.][01]\b", version))

    def _text_styles(self) -> list[Element]:
        return self.root.findall(f"{self.tag('Styles')}/{self.tag('TextStyle')}")

    def _style(self, prefix: str, attributes: dict[str, str]) -> str:
        existing = {style.get("ID", ""): dict(style.attrib) for style in self._text_styles()}
        for name, its_attributes in existing.items():
            if name.startswith(prefix) and its_attributes == {"ID": name, **attributes}:
                return name
        name = next(f"{prefix}{number}" for number in count(1) if f"{prefix}{number}" not in existing)
        styles = self._styles_element()
        earlier = self._text_styles()
        place = styles.index(earlier[-1]) + 1 if earlier else 0  # before any ParagraphStyle
        styles.insert(place, etree.Element(self.tag("TextStyle"), {"ID": name, **attributes}))
        return name

    def _styles_element(self) -> Element:
        styles = self.root.find(self.tag("Styles"))
        if styles is None:
            styles = etree.Element(self.tag("Styles"))
            description = self.root.find(self.tag("Description"))
            self.root.insert(0 if description is None else self.root.index(description) + 1, styles)
        return styles


def _corners(element: Element) -> list[float]:
    box = numbers(element, "HPOS", "VPOS", "WIDTH", "HEIGHT")
    return [box[0], box[1], box[0] + box[2], box[1] + box[3]] if len(box) == 4 else []


def _rectangle(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right, top, right, bottom, left, bottom]
