import io
import subprocess
import sys
import zipfile
from dataclasses import dataclass, replace

import numpy as np
import psutil
import pytest

from paleotype.errors import UnreadableImageError
from paleotype.io.decoding import count_pages, image_facts, read_scan
from paleotype.io.formats import pdf_document
from paleotype.io.pages import BytesPage, file_page
from support import scans
from support.pdfs import GREY, STENCIL, Picture, fax, grey, jbig2, pdf, stencil

PAGE = scans.page(width=400, height=600)
RANDOM = np.random.default_rng(0)
PAPER = RANDOM.integers(247, 255, (150, 100), np.uint8)
INK = np.zeros_like(PAPER)
SCAN = PAGE ^ RANDOM.integers(0, 32, PAGE.shape, np.uint8)
NOISE = RANDOM.bytes(3000)
LOGO = grey(PAGE, masks={"SMask": grey(SCAN)}, box=(0, 0, 0.2, 0.2))
WHOLE = pdf([grey(SCAN)])


def held(content, page=1):
    return BytesPage(name="book.pdf", content=content, page=page)


LAYERED = {
    "mask": [grey(PAPER), grey(INK, masks={"Mask": stencil(PAGE)})],
    "fax mask": [grey(PAPER), grey(INK, "DCTDecode", masks={"Mask": fax(PAGE)})],
    "jbig2 mask": [grey(PAPER), grey(INK, masks={"Mask": jbig2(PAGE)})],
    "soft mask": [grey(PAPER, "JPXDecode"), grey(INK, masks={"SMask": grey(255 - PAGE)})],
    "mask and no paper": [grey(INK, masks={"Mask": stencil(PAGE)})],
    "mask on one colour": [grey(PAPER), grey(INK[:2, :2], masks={"SMask": grey(255 - PAGE)})],
    "masks in pieces": [
        grey(INK[:30], masks={"Mask": fax(PAGE[top : top + 120])}, box=(0, 0.8 - top / 600, 1, 0.2))
        for top in range(0, 600, 120)
    ],
    "stencil": [grey(PAPER), stencil(PAGE)],
    "stencil in pieces": [
        grey(PAPER),
        *(stencil(PAGE[top : top + 60], box=(0, 0.9 - top / 600, 1, 0.1)) for top in range(0, 600, 60)),
    ],
}


@pytest.mark.parametrize("kind", LAYERED)
def test_a_layered_scan_keeps_the_detail_of_its_ink(kind):
    page = held(pdf(LAYERED[kind]))
    pixels, facts = read_scan(page).pixels, image_facts(page)
    assert pixels.shape == (facts.height, facts.width) == PAGE.shape
    assert ((pixels > 127) != (PAGE > 127)).mean() < 0.001


@pytest.mark.parametrize(
    "layers",
    [
        [grey(PAGE)],
        [fax(PAGE)],
        [grey(PAPER), grey(0 * PAGE, masks={"SMask": grey(PAPER)})],
        [grey(SCAN), LOGO],
    ],
    ids=["white paper", "fax", "coarser mask", "logo"],
)
def test_other_scans_keep_their_own_size(layers):
    assert read_scan(held(pdf(layers))).pixels.shape == PAGE.shape


BROKEN = {
    "jpeg 2000 header only": grey(SCAN, "JPXDecode").cut(0.001),
    "jpeg 2000 cut": grey(SCAN, "JPXDecode").cut(0.5),
    "jpeg 2000 noise": replace(grey(SCAN, "JPXDecode"), data=NOISE + b"\xff\xd9"),
    "jpeg cut": grey(SCAN, "DCTDecode").cut(0.5),
    "jpeg cut and closed": grey(SCAN, "DCTDecode").cut(0.5, b"\xff\xd9"),
    "jpeg noise": replace(grey(SCAN, "DCTDecode"), data=NOISE),
    "deflate cut": grey(SCAN).cut(0.5),
    "deflate noise": replace(grey(SCAN), data=NOISE),
    "plain cut": grey(SCAN, None).cut(0.5),
    "stencil cut": stencil(PAGE).cut(0.01),
    "fax cut": fax(PAGE).cut(0.002),
    "jbig2 cut": jbig2(PAGE).cut(0.01),
    "jbig2 noise": Picture(PAGE.shape, STENCIL + "/Filter/JBIG2Decode", NOISE),
    "unknown filter": Picture(PAGE.shape, GREY + "/Filter/BrandNewDecode", NOISE),
    "mask cut": grey(INK, masks={"Mask": stencil(PAGE).cut(0.01)}),
    "jbig2 mask cut": grey(INK, masks={"Mask": jbig2(PAGE).cut(0.01)}),
    "soft mask cut": grey(INK, masks={"SMask": grey(SCAN, "JPXDecode").cut(0.001)}),
    "no data": grey(SCAN).cut(0),
}


@pytest.mark.parametrize("below", [[], [grey(PAPER)]], ids=["alone", "on paper"])
@pytest.mark.parametrize("kind", BROKEN)
def test_a_picture_that_cannot_be_decoded_costs_its_page_only(kind, below):
    book = pdf([*below, BROKEN[kind]], [grey(SCAN)])
    with pytest.raises(UnreadableImageError, match="truncated or damaged"):
        read_scan(held(book))
    assert np.array_equal(read_scan(held(book, 2)).pixels, SCAN)


