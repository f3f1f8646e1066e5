import numpy as np
import pytest
from PIL import Image

from paleotype.io.layout import Alto, PageXml
from paleotype.io.layout.document import LayoutError
from paleotype.io.layout.frame import Frame, find_frame
from support import scans
from support.layouts import alto, coords, page_xml, position

SIZE = 1000, 600
HALF_SIZE_BLOCK = f"<TextBlock {position(50, 30, 450, 280)}/>"
FULL_SIZE_BLOCK = f"<TextBlock {position(100, 60, 900, 560)}/>"
MARGINS = (
    f"<RightMargin {position(450, 0, 500, 300)}/><BottomMargin {position(0, 280, 500, 300)}/><PrintSpace"
)


def placed(layout, file_size=SIZE, shown_size=SIZE, orientation=1):
    (page,) = layout.pages()
    corners = find_frame(page, file_size, shown_size, orientation).place(page.regions[0].outline, shown_size)
    return [*corners.min(axis=0).round(), *corners.max(axis=0).round()]


@pytest.mark.parametrize(
    "text",
    [
        alto(HALF_SIZE_BLOCK, page='WIDTH="500" HEIGHT="300"', unit="inch1200"),
        alto(HALF_SIZE_BLOCK, page="", space=position(0, 0, 500, 300)),
        alto(
            HALF_SIZE_BLOCK, page='WIDTH="0" HEIGHT="0"', space=position(0, 0, 500, 300), unit="", version=1
        ),
        alto(HALF_SIZE_BLOCK, page="", unit="mm10").replace("<PrintSpace", MARGINS),
        alto(FULL_SIZE_BLOCK, page=""),
    ],
    ids=["page", "print space", "print space and no unit", "margins", "pixels that fill the scan"],
)
def test_the_frame_is_worked_out_from_what_the_file_gives(text):
    assert placed(Alto(text.encode())) == [100, 60, 900, 560]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (alto(HALF_SIZE_BLOCK, page=""), "no size"),
        (alto(HALF_SIZE_BLOCK, page="", space=position(50, 30, 450, 280)), "no size"),
        (alto(HALF_SIZE_BLOCK, page="", space=position(0, 0, 450, 300)), "no size"),
        (alto(f"<TextBlock {position(200, 120, 1800, 1120)}/>", page=""), "no size"),
        (alto(FULL_SIZE_BLOCK, page="", unit="", version=1), "no size"),
        (alto(FULL_SIZE_BLOCK, page="", unit="mm10"), "no size"),
        (alto(FULL_SIZE_BLOCK, page='WIDTH="600" HEIGHT="1000"'), "another shape"),
        (alto(FULL_SIZE_BLOCK, page='WIDTH="500" HEIGHT="300"'), "outside its page"),
    ],
)
def test_a_frame_in_doubt_is_refused(text, cause):
    with pytest.raises(LayoutError, match=cause):
        placed(Alto(text.encode()))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_coordinates_on_a_turned_scan_are_placed_whether_or_not_their_tool_turned_it(orientation):
    upright = np.zeros(SIZE[::-1], np.uint8)
    upright[60:200, 100:400] = 1
    stored = scans.turned(upright, orientation)
    for size, box in [(stored.size, stored.getbbox()), (SIZE, (100, 60, 400, 200))]:
        layout = PageXml(page_xml(f"<TextRegion>{coords(*box)}</TextRegion>", size).encode())
        assert placed(layout, orientation=orientation) == [100, 60, 400, 200]


@pytest.mark.parametrize("quarters", range(4))
def test_a_turned_frame_follows_the_turned_pixels(quarters):
    page = Image.new("L", SIZE)
    page.paste(1, (100, 60, 400, 200))
    turned = page.rotate(90 * quarters, expand=True)
    frame = Frame(np.array([[1 / 1000, 0, 0], [0, 1 / 600, 0]])).turned(quarters)
    corners = frame.place(np.array([[100, 60], [400, 200]]), turned.size).round()
    assert (*corners.min(axis=0), *corners.max(axis=0)) == turned.getbbox()


@pytest.mark.parametrize(("orientation", "size"), [(2, SIZE), (3, SIZE), (4, SIZE), (6, (1000, 990))])
def test_a_turn_that_keeps_the_shape_is_refused(orientation, size):
    layout = PageXml(page_xml(f"<TextRegion>{coords(0, 0, 99, 99)}</TextRegion>", size).encode())
    with pytest.raises(LayoutError, match="EXIF"):
        placed(layout, size, size, orientation)


@pytest.mark.parametrize("height", [300, 600])
def test_a_page_of_pixels_that_are_not_square_may_be_measured_as_stored_or_as_shown(height):
    layout = PageXml(
        page_xml(f"<TextRegion>{coords(0, 0, 500, height // 2)}</TextRegion>", (1000, height)).encode()
    )
    assert placed(layout, file_size=(1000, 300)) == [0, 0, 500, 300]
