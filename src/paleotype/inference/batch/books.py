"""One row a book, with its pages counted by script."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from paleotype.errors import PaleotypeError
from paleotype.files import written_name
from paleotype.inference.batch.rows import OutputRow
from paleotype.inference.batch.sources import Source, normalised
from paleotype.io.locations import is_url, name_below, parts_below
from paleotype.io.pages import PageRef
from paleotype.spreadsheet import write_csv

NO_SCRIPT = ("uncertain", "unfamiliar", "unreadable")
LEADING = ("book", "label", "pages", *NO_SCRIPT, "blank", "model")


def check_replaceable(path: Path) -> None:
    ours = ",".join(LEADING).encode()
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(ours)) not in (ours, b""):
                raise PaleotypeError(
                    f"{path} is not a table of books, so it is left alone. Choose another --books."
                )


def write_books(
    path: Path,
    answers: Iterable[tuple[Source, list[OutputRow]]],
    root: Path,
    depth: int | None,
    classes: Sequence[str],
    model: str,
) -> None:
    """Only `ok` pages count towards a script, and blank ones are not among `pages`."""
    scripts: dict[Path, Counter[str | None]] = defaultdict(Counter)
    statuses: dict[Path, Counter[str]] = defaultdict(Counter)
    for source, rows in answers:
        book = book_of(source, rows[0].pages, root, depth)
        scripts[book].update(row.label for row in rows if row.status == "ok")
        statuses[book].update(row.status for row in rows)

    def cells(book: Path) -> list[object]:
        script, status = scripts[book], statuses[book]
        commonest = max(script, key=script.__getitem__, default=None)
        counts = [status.total() - status["blank"], *(status[name] for name in (*NO_SCRIPT, "blank"))]
        return [str(book), commonest, *counts, model, *(script[name] for name in classes)]

    write_csv(path, [*LEADING, *(f"pages_{name}" for name in classes)], map(cells, statuses))


def book_of(source: Source, pages: int, root: Path, depth: int | None) -> Path:
    name = Path(source.name)
    if pages > 1 or name.suffix.lower() == ".pdf":
        return name
    folders_below_root = len(normalised(source.location).relative_to(root).parts) - 1
    levels_up = 0 if depth is None else max(folders_below_root - depth, 0)
    return name.parents[min(levels_up, len(name.parents) - 1)]


def book_below(ref: PageRef, pages: int, root: Path, depth: int | None) -> str:
    """Name a page's book from the name of `root` down, so that it is the same in every working folder."""
    if ref.book and is_url(ref.book):
        return ref.book
    if ref.book:
        return written_name("/".join(parts_below(str(normalised(ref.book)), root.parent)))
    return _book(name_below(ref, root.parent), ref, pages, root, depth).as_posix()


def _book(name: PurePath, ref: PageRef, pages: int, root: Path, depth: int | None) -> PurePath:
    if pages > 1 or name.suffix.lower() == ".pdf":
        return name
    folders_below_root = len(parts_below(ref.identity, root)) - 1
    levels_up = 0 if depth is None else max(folders_below_root - depth, 0)
    return name.parents[min(levels_up, len(name.parents) - 1)]
