"""A page on a web server."""

import hashlib
import io
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from paleotype.files import cache_folder, value_digest, write_atomically
from paleotype.io.locations import NO_FOLDER, parts_below
from paleotype.io.pages import PageRef
from paleotype.io.remote.fetching import CONNECTIONS, FetchError, fetch
from paleotype.io.remote.image_api import INFO, ImageService, fetch_image

WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class UrlPage(PageRef):
    """A page of an image or a PDF at an http or https address. Only `open` and `download` fetch it."""

    url: str | None  # of the image itself; None if only its service is known
    private_ok: bool  # see `fetch`
    service: ImageService | None = None
    long_side: int | None = None  # of the model that the service is to scale the image for
    mark: str = ""  # tells it from the same image on another canvas, or in another book
    keep: bool = False  # in the cache folder
    copy: Path | None = None  # downloaded ahead; a cluster's workers may not see it
    # What is remembered of one listing is not taken for the next one's.
    listing: uuid.UUID = field(default_factory=uuid.uuid4, compare=False, repr=False)

    @property
    def address(self) -> str:
        """The address that gives this image again when it is named as a source."""
        return self.service.base + INFO if self.service else str(self.url).partition("#")[0]

    @property
    def host(self) -> str:
        """The server's name and port."""
        return parts_below(self.address, NO_FOLDER)[0].lower()

    @property
    def identity(self) -> str:
        return f"{self.address}#{self.mark}" if self.mark else self.address

    @property
    def fingerprint(self) -> str:
        return "remote"  # asking whether it has changed would cost a request for each page of each run

    def open(self) -> BinaryIO:
        if self.copy:
            with suppress(OSError):
                return self.copy.open("rb")
        return io.BytesIO(_recent_content(self.at_page(1), self.listing))

    @property
    def kept_at(self) -> Path:
        """Where `keep` puts the download, after its SHA-256."""
        key = value_digest([self.address, self.service and self.long_side])
        return cache_folder() / "downloads" / key[:2] / key[:32]

    def kept(self) -> bytes | None:
        """Return the download from the cache folder, unless it is missing or damaged."""
        with suppress(FileNotFoundError), self.kept_at.open("rb") as file:
            checksum, content = file.read(hashlib.sha256().digest_size), file.read()
            return content if hashlib.sha256(content).digest() == checksum else None
        return None

    def store(self, content: bytes) -> None:
        """Put the download in the cache folder."""
        write_atomically(self.kept_at, hashlib.sha256(content).digest() + content)

    def download(self) -> bytes:
        """Fetch the file's content. Raises `UnreadableImageError`."""
        if self.service:
            content = fetch_image(self.service, self.long_side, self.private_ok, self.url)
        else:
            content = fetch(self.address, self.private_ok).content
        refuse_web_page(content)
        return content


def refuse_web_page(content: bytes) -> None:
    """Raise if a server sent HTML."""
    if WEB_PAGE.match(content):
        raise FetchError(
            "the server sent a web page, such as a login or a viewer;"
            " give the address of the image or of its IIIF manifest, or download it yourself"
        )


@lru_cache(maxsize=2)
def _recent_content(ref: UrlPage, listing: uuid.UUID) -> bytes:
    """Counting a file's pages and decoding each of them all open it."""
    if not ref.keep:
        return ref.download()
    if (content := ref.kept()) is None:
        with FileLock(ref.kept_at.with_suffix(".lock")):
            if (content := ref.kept()) is None:  # another process may have been at it
                with _turn_at(ref.host):
                    ref.store(content := ref.download())
    return content


@contextmanager
def _turn_at(host: str) -> Iterator[None]:
    """Wait for one of a host's few connections, which all processes that fill the cache share."""
    folder = cache_folder() / "downloads"
    locks = [FileLock(folder / f"{value_digest(host)[:16]}-{number}.lock") for number in range(CONNECTIONS)]
    while True:
        for lock in locks:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                yield
            finally:
                lock.release()
            return
        time.sleep(0.05)
