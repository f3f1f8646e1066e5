from pathlib import Path

import pytest

from paleotype.errors import PaleotypeError
from paleotype.io.layout import Alto, PageXml
from paleotype.io.layout.pairing import Pairing, pair_layouts
from support.layouts import alto, page_xml

# Each scan with the layout file that it should get, and each layout file with the image that it names.
ARCHIVES = {
    "by the name inside": ({"a.jpg": "2.xml", "b.jpg": "1.xml"}, {"1.xml": "b.jpg", "2.xml": "a.jpg"}),
    "numbered one off": ({"1.jpg": "2.xml", "2.jpg": "3.xml"}, {"2.xml": "1.jpg", "3.xml": "2.jpg"}),
    "renamed together": ({"1.jpg": "1.xml"}, {"1.xml": "f9.jpg"}),
    "converted": ({"f 9.jp2": "x.xml"}, {"x.xml": r"D:\scans\f 9.TIF"}),
    "an address": ({"f 9.tif": "x.xml"}, {"x.xml": "file:///scans/f%209.tif"}),
    "decomposed accents": ({"e\u0301.tif": "x.xml"}, {"x.xml": "é.tif"}),
    "numbered extensions": (
        {"f.001": "f.001.xml", "f.002": "f.002.xml"},
        {"f.001.xml": "", "f.002.xml": ""},
    ),
    "master and derivative": ({"1.tif": "x.xml"}, {"x.xml": "1.tif"}, "1.jpg"),
    "Transkribus": (
        {"a/1.jpg": "a/page/1.xml", "b/1.jpg": "b/page/1.xml"},
        {"a/page/1.xml": "1.jpg", "b/page/1.xml": "1.jpg"},
    ),
    "OCR-D": ({"BIN/1.png": None, "IMG/1.tif": "SEG/S_1.xml"}, {"SEG/S_1.xml": "IMG/1.tif"}),
    "never another book's": ({"a/2.jpg": None, "b/1.jpg": None}, {"a/1.xml": "1.jpg"}),
    "which book is not said": ({"a/1.jpg": None, "b/1.jpg": None}, {"1.xml": "1.jpg"}),
    "two files for one scan": ({"1.jpg": None}, {"x.xml": "1.jpg", "y.xml": "1.jpg"}),
    "one of two has its name": ({"1.jpg": "1.xml"}, {"1.xml": "1.jpg", "old/1.xml": "1.jpg"}),
    "names the scan beside it": ({"1.jpg": "1.xml", "2.jpg": None}, {"1.xml": "1.jpg", "2.xml": "1.jpg"}),
}


def write(path, content=b"\x89PNG\r\n\x1a\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(("kind", "build"), [(PageXml, page_xml), (Alto, alto)])
@pytest.mark.parametrize("archive", ARCHIVES)
def test_each_scan_gets_its_own_layout_file_or_none(tmp_path, archive, kind, build):
    expected, layouts, *derivatives = ARCHIVES[archive]
    for name in [*expected, *derivatives]:
        write(tmp_path / "scans" / name)
    for name, image in layouts.items():
        write(tmp_path / "xml" / name, build("", image=image).encode())
    found = pair_layouts([tmp_path / "scans"], kind, tmp_path / "xml", Path("out"))
    assert {
        each.scan.relative_to(tmp_path / "scans").as_posix(): (each.layout, each.copy)
        if isinstance(each, Pairing)
        else None
        for each in found
    } == {scan: name and (tmp_path / "xml" / name, Path("out", name)) for scan, name in expected.items()}


def test_the_other_format_and_earlier_copies_are_passed_over(tmp_path):
    write(tmp_path / "1.jpg")
    write(tmp_path / "alto/1.xml", alto("", image="1.jpg").encode())
    for name in ("page/1.xml", "out/page/1.xml"):
        write(tmp_path / name, page_xml("", image="1.jpg").encode())
    (found,) = pair_layouts([tmp_path], PageXml, tmp_path, tmp_path / "out")
    assert found.layout == tmp_path / "page/1.xml"


def test_one_layout_file_finds_its_scan_and_refuses_the_one_beside_it(tmp_path):
    f1, f10, derived = (write(tmp_path / name) for name in ("f1.jpg", "f10.jpg", "f1.bin.png"))
    layout = write(tmp_path / "x.xml", page_xml("", image="f1.jpg").encode())
    for given, scan in [(tmp_path, f1), (derived, derived)]:
        assert pair_layouts([given], PageXml, layout, Path("out")) == [
            Pairing(scan, layout, Path("out/x.xml"))
        ]
    with pytest.raises(PaleotypeError, match=r"describes .*f1.jpg, not .*f10.jpg"):
        pair_layouts([f10], PageXml, layout, Path("out"))
