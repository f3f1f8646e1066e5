import io
import os
import struct

import cv2
import imagecodecs
import numpy as np
import pypdfium2 as pdfium
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from paleotype.errors import UnreadableImageError
from paleotype.io import pixels as greying
from paleotype.io import scan as limits
from paleotype.io.decoding import count_pages, image_facts, read_scan, scan_from_array
from paleotype.io.formats.streamed import stream
from paleotype.io.pages import BytesPage, file_page
from support import scans

PAGE = scans.page()
FILLINGS = {"end marker": b"\xff\xd9", "zeros": bytes(200_000)}
LOSSLESS = ["png", "png 48-bit", "tiff lzw", "tiff tiled", "tiff 16-bit", "webp", "bmp"]


def difference(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).mean()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scans")


def saved(folder, kind, pixels=PAGE):
    path = folder / "scan"  # no extension to go by
    path.unlink(missing_ok=True)
    scans.KINDS[kind](path, pixels)
    return path


@pytest.mark.parametrize("kind", scans.KINDS)
def test_every_kind_of_file_reads_as_the_clean_copy(folder, kind):
    path = saved(folder, kind)
    facts = image_facts(file_page(path))
    assert (count_pages(file_page(path)), facts.height, facts.width) == (1, *PAGE.shape)
    assert difference(read_scan(file_page(path)).pixels, PAGE) < 1

    reduced, clean = read_scan(file_page(path), long_side=140), scan_from_array(PAGE, long_side=140)
    assert reduced.reduction == clean.reduction == 4
    # Wavelets centre a reduced pixel differently, and a turned file is padded on another side.
    shifted = kind == "jpeg 2000" or "rotated" in kind
    assert difference(reduced.pixels, clean.pixels) < (20 if shifted else 1)


@pytest.mark.parametrize("kind", scans.KINDS)
def test_bytes_read_as_their_file_does(folder, kind):
    path = saved(folder, kind)
    held = BytesPage(name="upload", content=path.read_bytes())
    assert (count_pages(held), image_facts(held)) == (1, image_facts(file_page(path)))
    assert np.array_equal(read_scan(held, 140).pixels, read_scan(file_page(path), 140).pixels)


@pytest.mark.parametrize("kind", scans.KINDS)
@settings(max_examples=15)
@given(share=st.floats(0, 1, exclude_max=True))
def test_a_cut_file_is_refused_unless_every_pixel_is_there(folder, kind, share):
    original = folder / kind
    if not original.exists():
        scans.KINDS[kind](original, PAGE[:130, :140])
    content = original.read_bytes()
    cut = folder / "cut"
    cut.write_bytes(content[: int(share * len(content))])
    try:
        pixels = read_scan(file_page(cut), long_side=60).pixels
    except UnreadableImageError as error:
        assert "\n" not in str(error)
    else:
        assert np.array_equal(pixels, read_scan(file_page(original), long_side=60).pixels)


@given(
    kind=st.sampled_from(sorted(scans.KINDS)),
    damage=st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=6),
)
def test_a_damaged_file_gives_a_page_or_a_cause(folder, kind, damage):
    path = saved(folder, kind, PAGE[:130, :140])
    content = bytearray(path.read_bytes())
    for place, value in damage:
        content[int(place * len(content))] = value
    path.write_bytes(content)
    try:
        pixels = read_scan(file_page(path), long_side=60).pixels
    except UnreadableImageError as error:
        assert str(error)
    else:
        assert (pixels.dtype, pixels.ndim) == (np.uint8, 2)


