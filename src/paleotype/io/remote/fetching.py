"""Fetch an address politely: a few connections a host, time limits, retries and a size limit."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, partial
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.io.remote import guard
from paleotype.io.signatures import LONGEST

USER_AGENT = "paleotype (script classifier for scanned pages)"
CONNECTIONS = 4  # to one host
SILENCE_SECONDS, DOWNLOAD_SECONDS = 30.0, 600.0
MOST_BYTES = 512 * 2**20
MOST_REDIRECTS = 10
TRIES, TRIES_WHEN_ASKED_TO_WAIT = 3, 8
FIRST_WAIT, LONGEST_WAIT = 1.0, 120.0  # seconds; each wait is twice the last
OVERLOADED = (408, 429, 502, 503, 504)


class FetchError(UnreadableImageError):
    """This one address cannot be had."""

    status: int | None = None


class ServerError(FetchError):
    """The server did not answer, or is overloaded. Another time may do."""

    unreachable = False
    retry_after: float | None = None


@dataclass(frozen=True)
class Download:
    """What a server sent."""

    content: bytes
    url: str  # after redirects
    private: bool  # it came from a private address that was allowed, so it may name others


@dataclass
class _Host:
    connections: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(CONNECTIONS))
    quiet_until: float = 0.0


_hosts: dict[tuple[int, bytes], _Host] = {}


def fetch(url: str, private_ok: bool, is_enough: Callable[[bytes], bool] | None = None) -> Download:
    """Download an address, trying again where that may help. Raises `UnreadableImageError`.

    `private_ok` is for an address that the user, or a document of theirs, named. `is_enough` is asked
    about the first bytes, and can end the download there.
    """
    attempt = 0
    while True:
        attempt += 1
        asked = None
        try:
            return _follow_redirects(url, private_ok, is_enough)
        except ServerError as error:
            asked = error.retry_after
            tries = TRIES_WHEN_ASKED_TO_WAIT if error.status == 429 or asked is not None else TRIES
            if attempt >= tries or (asked or 0) > LONGEST_WAIT:
                raise
        except FetchError as error:
            if error.status != 500 or attempt > 1:  # image servers say 500 for one broken image, too
                raise
        if asked is None:  # otherwise the whole host is left quiet
            time.sleep(FIRST_WAIT * 2 ** min(attempt - 1, 4))


def _follow_redirects(url: str, private_ok: bool, is_enough: Callable[[bytes], bool] | None) -> Download:
    try:
        for _ in range(MOST_REDIRECTS):
            url, content, private_ok = _request(httpx.URL(url), private_ok, is_enough)
            if content is not None:
                return Download(content, url, private_ok)
    except (httpx.InvalidURL, UnicodeError) as error:
        raise FetchError(f"the address is not valid ({error})") from error
    except httpx.HTTPError as error:
        cause = "it timed out" if isinstance(error, httpx.TimeoutException) else str(error)
        failure = ServerError(f"the server did not answer in full ({cause}); try again later")
        failure.unreachable = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
        raise failure from error
    raise FetchError("the server redirects without end, perhaps to a login")


def _request(
    url: httpx.URL, private_ok: bool, is_enough: Callable[[bytes], bool] | None
) -> tuple[str, bytes | None, bool]:
    """Give the address, its content and whether its server is private. A redirect gives the next address."""
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise FetchError(f"{url} is not an http or https address, so it is not fetched")
    name, proxy = url.raw_host.decode(), _proxy_for(url)
    addresses = guard.addresses_of(name) if proxy or not private_ok else []
    if not private_ok:
        guard.require_public(name, addresses)
    client = _client(os.getpid(), proxy, private_ok)
    checks = {} if private_ok or proxy else {"trace": partial(_check_peer, name)}
    request = client.build_request("GET", url, extensions=checks)
    host = _hosts.setdefault((os.getpid(), url.netloc), _Host())
    with host.connections:
        while (quiet := host.quiet_until - time.monotonic()) > 0:
            time.sleep(quiet)
        with closing(client.send(request, stream=True)) as response:
            if private_ok and not proxy:
                addresses = [_peer(response.extensions["network_stream"])]
            private = private_ok and bool(addresses) and not any(map(guard.is_public, addresses))
            if response.next_request:
                return str(response.next_request.url), None, private
            _check_status(response, host)
            return str(url), _body(response, is_enough), private


def _check_peer(name: str, event: str, facts: dict[str, Any]) -> None:
    """Check the address that was really reached, before sending: a name can change after its look-up."""
    if event == "connection.connect_tcp.complete":
        try:
            guard.require_public(name, [_peer(facts["return_value"])])
        except UnreadableImageError:
            facts["return_value"].close()
            raise


def _peer(stream: Any) -> str:
    try:
        return stream.get_extra_info("server_addr")[0]
    except OSError as error:
        raise httpx.ReadError("it closed the connection") from error


def _check_status(response: httpx.Response, host: _Host) -> None:
    status = response.status_code
    if response.is_success:
        return
    said = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
    error: FetchError
    if status in OVERLOADED:
        error = ServerError(f"the server is overloaded or down ({said}); try again later")
        error.retry_after = seconds_to_wait(response.headers.get("Retry-After", ""))
        if error.retry_after is not None and error.retry_after <= LONGEST_WAIT:
            host.quiet_until = max(host.quiet_until, time.monotonic() + error.retry_after)
        error.unreachable = (error.retry_after or 0) > LONGEST_WAIT
    elif status in (401, 403):
        error = FetchError(f"it is behind a login, or closed to programs ({said}); download it yourself")
    else:
        error = FetchError(f"the server cannot give it ({said})")
    error.status = status
    raise error


def seconds_to_wait(retry_after: str) -> float | None:
    """Read a `Retry-After` header, which holds either seconds or a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        when = parsedate_to_datetime(retry_after)
        return max((when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
    return None


def _body(response: httpx.Response, is_enough: Callable[[bytes], bool] | None) -> bytes:
    too_large = FetchError(f"it is over the limit of {MOST_BYTES // 2**20} MB; download it yourself")
    if int(response.headers.get("Content-Length", 0)) > MOST_BYTES:
        raise too_large
    content, deadline = bytearray(), time.monotonic() + DOWNLOAD_SECONDS
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MOST_BYTES:
            raise too_large
        if time.monotonic() > deadline:
            raise FetchError(f"the download took over {DOWNLOAD_SECONDS:.0f} seconds")
        if is_enough and len(content) >= LONGEST:
            if is_enough(bytes(content[:LONGEST])):
                break
            is_enough = None
    return bytes(content)


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _client(process: int, proxy: str | None, private_ok: bool) -> httpx.Client:
    """Give a client whose connections are shared neither with a forked process nor across the guard."""
    try:
        transport = httpx.HTTPTransport(proxy=proxy)
    except (ValueError, ImportError, httpx.InvalidURL) as error:
        raise PaleotypeError("the proxy cannot be used. Set HTTPS_PROXY to an http:// address.") from error
    return httpx.Client(transport=transport, timeout=SILENCE_SECONDS, headers={"User-Agent": USER_AGENT})
