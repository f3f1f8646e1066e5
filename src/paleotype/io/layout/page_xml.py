"""PAGE XML, from 2009 on. An answer is written wherever the file's own version has a place for it."""

import re
from functools import cache
from pathlib import Path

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

# The first version with `custom`, `production` and `TextStyle`, and the first with ISO 15924 codes and
# with `primaryScript` on lines.
STYLES_SINCE, CODES_SINCE = 2013, 2016
SCRIPTS_BEFORE_CODES = {
    "Arab": "Arabic",
    "Beng": "Bengali",
    "Cyrl": "Cyrillic",
    "Deva": "Devangari",  # as the schema spells it
    "Ethi": "Ethiopic",
    "Grek": "Greek",
    "Gujr": "Gujarati",
    "Guru": "Gurmukhi",
    "Hans": "Chinese-simplified",
    "Hant": "Chinese-traditional",
    "Hebr": "Hebrew",
    "Latf": "Latin",
    "Latn": "Latin",
    "Thai": "Thai",
}
PRODUCTIONS = {
    "printed",
    "typewritten",
    "handwritten-cursive",
    "handwritten-printscript",
    "medieval-manuscript",
}
MEDIEVAL = {"early-medieval", "gothic"}  # groups of hands in the bundled taxonomy
OCRD_TYPE_GROUPS = {
    "print-fraktur": "fraktur",
    "print-roman": "antiqua",
    "print-italic": "italic",
    "greek-print": "greek",
    "hebrew-print": "hebrew",
}
OUR_RECORD = re.compile(r"\s*\bpaleotype \{[^}]*\}")


class PageXml(Layout):
    """A PAGE XML file. Its regions are its text regions, its table cells, and whatever else holds lines."""

    NAME, ROOT = "PAGE XML", "PcGts"

    def pages(self) -> list[LayoutPage]:
        """Read the page, with its regions and lines."""
        regions = ".//*[local-name()='TextRegion' or local-name()='TableCell' or *[local-name()='TextLine']]"
        return [
            LayoutPage(
                page,
                [self._segment(region) for region in page.xpath(regions)],
                declared_size(page, "imageWidth", "imageHeight"),
                print_space=self._points(page.find(f"{self.tag('PrintSpace')}/{self.tag('Coords')}")),
            )
            for page in self.root.iter(self.tag("Page"))
        ]

    def annotate(self, element: Element, annotation: Annotation | None) -> None:
        """Give a page, a region or a line its `primaryScript`, `production`, `fontFamily` and status."""
        self._remove_answer(element)
        if annotation is None:
            return
        attributes = self._attributes(local_name(element), annotation)
        element.attrib.update(attributes)
        # The record also tells a later run which attributes are paleotype's own.
        fields = {
            "status": annotation.status,
            "safe_label": annotation.safe_label,
            "set": " ".join(attributes),
        }
        if self._year() < STYLES_SINCE:
            element.insert(0, etree.Comment(_record(fields | {"fontFamily": _font_family(annotation)})))
        else:
            element.set("custom", f"{element.get('custom', '')} {_record(fields)}".lstrip())
            self._text_style(element).set("fontFamily", _font_family(annotation))

    @staticmethod
    def _image_name(page: Element) -> str:
        return page.get("imageFilename", "")

    def _segment(self, element: Element) -> Segment:
        outline = as_outline(self._points(element.find(self.tag("Coords"))))
        if not len(outline):
            words = element.findall(f"{self.tag('Word')}/{self.tag('Coords')}")
            outline = as_outline(box_around(map(self._points, words)))
        baseline = self._points(element.find(self.tag("Baseline")))
        lines = [self._segment(line) for line in element.findall(self.tag("TextLine"))]
        return Segment(element, element.get("id", ""), outline, baseline, lines)

    def _points(self, element: Element | None) -> Points:
        """Before 2013, each point is an element of its own."""
        if element is None:
            return NO_POINTS
        listed = [value for point in element.findall(self.tag("Point")) for value in numbers(point, "x", "y")]
        return np.reshape(listed, (-1, 2)) if listed else points(element, "points")

    def _year(self) -> int:
        year = re.search(r"/(\d{4})-", self.namespace)
        return int(year[1]) if year else CODES_SINCE

    def _attributes(self, kind: str, annotation: Annotation) -> dict[str, str]:
        """Those that this version allows on this kind of element, with the values that it defines."""
        year, values = self._year(), {}
        if year >= CODES_SINCE or kind == "TextRegion":
            scripts = _scripts() if year >= CODES_SINCE else SCRIPTS_BEFORE_CODES
            values["primaryScript"] = scripts.get(annotation.iso15924 or "")
        if year >= STYLES_SINCE and kind in ("TextRegion", "TextLine"):
            values["production"] = _production(annotation)
        return {name: value for name, value in values.items() if value}

    def _text_style(self, element: Element) -> Element:
        style = element.find(self.tag("TextStyle"))
        if style is None:
            style = etree.SubElement(element, self.tag("TextStyle"))
            # The schema has it last in a region, and before these in a line or a page.
            later = [
                child
                for child in element.iterchildren(etree.Element)
                if local_name(child).endswith(("UserDefined", "Labels", "Region"))
            ]
            if later and local_name(element) in ("TextLine", "Page"):
                later[0].addprevious(style)
        return style

    def _remove_answer(self, element: Element) -> None:
        comments = [each for each in element.iterchildren(etree.Comment) if OUR_RECORD.match(each.text)]
        record = OUR_RECORD.search(comments[0].text if comments else element.get("custom", ""))
        if not record:
            return
        for name in re.findall(r"\b(primaryScript|production)\b", record[0].partition(" set:")[2]):
            element.attrib.pop(name, None)
        for comment in comments:
            element.remove(comment)
        if others := OUR_RECORD.sub("", element.attrib.pop("custom", "")):
            element.set("custom", others)
        for style in element.findall(self.tag("TextStyle")):
            style.attrib.pop("fontFamily", None)
            if not style.attrib:
                element.remove(style)


@cache
def _scripts() -> dict[str, str]:
    lines = Path(__file__).with_name("page_scripts.txt").read_text(encoding="utf-8").splitlines()
    return {line[:4]: line for line in lines if not line.startswith("#")}


def _production(annotation: Annotation) -> str | None:
    if annotation.production == "handwritten":  # for which PAGE has no plain value
        return "medieval-manuscript" if MEDIEVAL & set(annotation.lineage) else "handwritten-cursive"
    return annotation.production if annotation.production in PRODUCTIONS else None


def _font_family(annotation: Annotation) -> str:
    """Names with confidences from 0 to 1, as OCR-D specifies."""
    safe = [annotation.safe_label, OCRD_TYPE_GROUPS.get(annotation.safe_label or "")]
    families = annotation.guesses or dict.fromkeys(filter(None, safe), annotation.confidence)
    return ", ".join(f"{_quoted(name)}:{confidence:.2f}" for name, confidence in families.items())


def _quoted(name: str) -> str:
    """OCR-D's syntax has no way to write a double quote within a name."""
    return name if re.fullmatch(r"[\w-]+", name) else '"{}"'.format(name.replace('"', "'"))


def _record(fields: dict[str, str | None]) -> str:
    """In the syntax of `custom`. What would end a field, or an XML comment, is escaped."""
    escaped = {
        key: re.sub(r"[{};\\]|-(?=-)", lambda sign: f"\\u{ord(sign[0]):04x}", value)
        for key, value in fields.items()
        if value
    }
    return "paleotype {" + " ".join(f"{key}:{value};" for key, value in escaped.items()) + "}"
