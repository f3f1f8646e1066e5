import csv
import hashlib
import os
import re

import numpy as np
import pytest
from lxml import etree

from paleotype.errors import PaleotypeError
from paleotype.inference.layout.batch import annotate_layouts
from paleotype.inference.predictor import Model
from paleotype.io.scan import Scan
from paleotype.parallel import Executor
from support import REAL_DATA, scans
from support.archives import classify, shared_model
from support.layouts import coords, page_xml

PIXELS = np.hstack([scans.page(0, 400, 600), scans.page(1, 400, 600), np.full((600, 200), 255, np.uint8)])

# In tenths of a millimetre: two to a pixel.
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v3#">
<Description><MeasurementUnit>mm10</MeasurementUnit></Description><!-- a remark -->
<Styles><TextStyle ID="body" FONTSIZE="11"/><ParagraphStyle ID="left"/></Styles>
<Layout><Page ID="p" PHYSICAL_IMG_NR="1" WIDTH="2000" HEIGHT="1200"><PrintSpace>
<TextBlock ID="a" STYLEREFS="body left" HPOS="0" VPOS="0" WIDTH="800" HEIGHT="1200"/>
<TextBlock ID="b"><Shape><Polygon POINTS="800 0 1600 0 1600 1200 800 1200"/></Shape></TextBlock>
<TextBlock ID="margin" HPOS="1620" VPOS="0" WIDTH="900" HEIGHT="1200"/>
</PrintSpace></Page></Layout></alto>"""
PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageFilename="scan.png" imageWidth="1000" imageHeight="600">
<TextRegion id="a"><Coords points="0,0 400,0 400,600 0,600"/><TextStyle bold="true"/></TextRegion>
<TextRegion id="b"><Coords points="400,0 800,0 800,600 400,600"/><TextEquiv/></TextRegion>
<TextRegion id="margin"><Coords points="810,0 999,0 999,600"/></TextRegion>
</Page></PcGts>"""


@pytest.fixture
def model(tmp_path_factory):
    return shared_model(tmp_path_factory)


@pytest.fixture
def folder(tmp_path):
    scans.KINDS["png"](tmp_path / "scan.png", PIXELS)
    return tmp_path


def annotated(model, folder, kind="alto", level="region", scan="scan.png", copy="copy.xml"):
    paths = [folder / scan], kind, folder / "scan.xml", folder / copy
    (result,) = annotate_layouts(*paths, Model(model), Executor(1), level)
    return result


def without_answers(path):
    root = etree.fromstring(path.read_bytes())
    for element in list(root.iter(etree.Element)):
        element.attrib.pop("fontFamily", None)
        for name in ("STYLEREFS", "TAGREFS", "custom"):
            if others := re.sub(r"paleotype(_\w+| \{.*?\})", "", element.attrib.pop(name, "")).strip():
                element.set(name, others)
        if element.get("ID", "").startswith("paleotype_") or (
            "TextStyle" in element.tag and not element.attrib
        ):
            element.getparent().remove(element)
    for section in list(root.iterchildren("{*}Styles", "{*}Tags")):
        if not len(section):
            root.remove(section)
    return etree.canonicalize(etree.tostring(root).decode(), with_comments=True)


@pytest.mark.parametrize(("kind", "text"), [("alto", ALTO), ("page-xml", PAGE)], ids=["alto", "page"])
def test_each_region_gets_the_answer_for_its_own_pixels_and_nothing_else_changes(model, folder, kind, text):
    (folder / "scan.xml").write_text(text)
    done = classify(model, "scan.png", f"--{kind}", "scan.xml", "-o", "copy.xml", cwd=folder)
    rows = {row["region"]: row for row in csv.DictReader(done.stdout.splitlines())}
    copy = etree.parse(folder / "copy.xml")
    for name, left in {"a": 0, "b": 400}.items():
        answer = Model(model).classify_scan(Scan(PIXELS[:, left : left + 400].copy()))
        assert float(rows[name]["confidence"]) == round(answer.confidence, 4)
        if kind == "alto":
            style_name = copy.find(f".//*[@ID='{name}']").get("STYLEREFS").split()[0]
            style = copy.find(f"{{*}}Styles/*[@ID='{style_name}']")
            assert (style.get("FONTFAMILY"), style.get("FONTSIZE")) == (answer.label, "0" if left else "11")
            assert style.getparent()[-1].get("ID") == "left"
        else:
            family = copy.find(f".//*[@id='{name}']")[-1].get("fontFamily")
            assert family.startswith(f"{answer.label}:{answer.confidence:.2f}, ")
    assert rows["margin"]["status"] == "blank"
    assert without_answers(folder / "copy.xml") == without_answers(folder / "scan.xml")
    assert (folder / "scan.xml").read_text() == text


