"""Limits above what archives hold. They are checked from the header, before any pixel is decoded."""

from paleotype.errors import UnreadableImageError

MAX_PIXELS = 1_000_000_000
MAX_PAGES = 20_000


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise UnreadableImageError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(
            f"{width:,} × {height:,} pixels is over the limit of {MAX_PIXELS:,} pixels; reduce the scan"
        )


def check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise UnreadableImageError(f"the file is over the limit of {MAX_PAGES:,} pages; split it")
