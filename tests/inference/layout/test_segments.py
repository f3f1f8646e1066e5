"""Lines, through the command and the bundled model."""

import csv
import shutil
import subprocess
import sys
import unicodedata

import pytest
from lxml import etree
from ocrd_validators import XsdPageValidator
from PIL import Image

from paleotype.inference.layout.segments import annotate_layout, annotation_of
from paleotype.inference.model_file import BUNDLED
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.layout import PageXml
from paleotype.io.pages import file_page
from paleotype.taxonomy import Node, Taxonomy
from support import ROOT
from support.archives import classify
from support.layouts import ONLY, VERSES, coords, page_xml, verses_as_alto, verses_as_page_xml, verses_page

PIXELS, LINES = verses_page()
CODES = [code for code, _ in VERSES]
TAXONOMY = Taxonomy([Node("gothic", None, "Latn"), Node("textualis", "gothic"), Node("cursiva", "gothic")])
DOUBT = {"textualis": 0.5, "cursiva": 0.495, "other": 0.005}


@pytest.fixture(scope="module")
def model():
    return Model(BUNDLED["library"], threads=1).with_options(ONLY)


@pytest.fixture
def scan(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "scan.png")
    return file_page(tmp_path / "scan.png")


def test_only_a_safe_name_is_written_unless_guesses_are_asked_for():
    unsafe = Prediction("uncertain", "textualis", 0.5, DOUBT)
    assert annotation_of(unsafe, TAXONOMY) is None
    assert annotation_of(unsafe, TAXONOMY, guesses=True).guesses == {"textualis": 0.5, "cursiva": 0.495}
    safe = annotation_of(Prediction("uncertain", "textualis", 0.5, DOUBT, safe_label="gothic"), TAXONOMY)
    assert (safe.safe_label, safe.confidence, safe.iso15924, safe.guesses) == ("gothic", 0.995, "Latn", {})
    for status, name in {"blank": "blank", "unfamiliar": None}.items():
        assert annotation_of(Prediction(status, None, 0.5, DOUBT, safe_label=name), TAXONOMY, True) is None


def test_each_line_gets_its_script_and_a_region_of_two_scripts_gets_none(model, scan):
    layout = PageXml(verses_as_page_xml(LINES).encode())
    answers = list(annotate_layout(layout, scan, model, "line"))
    assert [(each.prediction.iso15924, each.box) for each in answers] == [
        (code, box) for code, (box, _) in zip(CODES, LINES, strict=True)
    ]
    (region,) = layout.pages()[0].regions
    assert [line.element.get("primaryScript")[:4] for line in region.lines] == CODES
    assert dict(region.element.attrib) == {"id": "r"}
    assert XsdPageValidator.validate(layout.serialised()).errors == []


def test_lines_with_only_baselines_are_answered_and_their_region_gets_what_they_share(model, scan):
    lines = "".join(
        f'<TextLine><Baseline points="{box[0]},{y} {box[2]},{y}"/></TextLine>' for box, y in LINES[:3]
    )
    off_the_page = f"<TextLine>{coords(1001, 0, 1020, 20)}</TextLine>"
    body = (
        f"<TextRegion>{lines}{off_the_page}</TextRegion><TextRegion>{coords(20, 250, 990, 390)}</TextRegion>"
    )
    layout = PageXml(page_xml(body, version="2013-07-15").encode())
    answers = [each.prediction.iso15924 for each in annotate_layout(layout, scan, model, "line")]
    assert answers == ["Grek", "Grek", "Grek", None, "Latn"]
    assert [region.element.get("primaryScript") for region in layout.pages()[0].regions] == ["Greek", "Latin"]


@pytest.mark.parametrize("quarters", [1, 2])
def test_lines_that_are_sideways_or_upside_down_get_their_script(model, tmp_path, quarters):
    turned = Image.fromarray(PIXELS).rotate(90 * quarters, expand=True)
    turned.save(tmp_path / "turned.png")
    boxes = [box for box, _ in LINES[3:]]
    for width in (1000, 600)[:quarters]:
        boxes = [(top, width - right, bottom, width - left) for left, top, right, bottom in boxes]
    lines = "".join(f"<TextLine>{coords(*box)}</TextLine>" for box in boxes)
    layout = PageXml(page_xml(f"<TextRegion>{lines}</TextRegion>", turned.size).encode())
    answers = annotate_layout(layout, file_page(tmp_path / "turned.png"), model, "line")
    assert [each.prediction.safe_label for each in answers] == ["print-roman"] * 3


def test_small_lines_on_a_large_scan_are_cut_from_a_finer_decoding(model, tmp_path):
    large = Image.new("L", (5000, 3000), 235)
    large.paste(Image.fromarray(PIXELS))
    large.save(tmp_path / "large.jpg", quality=95)
    layout = PageXml(verses_as_page_xml(LINES, size=large.size).encode())
    answers = annotate_layout(layout, file_page(tmp_path / "large.jpg"), model, "line")
    assert [each.prediction.iso15924 for each in answers] == CODES


@pytest.fixture(scope="module")
def routed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routed")
    Image.fromarray(PIXELS).save(folder / "scan.png")
    (folder / "scan.xml").write_text(verses_as_alto(LINES))
    (folder / "routes.csv").write_text("name,ocr_model\ngreek,grc\nlatin,lat\n")
    options = "--alto", "scan.xml", "--level", "line", "--routes", "routes.csv", "-o", "copy.xml"
    return folder, classify(
        "library", "scan.png", *options, *(f"--only={name}" for name in ONLY), cwd=folder
    ).stdout


def test_the_command_gives_each_line_a_row_with_its_ocr_model_and_a_tag(routed):
    folder, output = routed
    rows = list(csv.DictReader(output.splitlines()))
    assert [(row["line"], row["iso15924"], row["ocr_model"]) for row in rows] == [
        (f"l{number}", code, {"Grek": "grc", "Latn": "lat"}[code]) for number, code in enumerate(CODES)
    ]
    copy = etree.parse(folder / "copy.xml")
    first_tag = copy.find(".//*[@ID='l0']").get("TAGREFS").split()[0]
    assert copy.find(f".//*[@ID='{first_tag}']").get("LABEL") == "greek"


def tesseract_models():
    if not shutil.which("tesseract"):
        return set()
    return set(subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True).stdout.split())


def test_the_tesseract_recipe_reads_each_line_in_its_own_alphabet(routed):
    if not {"grc", "lat"} <= tesseract_models():
        pytest.skip("needs Tesseract with grc and lat")
    folder, output = routed
    command = [sys.executable, "-X", "utf8", ROOT / "examples/tesseract_lines.py"]
    done = subprocess.run(
        command, input=output, capture_output=True, encoding="utf-8", cwd=folder, check=True
    )
    texts = done.stdout.splitlines()
    alphabets = [{unicodedata.name(sign)[:5] for sign in text if sign.isalpha()} for text in texts]
    assert alphabets == [{"GREEK"}] * 3 + [{"LATIN"}] * 3
    assert "virumque" in texts[3]