def test_a_copy_is_redone_when_its_scan_changes_and_never_once_someone_has_edited_it(model, folder):
    (folder / "scan.xml").write_text(ALTO)
    assert annotated(model, folder).segments
    assert annotated(model, folder).was_current
    os.utime(folder / "scan.png", (0, 0))
    assert annotated(model, folder).segments
    edited = (folder / "copy.xml").read_text().replace("a remark", "a correction")
    (folder / "copy.xml").write_text(edited)
    assert "left alone" in annotated(model, folder).failure
    assert (folder / "copy.xml").read_text() == edited
    with pytest.raises(PaleotypeError, match="never overwritten"):
        list(annotate_layouts([folder], "alto", folder, folder, Model(model), Executor(1)))


def test_the_copy_of_another_document_with_the_same_name_is_left_alone(model, tmp_path):
    for book, pixels in {"a": PIXELS, "b": PIXELS[::-1]}.items():
        (tmp_path / book).mkdir()
        scans.KINDS["png"](tmp_path / book / "scan.png", pixels)
        (tmp_path / book / "scan.xml").write_text(PAGE)
    assert annotated(model, tmp_path / "a", "page-xml", copy="../out").segments
    first = (tmp_path / "out/scan.xml").read_bytes()
    assert "another document" in annotated(model, tmp_path / "b", "page-xml", copy="../out").failure
    assert (tmp_path / "out/scan.xml").read_bytes() == first
    (tmp_path / "a").rename(tmp_path / "moved")
    assert annotated(model, tmp_path / "moved", "page-xml", copy="../out").was_current


@pytest.mark.parametrize(
    ("content", "edit", "failure"),
    [
        (PAGE, "", None),
        (PAGE.replace("810,0", "820,0"), "", "another document"),
        (PAGE, " ", "left alone"),
    ],
    ids=["its own", "another's", "edited"],
)
def test_a_copy_from_the_first_release_is_known_by_its_comment(model, folder, content, edit, failure):
    (folder / "scan.xml").write_text(PAGE)
    digest = hashlib.sha256(content.encode()).hexdigest()[:16]
    comment = f"<!-- paleotype model={Model(model).identity} inputs=0123456789abcdef content={digest} -->\n"
    (folder / "copy.xml").write_bytes((content + edit + comment).encode())
    result = annotated(model, folder, "page-xml")
    assert failure in result.failure if failure else result.segments
    assert ("fontFamily" in (folder / "copy.xml").read_text()) == (not failure)


def test_a_foreign_file_and_another_models_copy_are_left_alone(model, folder, tmp_path_factory):
    (folder / "scan.xml").write_text(ALTO)
    (folder / "notes.xml").write_text("<notes/>")
    assert "not written by paleotype" in annotated(model, folder, copy="notes.xml").failure
    assert (folder / "notes.xml").read_text() == "<notes/>"
    assert annotated(model, folder).segments
    assert "answers of the model" in annotated(shared_model(tmp_path_factory, seed=1), folder).failure


def test_a_region_without_an_outline_is_where_its_lines_are(model, folder):
    (folder / "scan.xml").write_text(PAGE)
    expected = annotated(model, folder, "page-xml").segments[1].prediction
    body = (
        f'<TextRegion id="b"><TextLine>{coords(400, 0, 800, 350)}</TextLine>'
        f"<TextLine>{coords(400, 300, 800, 600)}</TextLine></TextRegion>"
        '<TextRegion id="nowhere"><Coords points=""/></TextRegion>'
    )
    (folder / "scan.xml").write_text(page_xml(body))
    found, nowhere = annotated(model, folder, "page-xml").segments
    assert (found.prediction, found.box) == (expected, (400, 0, 800, 600))
    assert nowhere.prediction.status == "unreadable"


