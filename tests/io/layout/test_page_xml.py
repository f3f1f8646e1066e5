from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from ocrd_validators import XsdPageValidator

from paleotype.io.layout.document import Annotation
from paleotype.io.layout.page_xml import PageXml
from support.layouts import coords, page_xml

BOX = [[10, 20], [110, 20], [110, 70], [10, 70]]
COORDS = coords(10, 20, 110, 70)
FRAKTUR = Annotation("ok", ("latin", "blackletter", "print-fraktur"), 0.97, "blackletter", "Latf", "printed")
REGION = (
    f'<TextRegion id="r" custom="readingOrder {{index:0;}}">{COORDS}<Labels/>'
    f'<TextLine id="l">{COORDS}<TextEquiv><Unicode/></TextEquiv><Labels/></TextLine></TextRegion>'
)


def opened(body=REGION, **options):
    layout = PageXml(page_xml(body, **options).encode())
    return layout, layout.pages()[0]


def font_family(element):
    return element.find("{*}TextStyle").get("fontFamily")


@pytest.mark.parametrize(
    "body",
    [
        '<TextRegion id="r"><Coords>{}</Coords></TextRegion>'.format(
            "".join(f'<Point x="{x}" y="{y}"/>' for x, y in BOX)
        ),
        f'<TableRegion id="t">{coords(0, 0, 500, 500)}<TableCell id="r">{COORDS}</TableCell></TableRegion>',
        f'<TableRegion id="t">{coords(0, 0, 500, 500)}<TextRegion id="r">{COORDS}</TextRegion></TableRegion>',
        f'<TableRegion id="r">{COORDS}<TextLine id="l">{COORDS}</TextLine></TableRegion>',
        '<TextRegion id="r"><Coords points="10,20 110,70"/></TextRegion>',
    ],
    ids=["points of 2010", "table cell", "region in a table", "lines in a table", "two corners"],
)
def test_whatever_holds_text_is_a_region(body):
    _, page = opened(body)
    assert [(region.name, region.outline.tolist()) for region in page.regions] == [("r", BOX)]


def test_a_safe_answer_is_valid_on_a_line_a_region_and_a_page_and_can_be_taken_back():
    layout, page = opened()
    before = layout.serialised()
    elements = [page.element, *(segment.element for segment in page.segments())]
    for element in elements:
        layout.annotate(element, FRAKTUR)
    assert XsdPageValidator.validate(layout.serialised()).errors == []
    assert [element.get("production") for element in elements] == [None, "printed", "printed"]
    for element in elements:
        assert element.get("primaryScript") == "Latf - Latin (Fraktur variant)"
        assert font_family(element) == "print-fraktur:0.97, fraktur:0.97"
    assert (
        elements[1]
        .get("custom")
        .startswith("readingOrder {index:0;} paleotype {status:ok; safe_label:print-")
    )
    for element in elements:
        layout.annotate(element, None)
    assert layout.serialised() == before


def test_a_doubtful_region_keeps_its_status_and_what_the_user_had_set():
    layout, page = opened(REGION.replace('id="r"', 'id="r" primaryScript="Grek - Greek"'))
    region = page.regions[0].element
    layout.annotate(region, Annotation("uncertain", guesses={"Times New Roman": 0.6, "a,b": 0.3, "c-d": 0.1}))
    assert font_family(region) == '"Times New Roman":0.60, "a,b":0.30, c-d:0.10'
    assert region.get("custom") == "readingOrder {index:0;} paleotype {status:uncertain;}"
    layout.annotate(region, None)
    assert region.get("primaryScript") == "Grek - Greek"


@pytest.mark.parametrize(
    ("version", "on_region", "on_line", "styles"),
    [
        ("2010-03-19", {"primaryScript": "Latin"}, {}, 0),
        ("2013-07-15", {"primaryScript": "Latin", "production": "printed"}, {"production": "printed"}, 2),
    ],
)
def test_an_old_version_gets_only_what_its_schema_allows(version, on_region, on_line, styles):
    layout, page = opened(version=version)
    for segment, expected in zip(page.segments(), (on_region, on_line), strict=True):
        layout.annotate(segment.element, FRAKTUR)
        assert {name: value for name, value in segment.element.items() if name.startswith("pr")} == expected
    assert len(layout.root.findall(".//{*}TextStyle")) == styles
    assert layout.serialised().count(b"safe_label:print-fraktur;") == 2


@pytest.mark.parametrize(
    ("lineage", "production", "written"),
    [
        (("latin", "gothic", "textualis"), "handwritten", "medieval-manuscript"),
        (("latin", "kurrent"), "handwritten", "handwritten-cursive"),
        (("block",), "handwritten-printscript", "handwritten-printscript"),
        (("stone",), "carved", None),
    ],
)
def test_only_values_that_page_defines_are_written(lineage, production, written):
    layout, page = opened()
    line = page.regions[0].lines[0].element
    layout.annotate(line, Annotation("ok", lineage, iso15924="Qaaa", production=production))
    assert (line.get("production"), line.get("primaryScript")) == (written, None)


@given(st.text("ab -{};:,\"'<&\\é", min_size=1), st.sampled_from(["2010-03-19", "2019-07-15"]))
def test_no_name_can_break_the_file_or_outlast_its_answer(name, version):
    layout, page = opened(version=version)
    before = etree.tostring(layout.root)
    layout.annotate(page.regions[0].element, replace(FRAKTUR, lineage=(name,)))
    again = PageXml(layout.serialised())
    again.annotate(again.pages()[0].regions[0].element, None)
    assert etree.tostring(again.root) == before
