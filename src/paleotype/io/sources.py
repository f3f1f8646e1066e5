"""List the pages of any source: a file, a folder, bytes, a ZIP file, METS, IIIF, an address or a list."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import written_name
from paleotype.io.books import Downloads, manifest_pages, mets_pages
from paleotype.io.documents import Document, FileDocument, RemoteDocument
from paleotype.io.folders import ZIP_SUFFIXES, Walk
from paleotype.io.locations import is_url, suffix_of
from paleotype.io.packages import Packages, member_named
from paleotype.io.pages import BytesPage, FilePage, PageRef, UnreadablePage, file_page
from paleotype.io.signatures import LONGEST, SCAN_SUFFIXES, ZIP, begins_like_a_scan, format_of

if TYPE_CHECKING:
    from paleotype.io.iiif import Json

__all__ = ["Listing", "Source", "is_source", "is_url", "list_pages", "single_image"]

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | PageRef
NAME_OF_BYTES = "<bytes>"
LIST_SUFFIXES = (".txt", ".lst", ".list")
MOST_DOCUMENT_BYTES = 128 * 2**20
DEEPEST = 8  # lists and collections within each other
JSON, XML = re.compile(rb"(\xef\xbb\xbf)?\s*\{"), re.compile(rb"(\xef\xbb\xbf)?\s*<|\xff\xfe<|\xfe\xff\0<")


def is_source(value: object) -> bool:
    """Tell whether this is one source, and not a list of them. Text, bytes and files can be iterated too."""
    kinds = (str, os.PathLike, bytes, bytearray, memoryview, PageRef)
    return isinstance(value, kinds) or hasattr(value, "read")


def list_pages(
    source: Source, *, long_side: int | None = None, keep: bool = False, file_group: str | None = None
) -> Iterator[PageRef]:
    """Yield a reference to the first page of each image or PDF in a source, lazily and in order.

    What is missing or cannot be listed gives a reference too, which says why when it is read.
    `long_side` is the model's, and limits the pixels that an image server is asked for. With `keep`, what
    is downloaded stays in the cache folder, and is never downloaded again. `file_group` is that of METS.
    """
    return Listing(long_side=long_side, keep=keep, file_group=file_group).pages(source)


def single_image(source: str | Path, long_side: int | None = None) -> PageRef | None:
    """Give the page of a source that is itself one image, or a local PDF of one page."""
    from paleotype.io.decoding import count_pages

    suffix = suffix_of(str(source))
    if is_url(source):
        may_be_one = suffix in SCAN_SUFFIXES - {".pdf"}
    else:
        may_be_one = not Path(source).is_dir() and suffix not in LIST_SUFFIXES
    ref = next(list_pages(source, long_side=long_side), None) if may_be_one else None
    if ref is None or not (is_url(source) or ref.name == file_page(source).name) or ref.canvas:
        return None
    try:
        return ref if count_pages(ref) == 1 else None
    except UnreadableImageError as error:
        return UnreadablePage(name=ref.name, location=ref.identity, cause=str(error))


class Listing:
    """Lists sources as `list_pages` does, and remembers what it met on the way."""

    def __init__(
        self,
        *,
        long_side: int | None = None,
        keep: bool = False,
        file_group: str | None = None,
        skip: Iterable[Path] = (),
    ) -> None:
        self.passed_over: Counter[str] = Counter()  # files in folders and ZIP files, by extension
        self.opened: set[str] = set()  # the locations of the documents and ZIP files that were listed
        self._downloads, self._file_group = Downloads(long_side, keep), file_group
        walk = Walk(list(skip), books=True, passed_over=self.passed_over)
        self._packages = Packages(walk, self._downloads, file_group, self.opened)
        self._seen: set[str] = set()

    def pages(self, source: Source) -> Iterator[PageRef]:
        """Yield the pages of one source."""
        self._seen = set()
        if isinstance(source, PageRef):
            yield source
        elif isinstance(source, str) and is_url(source):
            yield from self._address(source, private_ok=True, depth=0)
        elif isinstance(source, str | os.PathLike):
            yield from self._path(Path(source), depth=0)
        else:
            ref = _in_memory(source)
            # Only a ZIP file is looked into: what was uploaded must not name files or addresses.
            yield from self._packages.zip(ref) if format_of(ref.content[:LONGEST]) is ZIP else [ref]

    def _path(self, path: Path, depth: int) -> Iterator[PageRef]:
        ref = file_page(path)
        if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, it does not raise for a name that is too long
            yield from self._packages.folder(path)
        elif not ref.fingerprint:
            yield member_named(path) or ref
        elif suffix_of(path.name) in SCAN_SUFFIXES:
            yield ref
        else:
            document = FileDocument(name=ref.name, location=ref.identity, path=path)
            yield from self._reported(document.name, document.location, self._file(ref, document, depth))

    def _file(self, ref: FilePage, document: Document, depth: int) -> Iterator[PageRef]:
        suffix = suffix_of(ref.name)
        with ref.open() as file:
            content = file.read(LONGEST)
            is_text = suffix in LIST_SUFFIXES or bool(JSON.match(content) or XML.match(content))
            if is_document := is_text and not begins_like_a_scan(content):
                content += file.read(MOST_DOCUMENT_BYTES)
        if is_document:
            yield from self._document(content, document, depth)
        elif format_of(content) is ZIP or suffix in ZIP_SUFFIXES:
            yield from self._packages.zip(ref)
        else:
            yield ref

    def _address(self, url: str, private_ok: bool, depth: int) -> Iterator[PageRef]:
        url = written_name(url).partition("#")[0]
        if suffix_of(url) in SCAN_SUFFIXES:
            yield self._downloads.page(url, private_ok)
        elif url not in self._seen:
            yield from self._reported(url, url, self._remote(url, private_ok, depth))

    def _remote(self, url: str, private_ok: bool, depth: int) -> Iterator[PageRef]:
        from paleotype.io.remote.fetching import fetch
        from paleotype.io.remote.pages import UrlPage, refuse_web_page

        image = self._downloads.page(url, private_ok)
        assert isinstance(image, UrlPage)
        if image.keep and image.kept_at.exists():
            yield image
            return
        found = fetch(url, private_ok, is_enough=None if image.keep else lambda start: bool(format_of(start)))
        if format_of(found.content[:LONGEST]) is ZIP:
            raise UnreadableImageError("a ZIP file is read only from disk; download it")
        if begins_like_a_scan(found.content[:LONGEST]):
            if image.keep:
                image.store(found.content)
            yield image
            return
        refuse_web_page(found.content)
        document = RemoteDocument(name=url, location=url, base=found.url, private_ok=found.private)
        yield from self._document(found.content, document, depth)

    def _document(self, content: bytes, document: Document, depth: int) -> Iterator[PageRef]:
        if len(content) > MOST_DOCUMENT_BYTES:
            raise UnreadableImageError(f"it is over the limit of {MOST_DOCUMENT_BYTES >> 20} MB; split it")
        if document.location in self._seen:
            return
        self._seen.add(document.location)
        if JSON.match(content):
            from paleotype.io.iiif import parse_document

            yield from self._iiif(parse_document(content), document, depth)
        elif XML.match(content):
            from paleotype.io.mets import Mets

            mets = Mets(content)
            group = mets.choose_group(self._file_group, document.is_at_hand)
            yield from mets_pages(mets, group, document, self._downloads)
        elif suffix_of(document.location) in LIST_SUFFIXES:
            for entry in _entries(content, document):
                yield from self._named(entry, document, depth)
        else:
            raise UnreadableImageError("it is not an image, a IIIF manifest, a METS file or a .txt list")

    def _iiif(self, node: "Json", document: Document, depth: int) -> Iterator[PageRef]:
        from paleotype.io import iiif
        from paleotype.io.remote.image_api import ImageService, size_in

        if iiif.is_image(node):
            base = document.base if isinstance(document, RemoteDocument) else iiif.identifier_of(node)
            if not is_url(base):
                raise UnreadableImageError("the info.json does not say where its image is; give its address")
            service = ImageService.described(base, node, size_in(node))
            yield self._downloads.page(None, document.private_ok, service)
        elif iiif.kind_of(node) == "manifest":
            yield from manifest_pages(node, document, self._downloads)
        elif not (members := list(iiif.members(node))):
            raise UnreadableImageError("the collection lists no manifests")
        else:
            for number, member in enumerate(members, 1):
                address = iiif.identifier_of(member)
                if iiif.is_embedded(member) and depth < DEEPEST:
                    name = address if is_url(address) else f"{document.location}#{number}"
                    inner = replace(document, name=name, location=name)
                    yield from self._reported(name, name, self._iiif(member, inner, depth + 1))
                else:
                    yield from self._named(address, document, depth)

    def _named(self, href: str, document: Document, depth: int) -> Iterator[PageRef]:
        """List what a list or a collection names. What is wrong with one entry costs only that entry."""

        def pages() -> Iterator[PageRef]:
            if depth >= DEEPEST:
                raise UnreadableImageError(f"it lies within more than {DEEPEST} lists or collections")
            if not href:
                raise UnreadableImageError("a member of the collection has no address")
            target = document.resolve(href)
            if isinstance(target, str):
                yield from self._address(target, document.private_ok, depth + 1)
            elif isinstance(document, FileDocument):
                yield from self._path(document.path_of(href), depth + 1)

        return self._reported(written_name(href), f"{document.location}#{written_name(href)}", pages(), False)

    def _reported(
        self, name: str, location: str, pages: Iterator[PageRef], remember: bool = True
    ) -> Iterator[PageRef]:
        try:
            yield from pages
        except (UnreadableImageError, OSError, RecursionError) as error:
            cause = f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
            yield UnreadablePage(name=name, book=name, location=location, cause=cause)
        else:
            if remember:
                self.opened.add(location)


def _in_memory(source: bytes | bytearray | memoryview | BinaryIO) -> BytesPage:
    if isinstance(source, bytes | bytearray | memoryview):
        return BytesPage(name=NAME_OF_BYTES, content=bytes(source))
    if isinstance(source, io.TextIOBase):
        raise PaleotypeError('the file is open as text. Open it with the mode "rb".')
    name = getattr(source, "name", None)
    return BytesPage(
        name=written_name(name) if isinstance(name, str) else NAME_OF_BYTES, content=source.read()
    )


def _entries(content: bytes, document: Document) -> list[str]:
    if b"\0" in content:
        raise UnreadableImageError("the list is not in UTF-8; save it so")
    lines = (line.strip() for line in re.split("[\r\n]", content.decode("utf-8-sig", "surrogateescape")))
    # Windows puts quotes around a path that is copied.
    entries = [re.sub(r'\A"(.*)"\Z', r"\1", line) for line in lines if line and not line.startswith("#")]
    # A transcription is a .txt file too, and its lines are not missing scans.
    if not any(
        is_url(each) or suffix_of(each) in SCAN_SUFFIXES or document.is_at_hand(each) for each in entries
    ):
        raise UnreadableImageError(
            "no line of it is an address, or the path of a file from the list's folder"
        )
    return entries