def test_a_scan_with_an_exif_turn_is_read_in_the_frame_that_fits_or_is_refused(model, folder):
    (folder / "scan.xml").write_text(PAGE)
    expected = annotated(model, folder, "page-xml").segments[0].prediction.probabilities
    for orientation in (6, 3):
        scans.turned(PIXELS, orientation).save(
            folder / f"scan.{orientation}.png", exif=scans.exif(orientation)
        )
    assert "EXIF" in annotated(model, folder, "page-xml", scan="scan.3.png", copy="3.xml").failure
    as_stored = page_xml(f"<TextRegion>{coords(0, 600, 600, 1000)}</TextRegion>", size=(600, 1000))
    (folder / "scan.xml").write_text(as_stored)
    (found,) = annotated(model, folder, "page-xml", scan="scan.6.png", copy="6.xml").segments
    assert found.prediction.probabilities == expected


def test_scans_numbered_in_their_extension_each_have_their_own_layout(model, tmp_path):
    for name in ("folio.001", "folio.002", "leaf.jpg", "leaf.old.png", "leaf.tif"):
        scans.KINDS["png"](tmp_path / name, PIXELS)
    layouts = ["folio.001.xml", "folio.002.xml", "leaf.xml", "leaf.old.xml"]
    for name in layouts:
        (tmp_path / name).write_text(ALTO)
    done = annotate_layouts([tmp_path], "alto", tmp_path, tmp_path / "copies", Model(model), Executor(1))
    assert [file.failure for file in done] == [None] * 4
    assert {path.name for path in (tmp_path / "copies").iterdir()} == set(layouts)


def test_a_bad_layout_file_costs_only_its_own_copy(model, tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    entity = f'<!DOCTYPE alto [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    bad = {
        "entities": entity + ALTO.replace("mm10", "&e;"),
        "well-formed": ALTO[:200],
        "not ALTO": PAGE,
        "another shape": ALTO.replace('WIDTH="2000"', 'WIDTH="900"'),
        "not a number": ALTO.replace('HPOS="1620"', 'HPOS="nan"'),
        "no ALTO file": None,
    }
    for number, text in enumerate([*bad.values(), ALTO]):
        scans.KINDS["png"](tmp_path / f"{number}.png", PIXELS)
        if text:
            (tmp_path / f"{number}.xml").write_text(text)
    done = classify(model, ".", "--alto", ".", "-o", "copies", cwd=tmp_path, status=3)
    errors = re.findall(r"error: .*", done.stderr)
    assert all(cause in line for cause, line in zip(bad, sorted(errors), strict=True))
    assert "private words" not in done.stdout + done.stderr
    assert [path.name for path in (tmp_path / "copies").iterdir()] == ["6.xml"]


@pytest.mark.realdata
@pytest.mark.skipif(not REAL_DATA.is_dir(), reason="needs the real scans")
@pytest.mark.parametrize(
    ("kind", "source", "schema"),
    [("alto", "full-size", "alto-4-2.xsd"), ("page-xml", "page-xml", "page-2019.xsd")],
)
def test_copies_of_real_files_are_valid_and_otherwise_unchanged(model, tmp_path, kind, source, schema):
    classify(model, REAL_DATA / source, f"--{kind}", REAL_DATA / source, "-o", tmp_path)
    validator = etree.XMLSchema(file=str(REAL_DATA / "schemas" / schema))
    for original in (REAL_DATA / source).rglob("*.xml"):
        copy = tmp_path / original.relative_to(REAL_DATA / source)
        validator.assertValid(etree.parse(copy))
        assert re.search("fontfamily=.(italic|roman|sans)", copy.read_text(), re.IGNORECASE)
        assert without_answers(copy) == without_answers(original)
