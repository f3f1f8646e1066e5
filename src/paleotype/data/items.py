"""Turn entries into items: hash each file, count its pages, and settle which book each is from."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from paleotype.console import progress
from paleotype.data.collection import LABEL, Item
from paleotype.data.entries import Entry, page_number
from paleotype.data.groups import Link, components
from paleotype.data.label_files import SPLIT_NAMES
from paleotype.data.paths import folded, location_of, name_from
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import value_digest
from paleotype.io.decoding import count_pages
from paleotype.io.locations import is_url, suffix_of
from paleotype.io.pages import PageRef

DOWNLOADS = 8  # at a time; each host gets only a few of them


@dataclass(frozen=True, slots=True)
class FileFacts:
    """What is known of a file before it is decoded."""

    digest: str
    pages: int = 0  # none if it cannot be read, which the survey reports
    missing: str = ""


def items_of(entries: list[Entry], root: Path, source: str) -> tuple[Item, ...]:
    """Make an item of each page, in order of name, so that the order of rows changes no result.

    `source` names the table or folder in errors.
    """
    names = [name_from(root, location_of(entry.ref)) for entry in entries]
    files = _file_facts({name: entry.ref for name, entry in zip(names, entries, strict=True)})
    # The pages of one PDF, TIFF, ZIP or manifest come from one book, unless the user says otherwise.
    pdfs = Counter(_without_split(name) for name in files if suffix_of(name) == ".pdf")
    whole = {name for name, facts in files.items() if facts.pages > 1 or pdfs[_without_split(name)] > 1}
    own_books = [
        _own_book(entry, name, root, name in whole) for name, entry in zip(names, entries, strict=True)
    ]
    same_book = _same_books(set(filter(None, own_books)), files)
    items: dict[tuple[str, int], tuple[Item, Entry]] = {}
    for name, entry, own_book in zip(names, entries, own_books, strict=True):
        for page in _pages(entry, files[name].pages, source, name):
            item = Item(
                entry.ref.at_page(page),
                name,
                files[name].digest,
                entry.label,
                same_book.get(own_book, own_book) if own_book else entry.book,
                entry.split,
                columns=entry.columns,
                targets={LABEL: entry.weights} if entry.weights else {},
                missing=files[name].missing,
            )
            earlier, earlier_entry = items.setdefault((name, page), (item, entry))
            for column in ("label", "weights", "book", "split"):
                if (first := getattr(earlier, column)) != (second := getattr(item, column)):
                    raise PaleotypeError(
                        f"{source} gives {name} the {column} {first or ''!r} on {earlier_entry.where} and "
                        f"{second or ''!r} on {entry.where}. Keep one of the two rows."
                    )
    return tuple(items[key][0] for key in sorted(items))


def _own_book(entry: Entry, name: str, root: Path, is_whole: bool) -> str | None:
    if entry.book:
        return None
    if entry.container:
        return name_from(root, entry.container)
    return name if is_whole else None


def _without_split(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.split("/") if folded(part) not in SPLIT_NAMES)


def _file_facts(refs: dict[str, PageRef]) -> dict[str, FileFacts]:
    pool = ThreadPoolExecutor(DOWNLOADS)
    try:
        # Hashing a remote file downloads it into the cache, where every later step finds it.
        ahead = {name: pool.submit(_hashed, name, ref) for name, ref in refs.items() if is_url(name)}
        files = {}
        for name, ref in progress(refs.items(), "Reading", len(refs), unit="file"):
            facts = ahead[name].result() if name in ahead else _hashed(name, ref)
            files[name] = facts if facts.missing else FileFacts(facts.digest, _page_count(ref))
        return files
    finally:
        pool.shutdown(cancel_futures=True)


def _hashed(name: str, ref: PageRef) -> FileFacts:
    try:
        return FileFacts(ref.digest())
    except FileNotFoundError:
        cause = "it is a link that leads nowhere" if Path(ref.identity).is_symlink() else "it does not exist"
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
    except UnreadableImageError as error:
        cause = str(error)
    return FileFacts(value_digest(["missing", name]), missing=cause)


def _page_count(ref: PageRef) -> int:
    try:
        return count_pages(ref)
    except UnreadableImageError:
        return 0


def _pages(entry: Entry, count: int, source: str, name: str) -> range:
    if count <= 1:
        return range(1, 2)  # beside a single image, a `page` column is its folio in the book
    if not entry.page:
        return range(1, count + 1)
    number = page_number(entry.page, count, f"{source} {entry.where}", name)
    return range(number, number + 1)


def _same_books(books: set[str], files: dict[str, FileFacts]) -> dict[str, str]:
    """Of books that are named by their files, give one name to those that are the same file.

    They are if they have the same bytes, or the same path under different split folders.
    """
    links = list(_links(sorted(books), files))
    return components(links) if links else {}


def _links(books: list[str], files: dict[str, FileFacts]) -> Iterator[Link]:
    first: dict[object, str] = {}
    for book in books:
        path = _without_split(book)
        for key in (path, files[book].digest if book in files else path):
            if first.setdefault(key, book) != book:
                yield first[key], book
