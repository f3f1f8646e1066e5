"""Read each line with the Tesseract model that paleotype picked for it, and print the text.

paleotype classify SCAN --alto FILE --level line --routes TABLE -o COPY.xml | python tesseract_lines.py
"""

import csv
import io
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.spreadsheet import cell_text

MARGIN = 8  # pixels of paper around a line, without which Tesseract misreads its ends

Row = dict[str, str]


def cut_lines(rows: Iterable[Row]) -> list[Image.Image]:
    """Cut each row's box out of its page."""
    lines, opened = [], None
    for row in rows:
        if (ref := file_page(cell_text(row["path"]), int(row["page"]))) != opened:
            opened, page = ref, Image.fromarray(read_scan(ref).pixels)
        line = page.crop([int(row[side]) for side in ("left", "top", "right", "bottom")])
        lines.append(ImageOps.expand(line, MARGIN, line.getextrema()[1]))
    return lines


def read_lines(lines: list[Image.Image], models: list[str]) -> list[str]:
    """Return each line's text. Tesseract is started once for each model, as loading one is slow."""
    numbers = defaultdict(list)
    for number, model in enumerate(models):
        numbers[model].append(number)
    texts = {}
    with TemporaryDirectory() as folder:
        file = Path(folder, "lines.tif")
        for model, its_numbers in numbers.items():
            first, *rest = (lines[number] for number in its_numbers)
            first.save(file, save_all=True, append_images=rest)
            done = subprocess.run(
                ["tesseract", file, "-", "--psm", "7", "-l", model],
                capture_output=True,
                encoding="utf-8",
                env=os.environ | {"OMP_THREAD_LIMIT": "1"},
            )
            if done.returncode:
                sys.exit(done.stderr)
            texts.update(zip(its_numbers, done.stdout.split("\f"), strict=False))
    return [texts[number].strip() for number in range(len(lines))]


if __name__ == "__main__":
    table = csv.DictReader(io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8", newline=""))
    if "ocr_model" not in (table.fieldnames or ()):
        sys.exit(
            "No rows with an ocr_model came in. Give paleotype --routes, and an -o that is not there yet."
        )
    routed = [row for row in table if row["ocr_model"] and row["status"] not in ("blank", "unreadable")]
    print(*read_lines(cut_lines(routed), [row["ocr_model"] for row in routed]), sep="\n")
