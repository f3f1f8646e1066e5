import io
import json
import pickle
import re
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.errors import UnreadableImageError
from paleotype.io import iiif, zips
from paleotype.io.decoding import count_pages
from paleotype.io.pages import UnreadablePage
from paleotype.io.sources import Listing, list_pages
from support import REAL_DATA, scans
from support.servers import manifest, mets, serving


@pytest.fixture
def library():
    with serving() as library:
        yield library


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def names(source, **options):
    return [page.name for page in list_pages(source, **options)]


def cause(page):
    with pytest.raises(UnreadableImageError) as error:
        count_pages(page)
    return str(error.value)


WORKSPACE = {
    "data/mets.xml": mets(
        OCR_D_IMG_BIN=["BIN/z.png", "BIN/a.png"], OCR_D_IMG=["IMG/z.tif", "file://IMG/a%20b.tif"]
    ),
    **dict.fromkeys(["data/IMG/z.tif", "data/IMG/a b.tif", "data/BIN/z.png", "data/BIN/a.png"], "scan"),
    "data/BIN/unlisted-line.png": "scan",
    "data/added/new.jpg": "scan",
    "bagit.txt": "",
}


@pytest.mark.parametrize("source", ["bag", "bag.zip"])
def test_a_workspace_counts_as_its_pages_in_order_and_hides_no_other_scan(source):
    create({f"bag/{name}": content for name, content in WORKSPACE.items()} | {"bag.zip": zipped(WORKSPACE)})
    listing = Listing()
    pages = list(listing.pages(source))
    assert [(page.name, page.canvas_label) for page in pages] == [
        (f"{source}/data/IMG/z.tif", "1r"),
        (f"{source}/data/IMG/a b.tif", "2r"),
        (f"{source}/data/added/new.jpg", None),
    ]
    assert listing.passed_over == {"further images of METS pages": 3, ".txt": 1}
    assert names(source, file_group="OCR-D-IMG-BIN")[:2] == [f"{source}/data/BIN/{n}.png" for n in "za"]
    assert "OCR-D-IMG-BIN" in cause(next(list_pages(source, file_group="NONE")))


def test_a_transkribus_export_in_an_oai_record_is_read():
    document = mets(IMG=["2.jpg", "1.jpg"], PAGEXML=["page/2.xml", "page/1.xml"])
    document = (
        document.replace("USE=", "ID=").replace("PHYSICAL", "MANUSCRIPT").replace('"page"', '"SINGLE_PAGE"')
    )
    document = re.sub(r"<fptr (\S+)/>", r"<fptr><area \1/></fptr>", document)
    document = document.replace("<fileSec>", '<fileSec><fileGrp ID="MASTER">').replace(
        "</fileSec>", "</fileGrp></fileSec>"
    )
    create({"record.xml": f"<OAI-PMH><record>{document}</record></OAI-PMH>", "1.jpg": "", "2.jpg": ""})
    assert names("record.xml") == ["2.jpg", "1.jpg"]


def test_a_library_mets_gives_its_best_remote_group_unless_the_scans_lie_beside_it(library):
    groups = {use: [f"{library.url}/{use}/{n}.jpg" for n in (1, 2)] for use in ("THUMBS", "DEFAULT", "MAX")}
    create({"book/mets.xml": mets(PRESENTATION=["file:///theirs/1.tif", "file:///theirs/2.tif"], **groups)})
    assert names("book/mets.xml") == names("book") == groups["MAX"]
    create({"book/1.jpg": ""})
    assert names("book") == ["book/1.jpg"]
    assert not library.requests


def test_a_page_without_an_image_keeps_its_place():
    create({"mets.xml": mets(IMG=["1.jpg", None, "3.jpg"]), "1.jpg": ""})
    _, second, third = list_pages("mets.xml")
    assert (second.canvas, "no image" in cause(second), "No such file" in cause(third)) == ("p2", True, True)


