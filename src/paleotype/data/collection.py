"""What a collection is: one item for each labelled page."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Literal

from paleotype.files import value_digest
from paleotype.io.pages import PageRef
from paleotype.taxonomy import Node

Split = Literal["train", "val", "test"]
LABEL = "label"  # the name of the main head
PREFIX_END = "/"  # between a merged collection's prefix and its class


@dataclass(frozen=True, slots=True)
class Item:
    """A labelled page."""

    ref: PageRef
    name: str  # the path as the user knows it: relative to the collection, with forward slashes
    digest: str  # of the file's content
    label: str  # of a mixed page, the class with the greatest share
    book: str | None = None
    split: Split | None = None
    duplicate_group: str | None = None  # shared by the pages and books that near-duplicates link
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)  # the table's other columns
    # By head, each class's weight. The label's are here only for a mixed page.
    targets: Mapping[str, Mapping[str, float]] = field(default_factory=dict, compare=False)
    missing: str = ""  # why the file could not be opened; only the audit reads on past such a file

    @property
    def page(self) -> int:
        """The page's number within its file, from 1."""
        return self.ref.page

    @property
    def is_mixed(self) -> bool:
        """Whether the page is labelled with more than one class."""
        return LABEL in self.targets

    @property
    def weights(self) -> Mapping[str, float]:
        """The share of each class that the page is labelled with."""
        return self.targets.get(LABEL) or {self.label: 1.0}

    @property
    def key(self) -> str:
        """An identifier of the page's content, the same wherever the file lies."""
        return f"{self.digest}-{self.page}"

    @property
    def group(self) -> str:
        """The book, or set of linked books, that stays on one side of a split and that intervals resample."""
        return self.duplicate_group or self.book or self.key


@dataclass(frozen=True)
class Collection:
    """Labelled pages, in order of their names."""

    name: str
    items: tuple[Item, ...]
    notes: tuple[str, ...] = ()  # sentences that belong beside any score from this collection
    taxonomy: tuple[Node, ...] = ()  # the tree above its classes, if it has one

    def __len__(self) -> int:
        return len(self.items)

    @property
    def classes(self) -> list[str]:
        """The labels that occur, sorted."""
        return sorted({label for item in self.items for label in item.weights})

    @property
    def has_books(self) -> bool:
        """Whether any page says which book it is from."""
        return any(item.book for item in self.items)

    @property
    def digest(self) -> str:
        """A hash that changes with any image, label or book or with the taxonomy, and with nothing else."""
        labels = (repr(sorted(item.weights.items())) if item.is_mixed else item.label for item in self.items)
        pages = zip(self.items, labels, strict=True)
        content = sorted((item.key, label, item.book or "") for item, label in pages)
        tree = {node.name: astuple(node) for node in self.taxonomy}
        return value_digest([content, tree] if tree else content)

    @property
    def split_digest(self) -> str:
        """A hash of which page is in which split."""
        return value_digest(sorted((item.key, item.split or "") for item in self.items))

    def having(self, items: Iterable[Item]) -> "Collection":
        """Return this collection with other items, keeping its name, notes and taxonomy."""
        return replace(self, items=tuple(items))

    def part(self, *splits: Split) -> "Collection":
        """Return the pages that are in these splits."""
        return self.having(item for item in self.items if item.split in splits)


Namer = Callable[[Item], str]


def page_namer(items: Iterable[Item]) -> Namer:
    """Return a function that names each of these pages, by number wherever its file has others here.

    Advice to remove the first page of a PDF must not read as if it meant the whole file.
    """
    numbered = {item.name for item in items if item.page > 1}
    return lambda item: f"{item.name} page {item.page}" if item.name in numbered else item.name