@pytest.mark.parametrize("fill", [b"\0", b" "])
def test_a_picture_that_is_lost_from_the_file_is_not_a_blank_leaf(fill):
    book = pdf([grey(SCAN)], [])
    start = book.index(b"3 0 obj")
    damaged = book[:start] + fill * 512 + book[start + 512 :]
    with pytest.raises(UnreadableImageError, match="truncated or damaged"):
        read_scan(held(damaged))
    assert read_scan(held(damaged, 2)).pixels.min() == 255


WHITE = np.full_like(PAGE, 255)
PALETTE = "/ColorSpace[/Indexed/DeviceRGB 1<ffffff000000>]/BitsPerComponent {}"
BLANK = {
    **{codec: [grey(WHITE, codec)] for codec in ("FlateDecode", "DCTDecode", "JPXDecode", None)},
    "fax": [fax(WHITE)],
    "jbig2": [jbig2(WHITE)],
    "layers": [grey(PAPER), grey(INK, masks={"Mask": stencil(WHITE)})],
    "stencil": [grey(PAPER), stencil(WHITE)],
    **{f"palette of {n} bits": [Picture((60, 40), PALETTE.format(n), bytes(300 * n))] for n in (1, 2, 4, 8)},
    "grey of 4 bits": [Picture((60, 40), "/ColorSpace/DeviceGray/BitsPerComponent 4", b"\xff" * 1200)],
    "cmyk": [Picture((60, 40), "/ColorSpace/DeviceCMYK/BitsPerComponent 8", bytes(9600))],
    "colour key": [Picture((60, 40), GREY + "/Mask[0 0]", bytes(2400))],
}


@pytest.mark.parametrize("kind", BLANK)
def test_a_blank_leaf_is_not_called_damaged(kind):
    assert read_scan(held(pdf(BLANK[kind]))).pixels.min() > 240


def test_a_jpeg_that_lacks_only_its_end_marker_is_drawn():
    picture = grey(SCAN, "DCTDecode")
    open_ended = read_scan(held(pdf([replace(picture, data=picture.data[:-2])])))
    assert np.array_equal(open_ended.pixels[:-8], read_scan(held(pdf([picture]))).pixels[:-8])


@pytest.mark.parametrize("before", [b"", b"\xef\xbb\xbf", b"HTTP/1.1 200 OK\r\n" * 500], ids=len)
@pytest.mark.parametrize("after", [b"", bytes(8189), bytes(3_000_000), b"<p>Done</p>\n" * 999], ids=len)
def test_junk_around_a_pdf_is_passed_over(before, after):
    assert np.array_equal(read_scan(held(before + WHOLE + after)).pixels, SCAN)


@pytest.mark.parametrize(
    "content",
    [WHOLE[:9000] + bytes(99_000), WHOLE + b"9 0 obj\n<</Length 99999>>stream\n" + bytes(20_000)],
    ids=["unfinished copy", "cut after an earlier end"],
)
def test_a_cut_pdf_is_refused_whatever_follows(content):
    with pytest.raises(UnreadableImageError, match="end of the PDF is missing"):
        count_pages(held(content))


def test_a_stored_zip_of_pdfs_is_not_a_pdf():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in ("a.pdf", "b.pdf"):
            archive.writestr(name, WHOLE)
    with pytest.raises(UnreadableImageError, match="ZIP"):
        count_pages(held(content.getvalue()))


@pytest.mark.parametrize("most_kept, parsings", [(2**30, [1]), (4 * PAPER.size, range(8, 15))])
def test_a_book_is_parsed_again_only_to_free_memory(tmp_path, monkeypatch, most_kept, parsings):
    parsed, parse = [], pdf_document._parse
    monkeypatch.setattr(pdf_document, "_parse", lambda file: parsed.append(1) or parse(file))
    monkeypatch.setattr(pdf_document, "MOST_KEPT", most_kept)
    (path := tmp_path / "book.pdf").write_bytes(pdf(*([grey(PAPER - n, None)] for n in range(40))))
    assert all(np.array_equal(read_scan(file_page(path, n + 1)).pixels, PAPER - n) for n in range(40))
    assert len(parsed) in parsings
    assert str(path) not in [file.path for file in psutil.Process().open_files()]

    path.write_bytes(WHOLE)
    assert count_pages(file_page(path)) == 1


def test_a_program_that_has_read_a_pdf_ends_in_silence():
    script = """
import sys, weakref
weakref.finalize(sys, int)  # as in most programs, so that finalizers run after pypdfium2's exit handler
from paleotype.io.decoding import count_pages
from paleotype.io.pages import BytesPage

count_pages(BytesPage(name="book.pdf", content=sys.stdin.buffer.read()))
"""
    done = subprocess.run([sys.executable, "-c", script], input=WHOLE, capture_output=True, check=True)
    assert done.stdout + done.stderr == b""


def test_a_failing_disk_is_not_a_blank_page():
    class Failing(io.BytesIO):
        def readinto(self, buffer):
            if len(buffer) > 50_000:
                raise OSError(5, "Input/output error")
            return super().readinto(buffer)

    @dataclass(frozen=True, kw_only=True)
    class FailingPage(BytesPage):
        def open(self):
            return Failing(self.content)

    with pytest.raises(UnreadableImageError, match="Input/output error"):
        read_scan(FailingPage(name="book.pdf", content=WHOLE + b"\n"))
