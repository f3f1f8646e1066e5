"""The audit as a page, a table of duplicates and a file of metrics."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from paleotype.config.schema import SplitConfig
from paleotype.data.collection import Collection, Item, page_namer
from paleotype.data.loading import require_readable
from paleotype.evaluation.audit import Findings, examine
from paleotype.parallel import Executor
from paleotype.reports.folders import Content, Destination
from paleotype.reports.pages import render_page
from paleotype.reports.thumbnails import thumbnails
from paleotype.spreadsheet import write_csv

# The page stays a few megabytes whatever the collection; duplicates.csv has every set.
MOST_SETS = 40
MOST_OF_A_SET = 6
MOST_BLANKS = 60
MOST_EXAMPLES = 240
MOST_BOOKS = 300
THUMBNAIL = 200
DUPLICATES = "duplicates.csv"
METRICS = "audit.json"


@dataclass(frozen=True)
class ClassRow:
    """A class's row in the page's table."""

    label: str
    pages: int
    books: int
    largest_book: float  # its share of the class's pages
    splits: Counter[str | None]
    examples: list[Item]


@dataclass(frozen=True)
class ShownSet:
    """A set of copies as the page shows it."""

    cluster: int  # its number in the table of duplicates
    size: int
    examples: list[Item]


def audit_page(findings: Findings, executor: Executor) -> str:
    """Render the audit as one self-contained page, with what to fix at its top."""
    items = findings.collection.items
    by_class = _grouped(items, lambda item: item.label)
    examples = min(4, max(1, MOST_EXAMPLES // len(by_class)))
    classes = [_class_row(label, own, examples) for label, own in by_class.items()]
    sets = _shown_sets(findings)
    pictured = [
        *(item for row in classes for item in row.examples),
        *(item for kind in sets.values() for found in kind[:MOST_SETS] for item in found.examples),
        *findings.blank[:MOST_BLANKS],
    ]
    facts = [findings.survey.pages[item.key].facts for item in findings.readable]
    by_book = _grouped(items, lambda item: item.book)
    return render_page(
        "audit.html",
        findings=findings,
        tallies=findings.tallies(),
        name=page_namer(items),
        classes=classes,
        books=dict(sorted(by_book.items(), key=lambda book: -len(book[1]))),
        sets=sets,
        sizes=_spread({"Width": [fact.width for fact in facts], "Height": [fact.height for fact in facts]}),
        modes=Counter((fact.format, fact.mode) for fact in facts).most_common(),
        pictures=thumbnails(
            (item for item in pictured if item.key in findings.survey.pages), THUMBNAIL, executor
        ),
        most={"sets": MOST_SETS, "blanks": MOST_BLANKS, "books": MOST_BOOKS},
    )


def _shown_sets(findings: Findings) -> dict[str, list[ShownSet]]:
    """By the key of the count that they explain."""
    shown = {
        id(found): ShownSet(cluster, len(found.items), found.examples(MOST_OF_A_SET))
        for cluster, found in enumerate(findings.copies, 1)
    }
    kinds = {
        "copies_with_different_labels": findings.conflicts,
        "copies_across_the_split": findings.leaks,
        "pages_in_several_books": findings.shared,
        # Two of a set of near-duplicates may be exact copies of each other.
        "pages_with_an_exact_copy": [
            found for found in findings.copies if len({item.key for item in found.items}) < len(found.items)
        ],
        "pages_with_a_near_duplicate": [found for found in findings.copies if not found.exact],
    }
    return {key: [shown[id(found)] for found in kind] for key, kind in kinds.items()}


def write_duplicates(findings: Findings, path: Path) -> None:
    """Write a table with a row for each page that has a copy."""
    rows = (
        (item.name, cluster, item.page, "exact" if found.exact else "near", item.label, item.book, item.split)
        for cluster, found in enumerate(findings.copies, 1)
        for item in found.items
    )
    write_csv(path, ("path", "cluster", "page", "kind", "label", "book", "split"), rows)


def _class_row(label: str, items: list[Item], examples: int) -> ClassRow:
    books = Counter(item.book for item in items if item.book)
    one_of_each_book = list({item.group: item for item in items}.values())
    return ClassRow(
        label,
        pages=len(items),
        books=len(books),
        largest_book=max(books.values(), default=0) / len(items),
        splits=Counter(item.split for item in items),
        examples=one_of_each_book[:: max(1, len(one_of_each_book) // examples)][:examples],
    )


def _grouped(items: Iterable[Item], name_of: Callable[[Item], str | None]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        if name := name_of(item):
            groups[name].append(item)
    return dict(sorted(groups.items()))


def _spread(values: dict[str, list[int]]) -> dict[str, list[float]]:
    return {
        name: np.percentile(found, [0, 5, 50, 95, 100]).tolist() for name, found in values.items() if found
    }


def audit(
    collection: Collection,
    folder: Path,
    split: SplitConfig = SplitConfig(),
    seed: int = 0,
    executor: Executor = Executor(),
) -> Collection:
    """Write the report, stop if an image is unreadable, and return the collection, duplicates grouped."""
    findings, _ = write_audit(collection, Destination(folder, ["audit"]), split, seed, executor)
    require_readable(collection, findings.survey)
    return findings.grouped


def write_audit(
    collection: Collection, destination: Destination, split: SplitConfig, seed: int, executor: Executor
) -> tuple[Findings, Path]:
    """Audit the collection and write the report. Returns the findings and the report's folder."""
    destination.check(DUPLICATES, METRICS)
    findings = examine(collection, split, seed, executor)
    files: dict[str, Content] = {
        DUPLICATES: partial(write_duplicates, findings),
        METRICS: json.dumps(findings.metrics(), indent=2) + "\n",
    }
    return findings, destination.write(audit_page(findings, executor), files)
