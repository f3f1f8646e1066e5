"""A label table's `path` may name any source. Addresses lead to a server that the test starts."""

import json
import shutil
import threading
import zipfile
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from paleotype.config.schema import SplitConfig, ViewConfig
from paleotype.data.cache import prepare
from paleotype.data.collection import Collection, Item
from paleotype.data.loading import open_collection
from paleotype.data.manifest import read_manifest, write_manifest
from paleotype.data.reading import read_collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.audit import examine
from paleotype.io.books import Downloads
from paleotype.io.remote.image_api import ImageService
from paleotype.parallel import Executor


@pytest.fixture
def scans(rendered_pages, tmp_path, monkeypatch):
    """A folder with 0.jpg to 5.jpg."""
    monkeypatch.setenv("PALEOTYPE_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "scans").mkdir()
    for number, page in enumerate(sorted(rendered_pages.rglob("*.jpg"))[:6]):
        shutil.copy(page, folder / f"{number}.jpg")
    return folder


@pytest.fixture
def served(scans):
    """The address of the scans, and the number of requests for each file."""
    requests = Counter()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            requests[self.path] += 1
            super().do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=scans)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def table(folder, *rows):
    (folder / "labels.csv").write_text("\n".join(["path,label,book,page", *rows]))
    return folder / "labels.csv"


def zipped(scans, path, *names):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.write(scans / name, name)


def test_each_image_is_downloaded_once_from_the_table_to_the_training_inputs(scans, served, tmp_path):
    address, requests = served
    canvases = [
        {"id": f"{address}/c{n}", "type": "Canvas", "items": [{"items": [{"body": body}]}]}
        for n in (2, 3)
        for body in [{"id": f"{address}/{n}.jpg", "type": "Image"}]
    ]
    (scans / "book.json").write_text(json.dumps({"type": "Manifest", "items": canvases}))
    labels = table(tmp_path, f"{address}/0.jpg,a,ms", f"{address}/1.jpg,a,other", f"{address}/book.json,b")
    collection = open_collection(labels, Executor(1))
    assert [item.book for item in collection.items] == ["ms", "other", *[f"{address}/book.json"] * 2]

    write_manifest(collection, tmp_path / "manifest")
    handed_on = read_manifest(tmp_path / "manifest", tmp_path)
    prepared = prepare(handed_on, ViewConfig("patches", 40, training_inputs=2), Executor(1))
    assert [prepared.count(item) for item in handed_on.items] == [2] * 4
    assert requests == dict.fromkeys(["/book.json", *(f"/{n}.jpg" for n in range(4))], 1)

    shutil.rmtree(tmp_path / "cache")
    assert [item.ref.digest() for item in handed_on.items] == [item.digest for item in collection.items]


def test_a_dead_address_stops_training_but_not_the_audit(served, tmp_path):
    labels = table(tmp_path, f"{served[0]}/0.jpg,a", f"{served[0]}/gone.jpg,a", f"{served[0]}/gone.json,a")
    with pytest.raises(PaleotypeError, match=r"2 files .*gone\.jpg \(.*404"):
        read_collection(labels)
    findings = examine(read_collection(labels, allow_missing=True), SplitConfig(), 0, Executor(1))
    assert (len(findings.missing), len(findings.readable)) == (2, 1)


def test_a_zip_file_or_a_folder_is_a_book_and_a_page_number_picks_from_it(scans, tmp_path):
    zipped(scans, tmp_path / "one.zip", "0.jpg", "1.jpg")
    zipped(scans, tmp_path / "two.zip", "2.jpg", "3.jpg", "4.jpg")
    (tmp_path / "loose").mkdir()
    shutil.copy(scans / "5.jpg", tmp_path / "loose")
    collection = read_collection(table(tmp_path, "one.zip,a", "two.zip,b,,2", "TWO.zip\\4.jpg,c", "loose,d"))
    assert [(item.name, item.label, item.book) for item in collection.items] == [
        ("loose/5.jpg", "d", "loose"),
        ("one.zip/0.jpg", "a", "one.zip"),
        ("one.zip/1.jpg", "a", "one.zip"),
        ("two.zip/3.jpg", "b", "two.zip"),
        ("two.zip/4.jpg", "c", "two.zip"),
    ]
    write_manifest(collection, tmp_path / "manifest")
    handed_on = read_manifest(tmp_path / "manifest", tmp_path)
    assert [item.ref.digest() for item in handed_on.items] == [item.digest for item in collection.items]


def test_a_zip_file_in_a_class_folder_is_a_book_and_never_a_class(scans, tmp_path):
    zipped(scans, tmp_path / "all/a/book.zip", "0.jpg")
    zipped(scans, tmp_path / "all/stray.zip", "1.jpg")
    collection = read_collection(tmp_path / "all")
    assert [(item.label, item.book) for item in collection.items] == [("a", "a/book.zip")]
    assert "outside any class folder" in collection.notes[0]


def test_a_manifest_keeps_an_image_service_and_who_named_its_address(tmp_path):
    service = ImageService("https://images.invalid/iiif/1", 3, True, (40, 60))
    ref = Downloads(keep=True).page(None, False, service, "canvas")  # nothing is fetched
    collection = Collection("c", (Item(ref, ref.identity, "digest", "a"),))
    write_manifest(collection, tmp_path / "manifest")
    assert read_manifest(tmp_path / "manifest", tmp_path) == collection
