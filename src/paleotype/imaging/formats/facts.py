"""What a header says of a page."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ImageFacts:
    width: int  # upright, as a viewer shows the file
    height: int
    mode: str  # by Pillow's names: "1", "L", "RGB", "I;16", ...
    format: str
