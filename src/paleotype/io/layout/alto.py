"""ALTO, versions 1 to 4. An answer is a text style, and tags for kraken and eScriptorium."""

import re
from itertools import count

import numpy as np
from lxml import etree

from paleotype.io.layout.document import (
    NO_POINTS,
    Annotation,
    Element,
    Layout,
    LayoutPage,
    Points,
    Segment,
    as_outline,
    box_around,
    declared_size,
    local_name,
    numbers,
    points,
)

OURS = "paleotype_"  # starts the ID of each style and tag that is written here
SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"
SECTIONS = ["Description", "Styles", "Tags"]  # in the schema's order


class Alto(Layout):
    """An ALTO file. Its regions are its text blocks."""

    NAME, ROOT = "ALTO", "alto"

    def pages(self) -> list[LayoutPage]:
        """Read the pages, with their text blocks and lines."""
        return [self._page(page) for page in self.root.iter(self.tag("Page"))]

    def annotate(self, element: Element, annotation: Annotation | None) -> None:
        """Refer a block or a line to the style and the tags of its answer."""
        styles, tags = (
            [name for name in element.get(attribute, "").split() if not name.startswith(OURS)]
            for attribute in ("STYLEREFS", "TAGREFS")
        )
        if annotation:
            styles.insert(0, self._style(element, annotation))
        if annotation and annotation.safe_label and self._version() >= (2, 1):
            tags.append(self._tag(TYPE="script", LABEL=annotation.safe_label))
            if local_name(element) == "TextLine":
                # kraken and eScriptorium take the first tag for the line's type; kraken, only an untyped one.
                route = annotation.route or annotation.safe_label
                tags.insert(0, self._tag(LABEL=route, DESCRIPTION=f"line type {route}"))
        for attribute, names in {"STYLEREFS": styles, "TAGREFS": tags}.items():
            if names:
                element.set(attribute, " ".join(names))
            elif element.get(attribute):
                del element.attrib[attribute]

    @staticmethod
    def _image_name(page: Element) -> str:
        return page.getroottree().findtext("{*}Description/{*}sourceImageInformation/{*}fileName") or ""

    def _page(self, page: Element) -> LayoutPage:
        size = declared_size(page, "WIDTH", "HEIGHT")
        right, bottom, print_space = (
            _box(page.find(self.tag(name))) for name in ("RightMargin", "BottomMargin", "PrintSpace")
        )
        if size is None and len(right) and len(bottom):
            size = right[:, 0].max(), bottom[:, 1].max()
        unit = self.root.findtext(f".//{self.tag('MeasurementUnit')}") or ""
        regions = [self._segment(block) for block in page.iter(self.tag("TextBlock"))]
        return LayoutPage(page, regions, size, unit.strip().lower() == "pixel", print_space)

    def _segment(self, element: Element) -> Segment:
        outline = as_outline(points(element.find(f"{self.tag('Shape')}/{self.tag('Polygon')}"), "POINTS"))
        if not len(outline):
            outline = _box(element)
        if not len(outline):
            outline = box_around(map(_box, element.findall(self.tag("String"))))
        lines = [self._segment(line) for line in element.findall(self.tag("TextLine"))]
        return Segment(element, element.get("ID", ""), outline, points(element, "BASELINE"), lines)

    def _version(self) -> tuple[int, int]:
        """The major version is in the namespace. A file that gives no minor one is taken for the latest."""
        major = re.search(r"ns-v(\d)", self.namespace)
        if not major:
            return 1, 0
        stated = f"{self.root.get('SCHEMAVERSION', '')} {self.root.get(SCHEMA_LOCATION, '')}"
        minor = re.search(rf"\b{major[1]}[-.](\d)\b", stated)
        return int(major[1]), int(minor[1]) if minor else 9

    def _style(self, element: Element, annotation: Annotation) -> str:
        attributes = {"FONTFAMILY": next(iter(annotation.guesses), annotation.safe_label or "")}
        if self._version() < (4, 2):  # which made the size optional
            attributes["FONTSIZE"] = self._font_size(element)
        # ALTO has no place for doubt about a style, so the style's name carries the status.
        return self._define("Styles", "TextStyle", f"{OURS}{annotation.status}_", attributes)

    def _font_size(self, element: Element) -> str:
        """That of the element's own style, or of the one that it inherits."""
        styles = self.root.findall(f"{self.tag('Styles')}/{self.tag('TextStyle')}")
        sizes = {style.get("ID"): style.get("FONTSIZE") for style in styles}
        names = " ".join(each.get("STYLEREFS", "") for each in (element, *element.iterancestors())).split()
        return next(filter(None, (sizes.get(name) for name in names if not name.startswith(OURS))), "0")

    def _tag(self, **attributes: str) -> str:
        return self._define("Tags", "OtherTag", f"{OURS}tag_", attributes)

    def _define(self, section_name: str, kind: str, prefix: str, attributes: dict[str, str]) -> str:
        """Return the ID of our style or tag with these attributes, which is added if it is new."""
        section = self._section(section_name)
        earlier = section.findall(self.tag(kind))
        existing = {each.get("ID", ""): dict(each.attrib) for each in earlier}
        for name, its_attributes in existing.items():
            if name.startswith(prefix) and its_attributes == {"ID": name, **attributes}:
                return name
        name = next(f"{prefix}{number}" for number in count(1) if f"{prefix}{number}" not in existing)
        place = section.index(earlier[-1]) + 1 if earlier else 0  # text styles come before paragraph styles
        section.insert(place, etree.Element(self.tag(kind), {"ID": name, **attributes}))
        return name

    def _section(self, name: str) -> Element:
        section = self.root.find(self.tag(name))
        if section is None:
            section = etree.Element(self.tag(name))
            before = list(self.root.iterchildren(*map(self.tag, SECTIONS[: SECTIONS.index(name)])))
            self.root.insert(self.root.index(before[-1]) + 1 if before else 0, section)
        return section


def _box(element: Element | None) -> Points:
    box = [] if element is None else numbers(element, "HPOS", "VPOS", "WIDTH", "HEIGHT")
    return as_outline(np.cumsum(np.reshape(box, (2, 2)), axis=0)) if box else NO_POINTS
