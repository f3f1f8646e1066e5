"""The guard is tried as a function, or on a mock. No connection is attempted."""

from ipaddress import ip_network
from unittest.mock import Mock

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.errors import UnreadableImageError
from paleotype.io.remote import fetching, guard
from paleotype.io.sources import list_pages
from support.servers import manifest

PRIVATE = ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10"]
PUBLIC = "93.184.216.34"


@given(st.sampled_from([*PRIVATE, "0.0.0.0/8", "224.0.0.0/4"]), st.integers(0, 2**16 - 1))
def test_a_private_address_is_private_in_every_spelling(network, number):
    address = ip_network(network)[number]
    digits = address.packed.hex()
    spellings = [
        str(address),
        f"::ffff:{address}",
        f"64:ff9b::{address}",
        f"2002:{digits[:4]}:{digits[4:]}::",
    ]
    assert not any(map(guard.is_public, spellings))


def test_only_public_addresses_pass():
    assert not any(map(guard.is_public, ["::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff02::1"]))
    guard.require_public("a", [PUBLIC, "2606:2800:220:1::1", f"::ffff:{PUBLIC}"])
    with pytest.raises(UnreadableImageError, match="private address"):
        guard.require_public("a", [PUBLIC, "10.0.0.1"])


@pytest.fixture
def mock_web(monkeypatch):
    """Replies by address, from `public.test` and `inner.test`, in the place of the network."""
    replies, asked = {}, []
    addresses = {"public.test": PUBLIC, "inner.test": "10.0.0.1"}

    def reply(request):
        asked.append(str(request.url))
        peer = Mock(get_extra_info=lambda _: (addresses[request.url.host], 80))
        return httpx.Response(**replies[str(request.url)], extensions={"network_stream": peer})

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(guard, "addresses_of", lambda host: [addresses[host]])
    monkeypatch.setattr(fetching, "_client", lambda *_: httpx.Client(transport=httpx.MockTransport(reply)))
    return replies, asked


def test_a_public_server_cannot_lead_to_a_private_one_but_a_private_one_can(mock_web):
    replies, asked = mock_web
    image = "http://inner.test/1.jpg"
    replies[image] = {"status_code": 200, "content": b"image"}
    for host in ("public", "inner"):
        replies[f"http://{host}.test/manifest"] = {"status_code": 200, "json": manifest([image])}
        replies[f"http://{host}.test/moved.jpg"] = {"status_code": 302, "headers": {"Location": image}}
    for path in ("manifest", "moved.jpg"):
        (page,) = list_pages(f"http://public.test/{path}")
        with pytest.raises(UnreadableImageError, match="private address"):
            page.open()
    assert image not in asked
    for path in ("manifest", "moved.jpg"):
        (page,) = list_pages(f"http://inner.test/{path}")
        assert page.open().read() == b"image"


def test_a_name_that_turns_private_after_its_look_up_is_sent_nothing(monkeypatch):
    stream = Mock(get_extra_info=lambda _: ("10.0.0.1", 80))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(guard, "addresses_of", lambda host: [PUBLIC])
    monkeypatch.setattr("httpcore.SyncBackend.connect_tcp", lambda *_, **__: stream)
    with pytest.raises(UnreadableImageError, match="private address"):
        fetching.fetch("http://turning.test/1.jpg", private_ok=False)
    assert stream.close.called
    assert not stream.write.called
