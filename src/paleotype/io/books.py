"""The pages of a book that a IIIF manifest or a METS file describes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from paleotype.errors import UnreadableImageError
from paleotype.files import value_digest
from paleotype.io.documents import Document
from paleotype.io.locations import is_url
from paleotype.io.pages import PageRef, UnreadablePage

if TYPE_CHECKING:
    from paleotype.io.iiif import Json
    from paleotype.io.mets import Mets
    from paleotype.io.remote.image_api import ImageService


@dataclass(frozen=True)
class Downloads:
    """How remote pages are to be fetched. See `list_pages`."""

    long_side: int | None = None
    keep: bool = False

    def page(
        self, url: str | None, private_ok: bool, service: "ImageService | None" = None, mark: str = ""
    ) -> PageRef:
        """Refer to an image by its address or its service, without fetching anything."""
        from paleotype.io.remote.pages import UrlPage  # a run on local files starts sooner without it

        ref = UrlPage(
            name="",
            url=url,
            private_ok=private_ok,
            service=service,
            long_side=self.long_side,
            mark=mark,
            keep=self.keep,
        )
        return replace(ref, name=ref.address)


def manifest_pages(manifest: "Json", document: Document, downloads: Downloads) -> Iterator[PageRef]:
    """Yield a page for each canvas of a manifest."""
    from paleotype.io.iiif import canvases

    found = canvases(manifest)
    if not found:
        raise UnreadableImageError("the manifest lists no pages")
    book = _Book(document, downloads)
    for number, canvas in enumerate(found, 1):
        yield book.page(canvas.identifier or str(number), canvas.label, canvas.image, canvas.service)


def mets_pages(mets: "Mets", group: str, document: Document, downloads: Downloads) -> Iterator[PageRef]:
    """Yield each page of a METS file, by its image in one file group."""
    book = _Book(document, downloads)
    for page in mets.pages:
        href: str | None = None
        service = None
        if image := page.files.get(group):
            href = min(image.hrefs, key=lambda each: (not document.is_at_hand(each), not is_url(each)))
            if image.is_service:
                from paleotype.io.remote.image_api import ImageService

                service = ImageService.described(href, {}, None)
                href = None
        yield book.page(page.identifier, page.label, href, service)


class _Book:
    def __init__(self, document: Document, downloads: Downloads) -> None:
        self._document, self._downloads = document, downloads
        self._marks: set[str] = set()

    def page(self, canvas: str, label: str, image: str | None, service: "ImageService | None") -> PageRef:
        document = self._document
        mark = value_digest([document.location, canvas])[:12]
        while mark in self._marks:  # two canvases have one identifier
            mark = value_digest(mark)[:12]
        self._marks.add(mark)
        try:
            ref = self._image(image, service, mark)
        except UnreadableImageError as error:
            ref = UnreadablePage(name=document.name, location=f"{document.location}#{mark}", cause=str(error))
        return replace(ref, book=document.name, canvas=canvas, canvas_label=label or None)

    def _image(self, image: str | None, service: "ImageService | None", mark: str) -> PageRef:
        private_ok = self._document.private_ok
        if service and isinstance(base := self._document.resolve(service.base), str):
            plain = image if is_url(image) else None
            return self._downloads.page(plain, private_ok, replace(service, base=base), mark)
        if image is None:
            raise UnreadableImageError("no image is listed for this page")
        target = self._document.resolve(image)
        return self._downloads.page(target, private_ok, mark=mark) if isinstance(target, str) else target
