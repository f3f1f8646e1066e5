"""METS files, as OCR-D, eScriptorium, Transkribus and libraries write them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lxml import etree

from paleotype.console import listed
from paleotype.errors import UnreadableImageError
from paleotype.io.locations import is_url, suffix_of
from paleotype.io.signatures import SCAN_SUFFIXES

HREF = "{http://www.w3.org/1999/xlink}href"
IIIF_TYPE = "application/vnd.kitodo.iiif"  # the address is that of an image service
# Names of file groups: those of the scans themselves, best first, and of what was made from them.
ORIGINALS = ("OCR-D-IMG", "IMG", "IMAGE", "IMAGES", "MASTER", "ORIGINAL", "MAX", "PRESENTATION", "DEFAULT")
DERIVED = re.compile(
    r"THUMB|PREVIEW|TEASER|DOWNLOAD|(?<![A-Z])(MIN(?![A-Z])|BIN|CROP|DE(SKEW|WARP|NOISE|SPECK)|SEG|CLIP|NRM)"
)


@dataclass(frozen=True)
class MetsFile:
    """An image that a METS file names."""

    group: str
    hrefs: tuple[str, ...]  # the places where it is kept
    is_service: bool


@dataclass(frozen=True)
class MetsPage:
    """A page, with its first image in each file group."""

    identifier: str
    label: str
    files: dict[str, MetsFile]


class Mets:
    """The pages of a METS file, in the order of its physical structure map."""

    def __init__(self, content: bytes) -> None:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
        try:
            root = etree.fromstring(content.lstrip(), parser)
        except etree.XMLSyntaxError as error:
            raise UnreadableImageError(f"the XML is truncated or damaged ({error.msg})") from error
        mets = next(root.iter("{*}mets"), None)  # OAI-PMH wraps it in a record
        if mets is None:
            raise UnreadableImageError("it is XML, but not METS; for ALTO or PAGE, use --alto or --page-xml")
        entries = mets.findall("{*}fileSec//{*}file")
        self.images = {entry.get("ID"): image for entry in entries if (image := _image(entry))}
        self.pages = [self._page(div, number) for number, div in enumerate(_page_divisions(mets), 1)]

    def choose_group(self, wanted: str | None, is_at_hand: Callable[[str], bool]) -> str:
        """Name the file group to read: the wanted one, or else that of the scans themselves.

        `is_at_hand` tells whether a place can be read without the network.
        """
        groups: dict[str, list[MetsFile]] = {}
        for image in (image for page in self.pages for image in page.files.values()):
            groups.setdefault(image.group, []).append(image)
        if not groups:
            raise UnreadableImageError("the METS file lists no page images")
        if wanted is not None:
            if wanted not in groups:
                raise UnreadableImageError(
                    f"the METS file has no images in the group {wanted};"
                    f" give --file-group one of: {listed(list(groups), most=20)}"
                )
            return wanted

        def drawbacks(name: str) -> tuple[bool, bool, bool, bool, int, int]:
            hrefs = [href for image in groups[name] for href in image.hrefs]
            at_hand = any(map(is_at_hand, hrefs))
            return (
                not (at_hand or any(map(is_url, hrefs))),
                bool(DERIVED.search(name.upper())),
                suffix_of(hrefs[0]) == ".pdf",
                not at_hand,
                -len(groups[name]),
                ORIGINALS.index(name.upper()) if name.upper() in ORIGINALS else len(ORIGINALS),
            )

        return min(groups, key=drawbacks)

    def _page(self, div: etree._Element, number: int) -> MetsPage:
        files: dict[str, MetsFile] = {}
        for identifier in div.xpath("*[local-name() = 'fptr']/descendant-or-self::*/@FILEID"):
            if image := self.images.get(identifier):
                files.setdefault(image.group, image)
        return MetsPage(div.get("ID") or str(number), div.get("ORDERLABEL") or div.get("LABEL") or "", files)


def _image(entry: etree._Element) -> MetsFile | None:
    hrefs = tuple(filter(None, (place.get(HREF, "").strip() for place in entry.iterfind("{*}FLocat"))))
    media_type = entry.get("MIMETYPE", "").lower()
    if not hrefs or not (
        media_type.startswith(("image/", IIIF_TYPE))
        or suffix_of(hrefs[0]) in SCAN_SUFFIXES
        or not (media_type or suffix_of(hrefs[0]))
    ):
        return None
    group = entry.getparent()
    return MetsFile(group.get("USE") or group.get("ID") or "", hrefs, media_type == IIIF_TYPE)


def _page_divisions(mets: etree._Element) -> list[etree._Element]:
    maps = [each for each in mets.iterfind("{*}structMap") if each.find(".//{*}fptr") is not None]
    if not maps:
        return []
    physical = min(maps, key=lambda each: each.get("TYPE", "").upper() != "PHYSICAL")
    divisions = list(physical.iter("{*}div"))
    pages = [div for div in divisions if div.get("TYPE", "").lower() == "page"] or [
        # The division for the whole book may point to a file too, such as a PDF.
        div
        for div in divisions
        if div.find("{*}fptr") is not None and div.find("{*}div//{*}fptr") is None
    ]
    orders = [div.get("ORDER", "") for div in pages]
    if all(re.fullmatch("[0-9]{1,9}", order) for order in orders) and len(set(orders)) == len(orders):
        pages.sort(key=lambda div: int(div.get("ORDER")))
    return pages