def test_a_zip_is_read_in_place_from_disk_or_memory():
    scans.save_book(Path("book.pdf"), [scans.page(0), scans.page(1)], "PDF")
    pdf = Path("book.pdf").read_bytes()
    members = {"b.pdf": pdf, "../a.pdf": pdf, "__MACOSX/._a.pdf": "", "notes.txt": "", "in.zip": zipped({})}
    create({"two.zip": zipped(members, zipfile.ZIP_STORED)})
    with Path("two.zip").open("rb") as file:
        for source in ("two.zip", ".", file, Path("two.zip").read_bytes()):
            *_, first, second, inner = pickle.loads(pickle.dumps(list(list_pages(source))))
            assert [first.name, second.name] == [f"{first.book}/a.pdf", f"{first.book}/b.pdf"]
            assert (count_pages(first), count_pages(second)) == (2, 2)
            assert "ZIP" in cause(inner)
    (again,) = list_pages(next(list_pages("two.zip")).identity)
    assert again.open().read() == pdf


@pytest.mark.parametrize(
    ("limits", "said"),
    [
        ({"MOST_MEMBERS": 1}, "members"),
        ({"MOST_MEMBER_BYTES": 99}, "limit of 1 GB"),
        ({"MOST_EXPANSION": 2, "EXPANSION_ABOVE": 0}, "would unpack"),
    ],
)
def test_a_zip_past_a_limit_is_refused(monkeypatch, limits, said):
    for name, value in limits.items():
        monkeypatch.setattr(zips, name, value)
    create({"a.zip": zipped({"1.png": bytes(9999), "2.png": bytes(9999)})})
    assert said in cause(next(list_pages("a.zip")))


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("cut.zip", zipped({"1.png": "scan"})[:-30], "truncated"),
        ("texts.zip", zipped({"1.txt": "text"}), "no scans"),
        ("mets.xml", mets(IMG=["1.jpg"])[:-9], "truncated"),
        ("alto.xml", "<alto/>", "--alto"),
        ("manifest.json", '{"type": "Manifest", "items": [', "truncated"),
        ("manifest.json", '{"type": "Manifest"}', "no pages"),
        ("other.json", "{}", "neither"),
        ("text.txt", "In principio\nerat verbum", "no line"),
        ("list.txt", "a.jpg".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: value if len(value) < 14 else "",
)
def test_a_source_that_cannot_be_listed_gives_one_page_that_says_why(name, content, said):
    create({name: content})
    (page,) = list_pages(name)
    assert page.name == name
    assert said in cause(page)


def test_a_list_names_any_source_from_its_own_folder_and_may_name_itself(library):
    url = library.add("/manifest", manifest(["1.jpg"]))
    entries = ["\ufeff# mine", "scans", '"b c.zip"', "", url, "gone.jpg", "all.txt"]
    create({"x/all.txt": "\r\n".join(entries), "x/scans/1.png": "", "x/b c.zip": zipped({"2.png": ""})})
    assert names("x/all.txt") == ["x/scans/1.png", "x/b c.zip/2.png", f"{library.url}/1.jpg", "x/gone.jpg"]


def test_collections_are_followed_once_and_a_missing_manifest_costs_only_itself(library):
    library.add("/v2", manifest(["a.jpg", "b.jpg"], version=2))
    library.add(
        "/inner", {"@type": "sc:Collection", "manifests": [{"@id": "v2"}], "collections": [{"@id": "top"}]}
    )
    members = [
        {"id": "gone", "type": "Manifest"},
        {"id": "inner"},
        manifest(["a.jpg"]) | {"id": f"{library.url}/v3"},
    ]
    pages = list(list_pages(library.add("/top", {"type": "Collection", "items": members})))
    assert [(page.book.rpartition("/")[2], page.canvas, page.canvas_label) for page in pages] == [
        ("gone", None, None),
        ("v2", "canvas/1", "1r"),
        ("v2", "canvas/2", "2r"),
        ("v3", "canvas/1", "1r"),
    ]
    assert len({page.identity for page in pages}) == 4
    assert "404" in cause(pages[0])


