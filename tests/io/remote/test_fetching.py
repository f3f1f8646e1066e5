import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from paleotype.errors import UnreadableImageError
from paleotype.io.remote import downloader, fetching
from paleotype.io.sources import list_pages
from support.servers import manifest, serving


@pytest.fixture
def library():
    with serving() as library:
        yield library


def content_of(url, **options):
    (page,) = list_pages(url, **options)
    return page.open().read()


def test_passing_faults_are_tried_again_and_a_wait_is_honoured(library, monkeypatch):
    now = [0.0]

    def sleep(seconds):
        now[0] += seconds

    monkeypatch.setattr(fetching, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep))
    monkeypatch.setattr(fetching, "_hosts", {})
    library.faults["/a.jpg"] = ["cut", (503, {}), (429, {"Retry-After": "7"}), (429, {"Retry-After": "20"})]
    assert content_of(library.add("/a.jpg", b"image")) == b"image"
    assert (len(library.requests), now[0]) == (5, 27)
    assert library.requests[0][1]["User-Agent"].startswith("paleotype")


def test_retry_after_is_seconds_or_a_date():
    soon = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert fetching.seconds_to_wait(soon) == pytest.approx(3600, abs=300)
    assert [fetching.seconds_to_wait(text) for text in ("3", "", "soon", "-1")] == [3, None, None, None]


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        ((404, {}), "404", 1),
        ((401, {}), "login", 1),
        ((500, {}), "500", 2),
        ((503, {}), "down", 3),
        ((429, {"Retry-After": "86400"}), "overloaded", 1),
        ((302, {"Location": "/login"}), "login", 2),
        ((302, {"Location": "/a.jpg"}), "without end", 10),
        ((302, {"Location": "file:///scan.jpg"}), "not an http", 1),
        ((200, {}), "over the limit", 1),
        ((200, {"Content-Length": None}), "over the limit", 1),
    ],
)
def test_a_lasting_fault_names_its_cause_after_few_requests(library, monkeypatch, fault, cause, requests):
    monkeypatch.setattr(fetching, "MOST_BYTES", 100)
    library.add("/login", "<!DOCTYPE html><form>")
    library.faults["/a.jpg"] = [fault] * 20
    with pytest.raises(UnreadableImageError, match=cause):
        content_of(library.add("/a.jpg", bytes(101)))
    assert len(library.requests) == requests


def test_a_silent_server_times_out(library, monkeypatch):
    monkeypatch.setattr(fetching, "SILENCE_SECONDS", 0.05)
    monkeypatch.setattr(fetching, "_client", fetching._client.__wrapped__)
    library.faults["/a.jpg"] = ["silence"] * 3
    with pytest.raises(UnreadableImageError, match="timed out"):
        content_of(library.add("/a.jpg", b"image"))


def test_the_proxy_of_the_environment_is_used(library, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", proxy.url)
        proxy.add(url := library.add("/a.jpg", b"direct"), b"by proxy")
        assert content_of(url) == b"by proxy"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert content_of(url) == b"direct"
        monkeypatch.undo()


@pytest.mark.parametrize("path", ["/a.jpg", "/image?id=1"])
def test_a_kept_image_is_downloaded_once_and_again_if_damaged(library, path):
    url = library.add(path, image := b"\xff\xd8\xff" + bytes(2000))
    assert [content_of(url, keep=True) for _ in range(2)] == [image] * 2
    assert len(library.requests) == 1
    (page,) = list_pages(url, keep=True)
    page.kept_at.write_bytes(page.kept_at.read_bytes()[:-1])
    assert content_of(url, keep=True) == image


def book(library, name, pages):
    images = [library.add(f"/{name}/{number}.jpg", f"{number}") for number in range(pages)]
    return list(list_pages(library.add(f"/{name}.json", manifest(images))))


def test_downloads_overlap_but_a_host_sees_only_a_few(library):
    pages, under_way, most = book(library, "a", 12), [], []
    together = threading.Barrier(fetching.CONNECTIONS)

    def count(path):
        under_way.append(path)
        most.append(len(under_way))
        together.wait(60)
        under_way.remove(path)

    library.before_reply = count
    with closing(downloader.Downloader()) as downloads:
        assert [page.open().read() for page in downloads.map(pages)] == [b"%d" % n for n in range(12)]
    assert max(most) == fetching.CONNECTIONS


def test_a_server_that_is_down_stops_its_book_and_no_other(library):
    down, other = book(library, "down", 60), book(library, "other", 3)
    library.faults.update({f"/down/{number}.jpg": [(503, {})] * 3 for number in range(60)})
    with closing(downloader.Downloader()) as downloads:
        found = list(downloads.map([*down, *other]))
    assert all("down" in page.cause for page in found[:60])
    assert len(set(library.asked("/down/"))) < 12
    assert [page.open().read() for page in found[60:]] == [b"0", b"1", b"2"]
