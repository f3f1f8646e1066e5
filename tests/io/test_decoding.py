import os
import time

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
        assert np.array_equal(read_scan(file_page(path)).pixels, stream(file, "pngload_source", None).pixels)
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


def test_half_a_jpeg_is_refused_inside_a_whole_pdf(tmp_path):
    jpeg = saved(tmp_path, "jpeg")
    jpeg.write_bytes(jpeg.read_bytes()[: jpeg.stat().st_size // 2])
    with pdfium.PdfDocument.new() as document:
        picture, sheet = pdfium.PdfImage.new(document), document.new_page(402, 603)
        picture.load_jpeg(jpeg, inline=True)
        picture.set_matrix(pdfium.PdfMatrix().scale(402, 603))
        sheet.insert_obj(picture)
        sheet.gen_content()
        document.save(tmp_path / "book.pdf")
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_scan(file_page(tmp_path / "book.pdf"))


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
    started = time.process_time()
    for path in (png, tiff):
        with pytest.raises(UnreadableImageError, match="over the limit"):
            read_scan(file_page(path))
    assert time.process_time() - started < 1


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