def test_a_choice_gives_its_default_and_details_painted_over_a_page_are_left_out():
    document = manifest(["page.jpg"])
    (painted,) = document["items"][0]["items"]
    whole = {"body": {"type": "Choice", "items": [painted["items"][0]["body"], {"id": "ultraviolet.jpg"}]}}
    painted["items"] = [{"target": "canvas/1#xywh=0,0,9,9", "body": {"id": "detail.jpg"}}, whole]
    assert [canvas.image for canvas in iiif.canvases(document)] == ["page.jpg"]


KEYS = st.sampled_from(
    ["items", "body", "id", "type", "label", "service", "width", "height", "profile", "default"]
)
VALUES = st.none() | st.integers() | st.sampled_from(["", "Image", "ImageService3", "a.jpg", "\ud800"])


@given(st.recursive(VALUES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)))
def test_any_json_in_a_canvas_gives_one_page(value):
    canvas = {"label": value, "items": [{"items": [{"body": value}]}]}
    (found,) = iiif.canvases({"items": [canvas]})
    assert found.label.encode().decode() == found.label


def test_what_is_not_a_document_on_disk_cannot_name_a_local_file(library, tmp_path):
    create({"mine.jpg": "scan"})
    hrefs = [(tmp_path / "mine.jpg").as_uri(), str(tmp_path / "mine.jpg"), "../mine.jpg", "mine.jpg"]
    documents = {
        "/m.json": json.dumps(manifest(hrefs)),
        "/mets.xml": mets(IMG=hrefs),
        "/l.txt": "\n".join(hrefs),
    }
    for path, document in documents.items():
        pages = list(list_pages(library.add(path, document)))
        assert len(pages) == 4
        assert all(page.identity.startswith(library.url) for page in pages)
        assert names(document.encode()) == ["<bytes>"]
    create({"a.zip": zipped({"mets.xml": mets(IMG=[*hrefs, "1.png"]), "1.png": ""})})
    assert [isinstance(page, UnreadablePage) for page in list_pages("a.zip")] == [True] * 4 + [False]


REAL_PAGES = {"v2-bodleian": 1, "v2-bsb": 1, "v2-e-codices": 13, "v2-gallica": 2, "v2-wellcome": 36}
REAL_PAGES |= {"v3-bodleian": 1, "v3-choice-hamilton": 1, "v3-no-service": 1}


@pytest.mark.realdata
@pytest.mark.skipif(not REAL_DATA.exists(), reason="needs the real samples")
def test_real_manifests_and_workspaces_list_their_pages_in_order(library):
    def served(path):
        text = re.sub(
            r'"https?://(?!iiif.io/api/image|www.loc.gov/METS|www.w3.org)',
            f'"{library.url}/',
            path.read_text(),
        )
        return library.add(f"/{path.name}", text), text

    for name, count in REAL_PAGES.items():
        url, text = served(REAL_DATA / "iiif" / f"{name}.json")
        document = json.loads(text)
        canvases = document.get("items") or document["sequences"][0]["canvases"]
        pages = list(list_pages(url))
        assert [page.canvas for page in pages] == [each.get("id") or each["@id"] for each in canvases]
        assert sum(page.name.startswith(library.url + "/") and page.name != url for page in pages) == count
    assert "no pages" in cause(next(list_pages(served(REAL_DATA / "iiif/v2-loc.json")[0])))
    url, text = served(REAL_DATA / "iiif/v2-collection-villanova.json")
    members = [each["@id"] for each in json.loads(text)["manifests"]]
    for member in members:
        assert member.startswith(library.url)
        library.add(member.removeprefix(library.url), manifest(["1.jpg"]))
    assert [page.book for page in list_pages(url)] == members

    workspaces = REAL_DATA / "workspaces"
    assert [Path(name).name for name in names(workspaces / "escriptorium")] == [
        f"f{n}.jpg" for n in range(31, 41)
    ]
    assert [name[-7:] for name in names(workspaces / "ocrd-bag")] == ["003.jpg", "007.jpg"]
    url, _ = served(workspaces / "library-mets/mets.xml")
    assert [page.canvas for page in list_pages(url)] == [f"PHYS_{n:04}" for n in range(1, 196)]
    assert [name[-12:] for name in names(url)[11:]] == [f"{n:08}.tif" for n in range(12, 196)]
