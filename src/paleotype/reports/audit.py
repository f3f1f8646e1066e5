"""The audit as a page, a table of duplicates and a file of metrics."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from paleotype.config.schema import SplitConfig
from paleotype.data.collection import Collection, Item
from paleotype.data.duplicates.search import Copies, group_duplicates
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
    label: str
    pages: int
    books: int
    largest_book: float  # its share of the class's pages
    splits: Counter[str | None]
    examples: list[Item]


def audit_page(findings: Findings, executor: Executor) -> str:
    by_class = findings.by_class()
    examples = min(4, max(1, MOST_EXAMPLES // len(by_class)))
    classes = [_class_row(label, items, examples) for label, items in by_class.items()]
    numbered = list(enumerate(findings.copies, 1))
    conflicts, leaks = ({id(found) for found in chosen} for chosen in (findings.conflicts, findings.leaks))
    sets: dict[str, list[tuple[int, Copies]]] = {
        "conflicts": [pair for pair in numbered if id(pair[1]) in conflicts],
        "leaks": [pair for pair in numbered if id(pair[1]) in leaks],
        "exact": [pair for pair in numbered if pair[1].exact],
        "near": [pair for pair in numbered if not pair[1].exact],
    }
    shown = [
        *(item for row in classes for item in row.examples),
        *(
            item
            for kind in sets.values()
            for _, found in kind[:MOST_SETS]
            for item in found.items[:MOST_OF_A_SET]
        ),
        *findings.blank[:MOST_BLANKS],
    ]
    facts = [findings.survey.pages[item.key].facts for item in findings.readable]
    return render_page(
        "audit.html",
        findings=findings,
        counts=findings.counts(),
        classes=classes,
        books=_books(findings),
        sets=sets,
        sizes=_spread({"Width": [fact.width for fact in facts], "Height": [fact.height for fact in facts]}),
        modes=Counter((fact.format, fact.mode) for fact in facts).most_common(),
        pictures=thumbnails(
            (item for item in shown if item.key in findings.survey.pages), THUMBNAIL, executor
        ),
        most={"sets": MOST_SETS, "of_a_set": MOST_OF_A_SET, "blanks": MOST_BLANKS, "books": MOST_BOOKS},
    )


def write_duplicates(findings: Findings, path: Path) -> None:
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


def _books(findings: Findings) -> list[tuple[str, list[Item]]]:
    """The largest first."""
    books = defaultdict(list)
    for item in findings.collection.items:
        if item.book:
            books[item.book].append(item)
    return sorted(books.items(), key=lambda book: (-len(book[1]), book[0]))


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
    """Write the report, stop if an image is unreadable, and return the collection with its twins tied."""
    findings, _ = write_audit(collection, Destination(folder, ["audit"]), split, seed, executor)
    require_readable(collection, findings.survey)
    return group_duplicates(collection, findings.copies)


def write_audit(
    collection: Collection, destination: Destination, split: SplitConfig, seed: int, executor: Executor
) -> tuple[Findings, Path]:
    """Returns the findings and the report's folder."""
    destination.check(DUPLICATES, METRICS)
    findings = examine(collection, split, seed, executor)
    files: dict[str, Content] = {
        DUPLICATES: partial(write_duplicates, findings),
        METRICS: json.dumps(findings.metrics(), indent=2) + "\n",
    }
    return findings, destination.write(audit_page(findings, executor), files)
