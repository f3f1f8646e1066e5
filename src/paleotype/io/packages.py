"""The pages in a folder or a ZIP file. Where a METS file lies among them, it says which are the pages."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from paleotype.errors import UnreadableImageError
from paleotype.io.books import Downloads, mets_pages
from paleotype.io.documents import Document, FileDocument, ZipDocument
from paleotype.io.folders import SIDE_SUFFIXES, ZIP_SUFFIXES, Walk, is_hidden, is_mets_name
from paleotype.io.locations import suffix_of
from paleotype.io.pages import PageRef, UnreadablePage, file_page
from paleotype.io.signatures import LONGEST, SCAN_SUFFIXES, begins_like_a_scan
from paleotype.io.zips import Zip, open_zip


class _Workspace:
    """The images that one METS file accounts for, by their identities."""

    def __init__(self, document: Document, pages: list[PageRef], images: set[str]) -> None:
        self.folder = _folder_of(document.location)
        self.pages, self._images = pages, images
        self._page_files = {page.identity for page in pages}
        # Tools leave further images in the folders of derivatives, which they do not list.
        self._derived = set(map(_folder_of, images)) - set(map(_folder_of, self._page_files)) - {self.folder}

    def has_page(self, identity: str) -> bool:
        return identity in self._page_files

    def has_derivative(self, identity: str) -> bool:
        return identity in self._images or _folder_of(identity) in self._derived


@dataclass
class Packages:
    """Lists folders and ZIP files."""

    walk: Walk
    downloads: Downloads
    file_group: str | None
    opened: set[str]  # gains the location of each METS and ZIP file that is listed

    def folder(self, folder: Path) -> Iterator[PageRef]:
        """Yield the pages in and below a folder.

        A METS file whose images are all remote counts only if the folder has no scan at all.
        """
        workspaces: list[_Workspace] = []
        remote: list[tuple[Document, PageRef]] = []
        is_empty = True
        for path in self.walk.files(folder):
            ref = file_page(path)
            if workspaces and not ref.identity.startswith(workspaces[-1].folder):
                workspaces = [each for each in workspaces if ref.identity.startswith(each.folder)]
            if is_mets_name(path.name):
                document = FileDocument(name=ref.name, location=ref.identity, path=path)
                pages = self._mets(ref, document, workspaces)
                if not pages and path.parent in (folder, folder / "data"):
                    remote.append((document, ref))
            elif suffix_of(path.name) in ZIP_SUFFIXES:
                pages = list(self.zip(ref, is_named=False))
            else:
                pages = self._loose(ref, workspaces)
            is_empty = is_empty and not pages
            yield from pages
        for place, file in remote if is_empty else []:
            yield from self._mets(file, place, [], at_hand_only=False)

    def zip(self, archive: PageRef, is_named: bool = True) -> Iterator[PageRef]:
        """Yield the pages in a ZIP file. One without any is reported if the user named it."""
        try:
            pages = list(self._members(open_zip(archive)))
            if not pages and is_named:
                raise UnreadableImageError("the ZIP file holds no scans")
        except UnreadableImageError as error:
            yield _unreadable(archive, error)
            return
        self.opened.add(archive.identity)
        if not pages:
            self.walk.pass_over(archive.name)
        books = {page.book for page in pages if page.canvas}
        # It is one book, unless it holds the METS files of several.
        yield from (page if len(books) > 1 else replace(page, book=archive.name) for page in pages)

    def _members(self, archive: Zip) -> Iterator[PageRef]:
        workspaces: list[_Workspace] = []
        names = (name for name in archive.members if not any(map(is_hidden, name.split("/"))))
        for name in sorted(names, key=lambda name: (not is_mets_name(Path(name).name), name.split("/"))):
            ref = archive.page(name)
            if is_mets_name(Path(name).name):
                document = ZipDocument(name=ref.name, location=ref.identity, archive=archive, member=name)
                yield from self._mets(ref, document, workspaces)
            elif _is_scan(archive, name):
                yield from self._loose(ref, workspaces)
            else:
                self.walk.pass_over(name)

    def _mets(
        self, ref: PageRef, document: Document, workspaces: list[_Workspace], at_hand_only: bool = True
    ) -> list[PageRef]:
        """List a METS file's pages, and add it to `workspaces`. It has none if its images are elsewhere."""
        from paleotype.io.mets import Mets

        try:
            with ref.open() as file:
                mets = Mets(file.read())
        except (UnreadableImageError, OSError) as error:
            if os.path.basename(ref.name).lower() == "mets.xml":  # noqa: PTH119
                return [_unreadable(ref, error)] if at_hand_only else []
            self.walk.pass_over(ref.name)
            return []
        hrefs = (href for image in mets.images.values() for href in image.hrefs)
        targets = map(document.resolve, filter(document.is_at_hand, hrefs))
        images = {target.identity for target in targets if isinstance(target, PageRef)}
        if not any(page.files for page in mets.pages) or (at_hand_only and not images):
            self.walk.pass_over(ref.name)
            return []
        try:
            group = mets.choose_group(self.file_group, document.is_at_hand)
        except UnreadableImageError as error:
            pages = [_unreadable(ref, error)]
        else:
            pages = list(mets_pages(mets, group, document, self.downloads))
            self.opened.add(document.location)
        # A second METS file in a workspace is a copy or an earlier state of the first.
        pages = [page for page in pages if not any(each.has_page(page.identity) for each in workspaces)]
        workspaces.append(_Workspace(document, pages, images))
        return pages

    def _loose(self, ref: PageRef, workspaces: list[_Workspace]) -> list[PageRef]:
        if any(each.has_page(ref.identity) for each in workspaces):
            return []
        if any(each.has_derivative(ref.identity) for each in workspaces):
            self.walk.passed_over["further images of METS pages"] += 1
            return []
        return [ref]


def member_named(path: Path) -> PageRef | None:
    """Find the page that a path such as `book.zip/0001.jpg` names."""
    archive = next(filter(os.path.lexists, path.parents), None)
    if archive and archive.is_file():
        with suppress(UnreadableImageError, KeyError):
            return open_zip(file_page(archive)).page(path.relative_to(archive).as_posix())
    return None


def _is_scan(archive: Zip, member: str) -> bool:
    suffix = suffix_of(member)
    if suffix in SIDE_SUFFIXES:
        return False
    try:
        # A ZIP file within one is listed, so that it is reported.
        return (
            suffix in SCAN_SUFFIXES
            or suffix in ZIP_SUFFIXES
            or begins_like_a_scan(archive.read(member, LONGEST))
        )
    except UnreadableImageError:
        return False


def _folder_of(location: str) -> str:
    return os.path.join(os.path.dirname(location), "")  # noqa: PTH118, PTH120


def _unreadable(ref: PageRef, error: Exception) -> PageRef:
    return UnreadablePage(name=ref.name, book=ref.name, location=ref.identity, cause=str(error))
