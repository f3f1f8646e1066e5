"""Where pages are: telling an address from a path, and naming a page from the top of its archive."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from paleotype.files import written_name
from paleotype.io.pages import PageRef

URL = re.compile(r"https?://", re.IGNORECASE)
NO_FOLDER = Path()  # no absolute path lies below it


def is_url(source: object) -> bool:
    """Tell whether this is an http or https address. A `Path` never is."""
    return isinstance(source, str) and bool(URL.match(source))


def normalised(path: str | os.PathLike[str]) -> Path:
    """Make a path absolute and free of `..`, but leave links as the user named them."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def common_folder(sources: Iterable[str | os.PathLike[str]]) -> Path:
    """Return the deepest folder that holds all these paths, or `NO_FOLDER`. Addresses are left out."""
    paths = [normalised(source) for source in sources if not is_url(source)]
    try:
        return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    except ValueError:  # there are none, or they are on two Windows drives
        return NO_FOLDER


def name_below(ref: PageRef, root: Path) -> PurePosixPath:
    """Name a page's file from `root` down. One that lies elsewhere is named from its drive or host down."""
    return PurePosixPath(*map(written_name, parts_below(ref.identity, root)))


def parts_below(location: str, root: Path) -> tuple[str, ...]:
    """Split an absolute path or an address into the names that lead from `root` to it."""
    if is_url(location):
        host, *path = URL.sub("", location, count=1).partition("#")[0].split("/")
        return host.rpartition("@")[2], *filter(None, path)
    file = Path(location)
    if root != NO_FOLDER and file.is_relative_to(root):
        return file.relative_to(root).parts
    return *re.findall(r"[^\\/:?]+", file.anchor), *file.parts[bool(file.anchor) :]


def suffix_of(location: str) -> str:
    """Return the extension of a path or an address, in lower case."""
    return os.path.splitext(re.split("[?#]", location)[0] if is_url(location) else location)[1].lower()  # noqa: PTH122


def natural_order(name: str) -> list[tuple[int, int, str]]:
    """Give a sorting key by which `page 2` comes before `page 10`."""
    parts = re.split("([0-9]+)", name)
    return [(1, len(p.lstrip("0")), p.lstrip("0")) if n % 2 else (0, 0, p) for n, p in enumerate(parts)]
