"""PAGE XML: each text region's TextStyle, with fontFamily as OCR-D specifies it."""

from lxml import etree

from paleotype.inference.layout.document import (
    Element,
    Layout,
    Region,
    Sheet,
    declared_size,
    numbers,
    outline_of,
)
from paleotype.inference.prediction import Prediction

LEAST_LISTED = 0.01  # probability


class PageXml(Layout):
    NAME, ROOT = "PAGE XML", "PcGts"

    def sheets(self) -> list[Sheet]:
        return [
            Sheet(
                declared_size(page, "imageWidth", "imageHeight"),
                [self._region(element) for element in page.iter(self.tag("TextRegion"))],
            )
            for page in self.root.iter(self.tag("Page"))
        ]

    def record(self, region: Region, prediction: Prediction) -> None:
        style = region.element.find(self.tag("TextStyle"))
        if style is None:
            style = etree.SubElement(region.element, self.tag("TextStyle"))  # the schema has it last
        best, *others = sorted(prediction.probabilities.items(), key=lambda entry: -entry[1])
        listed = [best, *(entry for entry in others if entry[1] >= LEAST_LISTED)]
        style.set("fontFamily", ", ".join(f"{name}:{probability:.2f}" for name, probability in listed))

    def _region(self, element: Element) -> Region:
        coords = element.find(self.tag("Coords"))
        corners = numbers(coords, "points") if coords is not None else []
        return Region(element, element.get("id", ""), outline_of(element, corners))
