import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from paleotype.io.remote import fetching
from support import scans
from support.archives import (
    classify,
    classify_command,
    classify_here,
    line_count,
    read_rows,
    running,
    shared_model,
    wait_until,
)
from support.servers import encoded, manifest, mets, serving

PAGES = 30


@pytest.fixture
def model(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shared_model(tmp_path_factory)


@pytest.fixture
def library():
    with serving() as library:
        yield library


def publish(library, pages):
    """One book as a folder, a ZIP file, a manifest and a METS file. Returns those, and the images' paths."""
    Path("book").mkdir()
    paths = [f"/{number}/full/max/0/default.jpg" for number in range(pages)]
    for number, path in enumerate(paths):
        Path(f"book/{number:02}.jpg").write_bytes(image := encoded(scans.page(number % 5)))
        library.add(path, image)
    shutil.make_archive("book", "zip", "book")
    services = [f"{library.url}/{number}" for number in range(pages)]
    remote = library.add("/manifest", manifest(services)), library.add("/mets", mets(DEFAULT=paths))
    return ["book", "book.zip", *remote], paths


def answers(output):
    return [(row["status"], row["label"], row["p_roman"]) for row in read_rows(Path(output))]


def test_a_book_gives_the_same_answers_from_every_source_through_a_servers_faults(
    model, library, monkeypatch
):
    monkeypatch.setattr(fetching, "_body", timing_out_once(fetching._body))
    sources, paths = publish(library, 5)
    for path, fault in zip(paths, [(429, {"Retry-After": "0"}), "cut", (503, {})], strict=False):
        library.faults[path] = [fault, None, fault]
    whole, library.files[paths[4]] = library.files[paths[4]], library.files[paths[4]][:3000]
    command = (model, *sources, "-o", "out.csv", "--books", "books.csv")
    assert "2 unreadable" in classify_here(*command, status=3).stderr
    library.files[paths[4]], library.requests = whole, []
    classify_here(*command)
    assert library.asked(".jpg") == [paths[4]] * 2
    assert answers("out.csv") == answers("out.csv")[:5] * 4
    assert len(set(answers("out.csv"))) > 1
    books = read_rows(Path("books.csv"))
    assert [book.pop("book") for book in books] == sources
    assert books == [books[0]] * 4
    last = read_rows(Path("out.csv"))[14]
    assert (last["book"], last["canvas"], last["canvas_label"]) == (sources[2], "canvas/5", "5r")


def timing_out_once(read):
    faults = [fetching.httpx.ReadTimeout("timed out")]

    def body(response, is_enough):
        if faults:
            raise faults.pop()
        return read(response, is_enough)

    return body


def test_a_manifest_that_was_down_leaves_no_row_behind_and_loses_none(model, library):
    (*_, url, _), _ = publish(library, 2)
    for rows, status in [(1, 3), (2, 0), (3, 3), (2, 0)]:
        library.faults["/manifest"] = [(503, {})] * 3 if status else []
        classify_here(model, url, "-o", "out.csv", status=status)
        assert len(answers("out.csv")) == rows
    assert len(library.asked(".jpg")) == 2


def test_remote_files_of_many_pages_are_downloaded_once(model, library):
    urls = []
    for name, kind in {"a.pdf": "PDF", "a.tif": "TIFF"}.items():
        scans.save_book(Path(name), [scans.page(seed) for seed in range(3)], kind)
        urls.append(library.add(f"/{name}", Path(name).read_bytes()))
    classify(model, *urls, "-o", "remote.csv", "--workers", 2)
    classify_here(model, "a.pdf", "a.tif", "-o", "local.csv")
    assert answers("remote.csv") == answers("local.csv")
    assert sorted(library.asked()) == ["/a.pdf", "/a.tif"]


def test_a_killed_run_goes_on_and_fetches_only_what_has_no_row(model, library):
    (*_, url, _), paths = publish(library, PAGES)
    output, killed = Path("out.csv"), threading.Event()
    library.before_reply = lambda path: path == paths[-1] and killed.wait(120)
    with running(classify_command(model, url, "-o", output, "--workers", 1), stderr=subprocess.DEVNULL):
        wait_until(lambda: line_count(output) > 3)
    killed.set()
    done, library.requests = line_count(output) - 1, []
    classify_here(model, url, "-o", output)
    assert set(library.asked(".jpg")) == set(paths[done:])
    classify_here(model, "book", "-o", "folder.csv")
    assert answers(output) == answers("folder.csv")