@given(
    kind=st.sampled_from(LOSSLESS),
    shape=st.tuples(st.integers(1, 90), st.integers(1, 90)),
    long_side=st.integers(4, 100),
)
def test_any_size_reduces_alike_in_any_format_and_in_bands(folder, kind, shape, long_side):
    pixels = np.random.default_rng(shape).integers(0, 256, shape, np.uint8)
    pixels[:32, :32] |= 128  # bright enough to show its depth
    whole = scan_from_array(pixels, long_side)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(greying, "BAND_PIXELS", 300)
        scan = read_scan(file_page(saved(folder, kind, pixels)), long_side=long_side)
    assert scan.reduction == whole.reduction
    assert difference(scan.pixels, whole.pixels) <= 1
    assert max(scan.pixels.shape) >= min(long_side, max(shape))


@pytest.mark.parametrize("kind", ["jpeg", "jpeg padded", "jpeg cmyk", "jpeg 2000", "pdf"])
@given(shape=st.tuples(st.integers(64, 150), st.integers(64, 150)), long_side=st.integers(4, 64))
def test_decoders_that_reduce_give_the_same_size(folder, kind, shape, long_side):
    pixels = PAGE[: shape[0], : shape[1]]
    scan = read_scan(file_page(saved(folder, kind, pixels)), long_side=long_side)
    assert scan.pixels.shape == scan_from_array(pixels, long_side).pixels.shape


@pytest.mark.parametrize("kind", [kind for kind in scans.KINDS if kind.startswith("png")])
def test_a_small_png_reads_alike_by_either_library_and_its_checksums_count(folder, kind):
    path = saved(folder, kind, PAGE[:130, :140])
    with path.open("rb") as file:
        streamed = greying.upright(
            stream(file, "pngload_source", 1), image_facts(file_page(path)).orientation
        )
    assert np.array_equal(read_scan(file_page(path)).pixels, streamed)
    content = bytearray(path.read_bytes())
    content[content.rindex(b"IEND") - 5] ^= 1
    path.write_bytes(content)
    with pytest.raises(UnreadableImageError, match="damaged"):
        read_scan(file_page(path))


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG", "WEBP"])
def test_every_orientation_tag_is_obeyed(tmp_path, kind, orientation):
    scans.turned(PAGE, orientation).save(tmp_path / "scan", kind, quality=95, exif=scans.exif(orientation))
    assert difference(read_scan(file_page(tmp_path / "scan")).pixels, PAGE) < 2


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_each_page_of_a_book_is_read(tmp_path, kind):
    pages = [scans.page(0), scans.page(1, 300, 400), scans.page(2)]
    path = scans.save_book(tmp_path / "book", pages, kind)
    assert count_pages(file_page(path)) == 3
    assert all(difference(read_scan(file_page(path, n)).pixels, page) < 3 for n, page in enumerate(pages, 1))
    with pytest.raises(UnreadableImageError, match="no page 4"):
        read_scan(file_page(path, 4))

    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableImageError, match="truncated"):
        count_pages(file_page(path))


@pytest.mark.parametrize("kind", ["jpeg", "jpeg progressive", "jpeg padded", "jpeg padded progressive"])
@pytest.mark.parametrize("filling", FILLINGS)
def test_half_a_jpeg_is_refused_though_something_closed_it(tmp_path, kind, filling):
    path = saved(tmp_path, kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2] + FILLINGS[filling])
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_scan(file_page(path))


def test_a_progressive_jpeg_that_lacks_whole_scans_is_refused(tmp_path):
    path = saved(tmp_path, "jpeg progressive")
    path.write_bytes(path.read_bytes().rpartition(b"\xff\xc4")[0])
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_scan(file_page(path))


def test_a_tiff_without_its_last_strip_is_refused(tmp_path):
    path = saved(tmp_path, "tiff zstd")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_scan(file_page(path))


