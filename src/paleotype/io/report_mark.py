"""The tag by which a report's page says what it is about, and which files beside it are its own.

So a later report knows what it may replace, and a report's pictures are not taken for scans.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

PAGE = "index.html"
HEAD_BYTES = 16_384
OWN_FILE = r"(?:\w+/)?\w[\w.-]*"  # never outside the folder, whatever a page claims
TAG = re.compile(
    rf'<meta name="generator" content="paleotype"(?: data-about="(\w+)" data-files="((?:{OWN_FILE} ?)*+)")?>'
)


@dataclass(frozen=True)
class Mark:
    """What a report is about, and the files and folders beside its page that belong to it."""

    about: str = ""  # a hash, as the page may be published
    files: tuple[str, ...] = ()

    def put_in(self, page: str) -> str:
        """Return the page with this mark in place of the bare tag that the templates have."""
        own = f'data-about="{self.about}" data-files="{" ".join(self.files)}"'
        return TAG.sub(f'<meta name="generator" content="paleotype" {own}>', page, count=1)


def read_mark(folder: Path) -> Mark | None:
    """Read the mark of the folder's report. Returns None unless it has a page that paleotype wrote."""
    page = folder / PAGE
    if not (page.is_file() and os.access(page, os.R_OK)):
        return None
    with page.open(encoding="utf-8", errors="replace") as file:
        found = TAG.search(file.read(HEAD_BYTES))
    return Mark(found[1] or "", tuple((found[2] or "").split())) if found else None
