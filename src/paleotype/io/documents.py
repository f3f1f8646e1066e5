"""Documents that name pages, and what a name in each kind of place may lead to."""

import os
import posixpath
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urljoin

from paleotype.errors import UnreadableImageError
from paleotype.io.locations import is_url
from paleotype.io.pages import PageRef, file_page
from paleotype.io.zips import Zip


@dataclass(frozen=True, kw_only=True)
class Document(ABC):
    """A manifest, a METS file or a list."""

    name: str  # as the user knows it
    location: str  # an absolute path or an address
    private_ok: bool = True  # the addresses in it may be private ones

    @abstractmethod
    def resolve(self, href: str) -> str | PageRef:
        """Turn a name in the document into an address or a local file. Raises `UnreadableImageError`."""

    def is_at_hand(self, href: str) -> bool:
        """Tell whether a name leads to a file that is there, without the network."""
        try:
            target = self.resolve(href)
        except UnreadableImageError:
            return False
        return isinstance(target, PageRef) and bool(target.fingerprint)


@dataclass(frozen=True, kw_only=True)
class FileDocument(Document):
    """A document on disk. It is the user's, so it can name anything."""

    path: Path

    def resolve(self, href: str) -> str | PageRef:
        return href if is_url(href) else file_page(self.path_of(href))

    def path_of(self, href: str) -> Path:
        """Give the path that a name stands for. It starts from the document's folder."""
        paths = [self.path.parent / spelling for spelling in _spellings(href)]
        return next(filter(os.path.exists, paths), paths[0])


@dataclass(frozen=True, kw_only=True)
class ZipDocument(Document):
    """A document in a ZIP file. It names the other members, and nothing on disk."""

    archive: Zip
    member: str

    def resolve(self, href: str) -> str | PageRef:
        for spelling in _spellings(href):
            member = posixpath.normpath(posixpath.join(posixpath.dirname(self.member), spelling))
            if member in self.archive.members:
                return self.archive.page(member)
        raise UnreadableImageError(f"{href} is not in the ZIP file")


@dataclass(frozen=True, kw_only=True)
class RemoteDocument(Document):
    """A document from a web server. It names other addresses, and never a local file."""

    base: str  # its address after redirects

    def resolve(self, href: str) -> str | PageRef:
        try:
            address = urljoin(self.base, href)
        except ValueError:
            address = ""
        if not is_url(address):
            raise UnreadableImageError(
                f"a remote document names {href}, which is not an http or https address"
            )
        return address


def _spellings(href: str) -> list[str]:
    """A METS file should name a file by a URL, but most hold its plain path."""
    path = href.replace("\0", "")
    if path.lower().startswith("file:"):
        path = path[5:].removeprefix("//localhost").removeprefix("//")
        if path[2:3] == ":":  # /C:/scans
            path = path[1:]
    return [path, unquote(path).replace("\0", ""), path.replace("\\", "/")]
