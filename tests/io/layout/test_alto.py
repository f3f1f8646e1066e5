import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from paleotype.io.layout.alto import Alto
from paleotype.io.layout.document import Annotation
from support import REAL_DATA
from support.layouts import alto, position

BOX = [[10, 20], [110, 20], [110, 70], [10, 70]]
FRAKTUR = Annotation("ok", ("latin", "blackletter", "print-fraktur"), 0.97, "blackletter", "Latf", "printed")
BLOCK = (
    f'<TextBlock ID="b" TAGREFS="BT1" STYLEREFS="body" {position(0, 0, 90, 90)}>'
    f'<TextLine ID="l" TAGREFS="LT1" {position(0, 0, 90, 20)}><String CONTENT=""/></TextLine></TextBlock>'
)
USERS_OWN = (
    '<Styles><TextStyle ID="body" FONTSIZE="11"/><ParagraphStyle ID="left"/></Styles>'
    '<Tags><OtherTag ID="BT1" LABEL="MainZone"/><OtherTag ID="LT1" LABEL="DefaultLine"/></Tags><Layout>'
)


def region_of(text):
    layout = Alto(text.encode())
    return layout, layout.pages()[0].regions[0]


def referred(element, attribute):
    root = element.getroottree()
    return [root.find(f".//*[@ID='{name}']").attrib for name in element.get(attribute, "").split()]


@given(
    st.lists(st.tuples(st.integers(-9, 9999), st.floats(0, 9999)), min_size=1, max_size=6),
    st.sampled_from(["{},{}", "{} {}", "({},{})", "({}, {})", "({} {})"]),
    st.sampled_from([" ", ", ", ";", "\n"]),
)
def test_points_are_read_however_they_are_written(more, form, between):
    points = [(-20, -20.5), (-10, -10), *more]
    written = between.join(form.format(*point) for point in points)
    _, region = region_of(alto(f'<TextBlock><Shape><Polygon POINTS="{written}"/></Shape></TextBlock>'))
    assert region.outline.tolist() == [list(point) for point in points]


@pytest.mark.parametrize(
    "line",
    [
        f'<TextLine {position(10, 20, 110, 70)} BASELINE="60"/>',
        '<TextLine HPOS="10,0" VPOS="20,0" WIDTH="100,0" HEIGHT="50,0"/>',
        f'<TextLine {position(10, 20, 110, 70)}><Shape><Polygon POINTS=""/></Shape></TextLine>',
        f"<TextLine><String {position(10, 20, 50, 60)}/><String {position(60, 30, 110, 70)}/></TextLine>",
    ],
    ids=["baseline as a height", "decimal commas", "empty polygon", "only its words"],
)
def test_a_line_without_a_polygon_has_its_box(line):
    _, region = region_of(alto(f"<ComposedBlock><TextBlock>{line}</TextBlock></ComposedBlock>"))
    assert region.lines[0].outline.tolist() == BOX
    assert not len(region.lines[0].baseline)


def test_a_lines_first_tag_is_its_route_and_a_block_keeps_its_type():
    layout, block = region_of(alto(BLOCK, version=3).replace("<Layout>", USERS_OWN))
    line = block.lines[0].element
    layout.annotate(line, FRAKTUR)
    layout.annotate(block.element, FRAKTUR)
    assert [(tag.get("TYPE"), tag["LABEL"]) for tag in referred(line, "TAGREFS")] == [
        (None, "blackletter"),
        (None, "DefaultLine"),
        ("script", "print-fraktur"),
    ]
    assert [tag["LABEL"] for tag in referred(block.element, "TAGREFS")] == ["MainZone", "print-fraktur"]
    assert referred(line, "STYLEREFS") == [
        {"ID": "paleotype_ok_1", "FONTFAMILY": "print-fraktur", "FONTSIZE": "11"}
    ]


def test_a_later_answer_takes_the_place_of_an_earlier_one():
    layout, block = region_of(alto(BLOCK).replace("<Layout>", USERS_OWN))
    line = block.lines[0].element
    before = dict(line.attrib)
    layout.annotate(line, FRAKTUR)
    layout.annotate(line, Annotation("uncertain", ("greek",), route="greek"))
    assert [tag["LABEL"] for tag in referred(line, "TAGREFS")] == ["greek", "DefaultLine", "greek"]
    assert referred(line, "STYLEREFS") == [{"ID": "paleotype_uncertain_1", "FONTFAMILY": "greek"}]
    layout.annotate(line, None)
    assert line.attrib == before


@pytest.mark.parametrize(
    ("version", "stated", "has_tags"), [(1, "", False), (2, "2.0", False), (2, "2.1", True), (4, "", True)]
)
def test_tags_are_written_only_in_versions_that_have_them(version, stated, has_tags):
    layout, block = region_of(
        alto(BLOCK, version=version).replace("<alto", f'<alto SCHEMAVERSION="{stated}"')
    )
    layout.annotate(block.lines[0].element, FRAKTUR)
    sections = [etree.QName(section).localname for section in layout.root]
    assert sections == ["Description", "Styles", *["Tags"] * has_tags, "Layout"]


@pytest.mark.realdata
@pytest.mark.skipif(not REAL_DATA.is_dir(), reason="needs the schema")
def test_the_answers_are_valid():
    layout, block = region_of(alto(BLOCK).replace("<Layout>", USERS_OWN))
    for segment in (block, *block.lines):
        layout.annotate(segment.element, FRAKTUR)
    etree.XMLSchema(file=str(REAL_DATA / "schemas/alto-4-2.xsd")).assertValid(layout.root)
