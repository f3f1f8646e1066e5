"""The stroke primitives that make up each Modi and Devanagari character, looked up in a table.

The table is model-labelled, from the shapes in Noto Sans Modi and Noto Sans Devanagari.
"""

import csv
from pathlib import Path

TABLE = Path(__file__).with_name("strokes.csv")

# How each is drawn: an SVG path in a square of 24 units.
PRIMITIVES = {
    "headline": "M2 5H22",
    "stem": "M12 2V22",
    "bar": "M7 12H17",
    "slant": "M6 5L18 19",
    "left-curve": "M16 3C4 4 4 20 16 21",
    "right-curve": "M8 3C20 4 20 20 8 21",
    "cup": "M5 5V12C5 23 19 23 19 12V5",
    "arch": "M5 19V12C5 1 19 1 19 12V19",
    "cusp": "M7 4C18 1 19 11 10 12C20 12 19 23 7 20",
    "loop": "M21 14H8A3.5 3.5 0 1 1 11.5 10.5V21",
    "ring": "M12 4A8 8 0 1 0 12.01 4",
    "crossing": "M5 4L19 20M19 4L5 20",
    "tail": "M9 9Q11 16 17 18",
    "dot": "M12 11A1 1 0 1 0 12.01 11",
}


def read_primitives() -> dict[str, list[str]]:
    """Return the names of each character's stroke primitives, by the character's text."""
    with TABLE.open(encoding="utf-8", newline="") as file:
        return {row["character"]: row["strokes"].split() for row in csv.DictReader(file)}
