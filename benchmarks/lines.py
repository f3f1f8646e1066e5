"""How well `classify --level line` tells Greek lines from Latin ones, and what Tesseract then reads.

python benchmarks/lines.py FOLDER MODEL [--tesseract]

FOLDER has pages and `lines.csv`, with each line's path, left, top, right, bottom and script. MODEL must not
have been trained on those books. `--tesseract` needs Tesseract's lat, grc and osd, and takes some minutes.
"""

import argparse
import csv
import io
import re
import runpy
import subprocess
import sys
import unicodedata
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

CODES = {"greek": ("Grek",), "latin": ("Latn", "Latf")}
ROUTES = "name,ocr_model\ngreek,grc\nlatin,lat\n*,lat+grc\n"
RIGHT_SHARE = 0.9  # of a line's letters, that must be in its alphabet
DETECT_EVERY = 4  # lines; Tesseract's detector is slow
RECIPE = Path(__file__).parents[1] / "examples" / "tesseract_lines.py"

Row = dict[str, str]


def write_page_files(folder: Path, lines: list[Row], target: Path) -> None:
    """Write a PAGE file for each page, with one region that holds all its lines in the table's order."""
    bodies: dict[str, str] = defaultdict(str)
    for number, line in enumerate(lines):
        points = "{left},{top} {right},{top} {right},{bottom} {left},{bottom}".format(**line)
        bodies[line["path"]] += f'<TextLine id="l{number}"><Coords points="{points}"/></TextLine>'
    target.mkdir()
    for name, body in bodies.items():
        with Image.open(folder / name) as image:
            page = f'imageFilename="{name}" imageWidth="{image.width}" imageHeight="{image.height}"'
        (target / name).with_suffix(".xml").write_text(
            '<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">'
            f'<Page {page}><TextRegion id="r">{body}</TextRegion></Page></PcGts>'
        )


def classified_lines(folder: Path, model: str) -> list[Row]:
    """Return the command's row for each line that is in one script, with that `script`."""
    with (folder / "lines.csv").open(encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    with TemporaryDirectory() as name:
        work = Path(name)
        write_page_files(folder, lines, work / "page")
        (work / "routes.csv").write_text(ROUTES)
        command = [sys.executable, "-m", "paleotype", "classify", folder, "-m", model, "--level", "line"]
        command += ["--page-xml", work / "page", "--routes", work / "routes.csv", "-o", work / "out"]
        output = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    rows = [
        row | {"script": lines[int(row["line"][1:])]["script"]} for row in csv.DictReader(io.StringIO(output))
    ]
    return [row for row in rows if row["script"] in CODES]


def show_safe_answers(rows: list[Row]) -> None:
    print("lines  count  safe and right  precision")
    for name in (*CODES, "all"):
        chosen = [row for row in rows if name in (row["script"], "all")]
        right = sum(row["iso15924"] in CODES[row["script"]] for row in chosen)
        answered = sum(bool(row["safe_label"]) and row["status"] != "blank" for row in chosen)
        print(f"{name:6} {len(chosen):5} {right / len(chosen):15.1%} {right / max(answered, 1):10.1%}")


def is_in_alphabet(text: str, script: str) -> bool:
    letters = [unicodedata.name(sign, "").startswith(script.upper()) for sign in text if sign.isalpha()]
    return bool(letters) and sum(letters) >= RIGHT_SHARE * len(letters)


def detected_script(line: Image.Image) -> str | None:
    """Ask Tesseract's own detector. By default it wants 50 letters, which many lines do not have."""
    picture = io.BytesIO()
    line.save(picture, "PNG")
    command = ["tesseract", "-", "-", "--psm", "0", "-c", "min_characters_to_try=5"]
    output = subprocess.run(command, input=picture.getvalue(), capture_output=True).stdout.decode()
    found = re.search(r"Script: (\w+)", output)
    return found and {"Greek": "greek", "Latin": "latin", "Fraktur": "latin"}.get(found[1], "other")


def show_tesseract(rows: list[Row]) -> None:
    recipe = runpy.run_path(str(RECIPE))
    lines = recipe["cut_lines"](rows)
    # Each model reads each line once, and every way of choosing takes its text from there.
    texts = {model: recipe["read_lines"](lines, [model] * len(lines)) for model in ("lat", "grc", "lat+grc")}
    every, sample = range(len(rows)), range(0, len(rows), DETECT_EVERY)
    detected = {number: detected_script(lines[number]) for number in sample}
    right = sum(detected[number] == rows[number]["script"] for number in sample)
    print(f"\nTesseract's detector names the script of {right} of {len(sample)} sampled lines.")
    choices = {
        "paleotype": {n: rows[n]["ocr_model"] or "lat+grc" for n in every},
        **{f"{model} for all": dict.fromkeys(every, model) for model in texts},
        "the true script": {n: "grc" if rows[n]["script"] == "greek" else "lat" for n in every},
        "paleotype, sample": {n: rows[n]["ocr_model"] or "lat+grc" for n in sample},
        "Tesseract, sample": {
            n: {"greek": "grc", "latin": "lat"}.get(detected[n], "lat+grc") for n in sample
        },
    }
    print("model chosen by    lines in the right alphabet")
    for name, models in choices.items():
        shares = []
        for script in CODES:
            read = [texts[model][n] for n, model in models.items() if rows[n]["script"] == script]
            share = sum(is_in_alphabet(text, script) for text in read) / len(read)
            shares.append(f"{script} {share:6.1%} of {len(read)}")
        print(f"{name:18}", *shares, sep=" ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model")
    parser.add_argument("--tesseract", action="store_true")
    arguments = parser.parse_args()
    scored = classified_lines(arguments.folder, arguments.model)
    show_safe_answers(scored)
    if arguments.tesseract:
        show_tesseract(scored)