def test_lab_gives_the_greys_of_its_rgb_copy(tmp_path):
    greys = np.tile(np.arange(256, dtype=np.uint8), (9, 1))
    lightness = cv2.cvtColor(scans.rgb(greys), cv2.COLOR_RGB2Lab)[..., 0]
    for kind in ("tiff lab", "tiff lab 16-bit"):
        assert difference(read_scan(file_page(saved(tmp_path, kind, lightness))).pixels, greys) < 1
    floats = cv2.cvtColor(scans.rgb(greys).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    tifffile.imwrite(tmp_path / "floats.tif", floats, photometric="cielab")
    assert difference(read_scan(file_page(tmp_path / "floats.tif")).pixels, greys) < 1


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("kind", ["TIFF", "JPEG", "PNG", "BMP", "WEBP"])
def test_pixels_that_are_not_square_are_stretched(tmp_path, kind, orientation):
    stored, resolution = Image.fromarray(PAGE[::3]), (300, 100)
    tags = scans.exif(1 if kind == "BMP" else orientation)
    if tags[274] == 6:
        stored, resolution = scans.turned(PAGE[::3], 6), resolution[::-1]
    if kind == "WEBP":
        tags[282], tags[283] = resolution
    stored.save(tmp_path / "fax", kind, dpi=resolution, exif=tags)
    page = file_page(tmp_path / "fax")
    assert difference(read_scan(page).pixels, cv2.resize(PAGE[::3], PAGE.shape[::-1])) < 5
    facts = image_facts(page)
    assert (facts.height, facts.width, facts.orientation) == (*PAGE[::3].shape, tags[274])


@pytest.mark.parametrize("resolution", [(300, 299), (204, 196), (300, 1), (72, 0)])
def test_rounded_or_absurd_resolutions_stretch_nothing(tmp_path, resolution):
    Image.fromarray(PAGE).save(tmp_path / "scan", "TIFF", dpi=resolution)
    assert np.array_equal(read_scan(file_page(tmp_path / "scan")).pixels, PAGE)


@given(
    shape=st.sampled_from([(8, 8), (64, 96), (48, 64), (90, 160), (256, 8), (520, 33), (9, 8200)]),
    boxed=st.booleans(),
)
def test_the_size_of_a_jpeg_xl_is_read_from_its_header(folder, shape, boxed):
    scans.jpeg_xl(np.asarray, usecontainer=boxed)(folder / "scan.jxl", np.zeros(shape, np.uint8))
    facts = image_facts(file_page(folder / "scan.jxl"))
    assert (facts.height, facts.width) == shape


def test_a_heic_from_a_phone_held_upright_is_upright(tmp_path):
    upright = PAGE[:600, :400]
    scans.heic(path := tmp_path / "phone", np.asarray(scans.turned(upright, 6)), 6)
    # libheif 1.19 records the size after the turn, against the standard.
    path.write_bytes(path.read_bytes().replace(struct.pack(">II", 400, 600), struct.pack(">II", 600, 400), 1))
    assert image_facts(file_page(path)).width == 400
    assert difference(read_scan(file_page(path)).pixels, upright) < 1


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_jpeg_xl_made_from_a_turned_photograph_is_upright(orientation):
    scans.turned(PAGE, orientation).save(
        jpeg := io.BytesIO(), "JPEG", quality=95, exif=scans.exif(orientation)
    )
    page = BytesPage(name="scan", content=bytes(imagecodecs.jpegxl_encode_jpeg(jpeg.getvalue())))
    assert difference(read_scan(page).pixels, PAGE) < 2


@pytest.mark.parametrize(
    "name, start, named",
    [
        ("book.jpg", b"AT&TFORM\0\0\0\0DJVM", "DjVu"),
        ("book.djvu", b"damaged", "DjVu"),
        ("scan", b"8BPS\0\1", "Photoshop"),
        ("scan", b"II*\0\x10\0\0\0CR\2\0", "camera raw"),
        ("scan", b"\0\0\0\x18ftypcrx ", "camera raw"),
        ("book.pdf", bytes(257) + b"ustar" + bytes(250) + b"%PDF-1.4", "tar"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(name, start, named):
    with pytest.raises(UnreadableImageError, match=f"^{named} files are not read"):
        count_pages(BytesPage(name=name, content=start + bytes(99)))


def test_the_preview_in_a_raw_file_is_not_taken_for_the_scan(tmp_path):
    scans.behind_a_preview(tmp_path / "sensor.tif", scans.deep(PAGE, 12), photometric="cfa")
    tifffile.imwrite(
        tmp_path / "negative.tif", PAGE, subfiletype=1, extratags=[(50706, "B", 4, (1, 4, 0, 0))]
    )
    tifffile.imwrite(tmp_path / "preview.IIQ", PAGE)
    for path in tmp_path.iterdir():
        with pytest.raises(UnreadableImageError, match="camera raw"):
            read_scan(file_page(path))


def test_pillows_limit_on_size_is_neither_obeyed_nor_changed(tmp_path, monkeypatch):
    path = saved(tmp_path, "jpeg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert read_scan(file_page(path)).pixels.shape == PAGE.shape
    assert Image.MAX_IMAGE_PIXELS == 1000


def test_a_pdf_without_a_scan_is_drawn_at_a_readable_size(tmp_path):
    with pdfium.PdfDocument.new() as document:
        document.new_page(9600, 14400)
        document.save(tmp_path / "plan.pdf")
    assert read_scan(file_page(tmp_path / "plan.pdf"), long_side=1400).pixels.shape == (1500, 1000)


def test_a_strip_is_not_reduced(tmp_path):
    strip = np.tile(PAGE[:40], 15)
    assert np.array_equal(read_scan(file_page(saved(tmp_path, "png", strip)), long_side=1400).pixels, strip)


def test_each_cause_is_named(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "page.jpg").write_text("<html>Not found</html>")
    scans.locked_pdf(tmp_path / "locked.pdf")
    os.mkfifo(tmp_path / "pipe.jpg")
    causes = {"empty.jpg": "empty", "page.jpg": "not an image", "locked.pdf": "password"}
    for name, cause in (causes | {"pipe.jpg": "ordinary file", "gone.jpg": "No such file"}).items():
        with pytest.raises(UnreadableImageError, match=cause):
            read_scan(file_page(tmp_path / name))


@pytest.mark.parametrize("side", [40_000, 2_000_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    png, tiff = scans.png_claiming(tmp_path / "png", side, side), saved(tmp_path, "tiff lzw")
    with tifffile.TiffFile(tiff, mode="r+") as file:
        for name in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[name].overwrite(side, dtype=4)
    for path in (png, tiff):
        with pytest.raises(UnreadableImageError, match="over the limit"):
            read_scan(file_page(path))


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_too_many_pages_are_refused(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    with pytest.raises(UnreadableImageError, match="limit of 2 pages"):
        count_pages(file_page(scans.save_book(tmp_path / "book", [PAGE] * 3, kind)))


@pytest.mark.parametrize(
    "array",
    [
        PAGE / 255,
        PAGE.astype(np.int64),
        PAGE > 0,
        PAGE[..., None],
        scans.rgb(PAGE)[..., ::-1],
        np.dstack([scans.rgb(PAGE), np.full_like(PAGE, 255)]) / 255,
        Image.fromarray(PAGE).convert("CMYK"),
    ],
)
def test_arrays_of_any_type_give_the_same_page(array):
    assert np.array_equal(scan_from_array(array).pixels, PAGE)


def test_half_clear_paint_in_an_array_of_integers_looks_as_in_bytes():
    veiled = np.dstack([PAGE, np.full_like(PAGE, 200)])
    assert difference(scan_from_array(veiled.astype(int)).pixels, scan_from_array(veiled).pixels) < 1


@pytest.mark.parametrize("array", [np.zeros(9), np.zeros((3, 50, 50)), np.zeros((0, 9)), [["a"]]])
def test_other_arrays_are_refused(array):
    with pytest.raises(UnreadableImageError):
        scan_from_array(array)
