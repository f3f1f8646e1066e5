import numpy as np
import pytest
from PIL import Image

from paleotype.errors import UnreadableImageError
from paleotype.io.sources import list_pages
from support.servers import encoded, manifest, serving

V2, V3 = "http://iiif.io/api/image/2/context.json", "http://iiif.io/api/image/3/context.json"
LARGE = {"width": 4000, "height": 6000}


@pytest.fixture
def library():
    with serving() as library:
        yield library


def opened(url, long_side=1200):
    (page,) = list_pages(url, long_side=long_side)
    return page.open()


@pytest.mark.parametrize(
    ("version", "size", "long_side", "asked"),
    [
        (2, (4000, 6000), 1200, "1600,"),
        (3, (6000, 4000), 1200, "2400,"),
        (2, (1000, 1500), 1200, "full"),
        (3, (1000, 1500), 1200, "max"),
        (3, (4000, 6000), None, "max"),
    ],
)
def test_one_request_asks_for_no_more_pixels_than_the_model_reads(library, version, size, long_side, asked):
    library.add(path := f"/i/full/{asked}/0/default.jpg", b"image")
    url = library.add("/manifest", manifest([f"{library.url}/i"], version, size))
    assert opened(url, long_side).read() == b"image"
    assert library.asked("/i/") == [path]


@pytest.mark.parametrize(
    ("info", "path"),
    [
        ({"@context": V3, "profile": "level1", "maxWidth": 1000, "maxHeight": 9000}, "1000,/0/default"),
        ({"@context": V2, "profile": ["level2.json", {"maxArea": 1_500_000}]}, "1000,/0/default"),
        (
            {"@context": V3, "profile": "level0", "sizes": [LARGE, {"width": 1000, "height": 1500}]},
            "1000,1500/0/default",
        ),
        ({"@context": V2, "profile": "level0", "sizes": [{"width": 100, "height": 150}]}, "full/0/default"),
        ({"@context": "http://iiif.io/api/image/1/context.json", "profile": "#level2"}, "1600,/0/native"),
    ],
)
def test_a_server_that_refuses_the_size_is_asked_what_it_has(library, info, path):
    library.add("/i/info.json", info | LARGE)
    library.add(f"/i/full/{path}.jpg", b"image")
    url = library.add("/manifest", manifest([f"{library.url}/i"], size=(4000, 6000)))
    assert opened(url).read() == b"image"


def test_a_preview_in_the_manifest_is_not_taken_for_the_size_of_the_image(library):
    document = manifest([f"{library.url}/i"], 2, (4000, 6000))
    document["sequences"][0]["canvases"][0]["images"][0]["resource"] |= {"width": 400, "height": 600}
    library.add("/i/info.json", {"@context": V2, "profile": "level1"} | LARGE)
    library.add("/i/full/1600,/0/default.jpg", b"image")
    assert opened(library.add("/manifest", document)).read() == b"image"


def test_tiles_are_joined_where_there_is_nothing_else(library):
    page = np.random.default_rng(0).integers(0, 255, (40, 25), np.uint8)  # at half its size
    tiles = [{"width": 16, "scaleFactors": [1, 2, 4]}]
    info = {"@context": V2, "@id": "i", "profile": ["level0"], "width": 50, "height": 80, "tiles": tiles}
    for top in range(0, 40, 16):
        for left in range(0, 25, 16):
            height, width = (tile := page[top : top + 16, left : left + 16]).shape
            region = f"{2 * left},{2 * top},{2 * width},{2 * height}"
            library.add(f"/i/{region}/{width},/0/default.jpg", encoded(tile, "PNG"))
    assert np.array_equal(Image.open(opened(library.add("/i/info.json", info), long_side=30)), page)


def test_a_page_behind_a_login_says_so_whatever_else_was_tried(library):
    library.faults["/i/full/max/0/default.jpg"] = [(403, {})]
    with pytest.raises(UnreadableImageError, match="login"):
        opened(library.add("/manifest", manifest([f"{library.url}/i"])))
