"""The audit of a collection: what would stop its training, or make its scores mislead."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from paleotype.config.schema import SplitConfig
from paleotype.console import counted, listed
from paleotype.data.collection import Collection, Item
from paleotype.data.duplicates.grouping import group_duplicates
from paleotype.data.duplicates.search import Copies, find_copies
from paleotype.data.paths import folded
from paleotype.data.splits import crossing, leak_notes, split_collection
from paleotype.data.survey import Survey, survey_collection
from paleotype.data.tables import column_value
from paleotype.evaluation.shortcut import Shortcut, shortcut_score
from paleotype.inference.model_file import BLANK, DEFAULT_BUNDLED, model_path
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor

SOURCE = "source"  # the column that names a page's library, camera or data set
SPARSE = 0.25  # the share of strokes on a page, below which it is worth asking whether it is blank
# For each count, worst first: what one of the things counted is called, and what follows its name.
WORDS = {
    "pages": ("page", ""),
    "books": ("book", ""),
    "classes": ("class", ""),
    "missing_files": ("missing file", ""),
    "unreadable_pages": ("unreadable page", ""),
    "copies_with_different_labels": ("set", " of copies with different labels"),
    "books_across_the_split": ("book", " across the split"),
    "copies_across_the_split": ("set", " of copies across the split"),
    "pages_in_several_books": ("page", " found in several books"),
    "blank_pages": ("blank page", ""),
    "classes_from_one_source": ("class", " from one source"),
    "pages_with_an_exact_copy": ("page", " with an exact copy"),
    "pages_with_a_near_duplicate": ("page", " with a near-duplicate"),
}
ADVICE = {
    "missing_files": "Training does not start until each is restored, or taken out of the collection.",
    "unreadable_pages": "Training does not start until each is replaced or removed.",
    "copies_with_different_labels": "Correct the label that is wrong, or remove that copy.",
    "books_across_the_split": "A score on a book that was trained on is optimistic. "
    "Put each book on one side, or remove the split, and paleotype makes one by book.",
    "copies_across_the_split": "A model is scored on such a page after it has seen it. "
    "Remove one copy, or let paleotype split by book.",
    "pages_in_several_books": "Books that share a page are split as one. Remove a cover sheet or a colour "
    "chart, and give a book that is there twice one name.",
    "blank_pages": "A blank page has a label but shows no script. Take it out of the collection.",
    "classes_from_one_source": "A model can learn the source's camera in place of the script. "
    "Add books from another source.",
}


@dataclass(frozen=True)
class Tally:
    """One count of the audit, such as 1 and "blank page"."""

    count: int
    words: str
    key: str  # in `audit.json`

    @property
    def advice(self) -> str:
        """What to do about it. It is empty if nothing needs doing."""
        return ADVICE.get(self.key, "") if self.count else ""


@dataclass(frozen=True)
class Findings:
    """All that the audit found."""

    grouped: Collection  # as it was given, with its near-duplicates grouped
    collection: Collection  # under the split in use
    survey: Survey
    blank: list[Item]  # the pages with no writing, unless that is their label
    copies: list[Copies]
    shortcut: Shortcut | None
    notes: tuple[str, ...]  # those of the collection that no count repeats

    @property
    def missing(self) -> list[Item]:
        """The items whose files could not be opened."""
        return [item for item in self.collection.items if item.missing]

    @property
    def unreadable(self) -> list[Item]:
        """The pages that are there, but could not be decoded."""
        return [
            item for item in self.collection.items if item.key in self.survey.unreadable and not item.missing
        ]

    @property
    def readable(self) -> list[Item]:
        """The pages that were decoded."""
        return [item for item in self.collection.items if item.key in self.survey.pages]

    @property
    def conflicts(self) -> list[Copies]:
        """The sets of copies that have more than one label."""
        return [found for found in self.copies if len(found.labels) > 1 and not found.blank]

    @property
    def leaks(self) -> list[Copies]:
        """The sets of copies that lie in more than one split."""
        return [found for found in self.copies if len(found.splits) > 1 and not found.blank]

    @property
    def shared(self) -> list[Copies]:
        """The sets of copies that lie in more than one book, the widest first."""
        shared = (found for found in self.copies if len(found.books) > 1 and not found.blank)
        return sorted(shared, key=lambda found: -len(found.books))

    @property
    def crossing_books(self) -> list[str]:
        """The books that have pages in more than one split."""
        return crossing(self.collection.items, lambda item: item.book)

    @cached_property
    def sources(self) -> dict[str, Counter[str]]:
        """Each class's pages by source. Pages without one count under the empty name."""
        spellings: dict[str, str] = {}
        sources: dict[str, Counter[str]] = defaultdict(Counter)
        for item in self.collection.items:
            source = column_value(item, SOURCE)
            sources[item.label][spellings.setdefault(folded(source), source)] += 1
        return dict(sorted(sources.items())) if any(spellings) else {}

    @property
    def one_source_classes(self) -> dict[str, str]:
        """The classes whose pages all come from one source, and that source.

        There are none if the whole collection has one source, as that then tells no class from another.
        """
        several = len({source for found in self.sources.values() for source in found}) > 1
        alone = {label: min(found) for label, found in self.sources.items() if several and len(found) == 1}
        return {label: source for label, source in alone.items() if source}

    def counts(self) -> dict[str, int]:
        """Count the collection and each kind of fault, by the keys of `audit.json`, worst first."""
        items = self.collection.items
        keys = Counter(item.key for item in self.readable)
        return {
            "pages": len(items),
            "books": len({item.book for item in items} - {None}),
            "classes": len(self.collection.classes),
            "missing_files": len(self.missing),
            "unreadable_pages": len(self.unreadable),
            "copies_with_different_labels": len(self.conflicts),
            "books_across_the_split": len(self.crossing_books),
            "copies_across_the_split": len(self.leaks),
            "pages_in_several_books": len(self.shared),
            "blank_pages": len(self.blank),
            **({"classes_from_one_source": len(self.one_source_classes)} if self.sources else {}),
            "pages_with_an_exact_copy": sum(count for count in keys.values() if count > 1),
            "pages_with_a_near_duplicate": sum(len(found.items) for found in self.copies if not found.exact),
        }

    def tallies(self) -> list[Tally]:
        """Give each count with the words that follow its number."""
        return [
            Tally(count, counted(count, WORDS[key][0]).partition(" ")[2] + WORDS[key][1], key)
            for key, count in self.counts().items()
        ]

    def problems(self) -> list[str]:
        """Say what to fix and how, worst first."""
        named = {"classes_from_one_source": f" ({listed(list(self.one_source_classes), 20)})"}
        return [
            f"{tally.count:,} {tally.words}{named.get(tally.key, '')}. {tally.advice}"
            for tally in self.tallies()
            if tally.advice
        ]

    def metrics(self) -> dict[str, float]:
        """Return the content of `audit.json`: the counts and the shortcut score."""
        scores = ("random", "in_use", "chance") if self.shortcut else ()
        return {
            **self.counts(),
            **{f"shortcut_{name}": round(getattr(self.shortcut, name), 4) for name in scores},
        }


def examine(collection: Collection, split: SplitConfig, seed: int, executor: Executor) -> Findings:
    """Audit a collection under its own split, or else under the one that `split` and `seed` make."""
    survey = survey_collection(collection, executor)
    copies = find_copies(collection, survey, executor)
    in_use = grouped = group_duplicates(collection, copies)
    if any(item.split in ("train", None) for item in in_use.items):  # a test set alone has nothing to split
        in_use = split_collection(in_use, split, seed)
    unsplit = collection.having(replace(item, split=None) for item in collection.items)
    at_random = split_collection(unsplit, SplitConfig(by="page"), seed)

    placed = {(item.name, item.page): item for item in in_use.items}
    copies = [
        replace(found, items=tuple(placed[item.name, item.page] for item in found.items)) for found in copies
    ]
    repeated = {*grouped.notes, *leak_notes(in_use)} - set(collection.notes)
    notes = tuple(note for note in in_use.notes if note not in repeated)
    blank, shortcut = _blank_pages(in_use, survey, executor), shortcut_score(at_random, in_use, survey)
    return Findings(grouped, in_use, survey, blank, copies, shortcut, notes)


def _blank_pages(collection: Collection, survey: Survey, executor: Executor) -> list[Item]:
    """Find the pages that `classify` calls blank. Only its model tells stains and tears from writing."""
    pages = [item for item in collection.items if item.key in survey.pages and folded(item.label) != BLANK]
    blank = {key for key, page in survey.pages.items() if page.blank}
    sparse = {
        item.key: item.ref
        for item in pages
        if item.key not in blank and survey.pages[item.key].features.stroke_share < SPARSE
    }
    if sparse:
        answers = executor.map(Model(model_path(DEFAULT_BUNDLED), 1).classify_page, sparse.values())
        blank |= {key for key, answer in zip(sparse, answers, strict=True) if answer.status == "blank"}
    return [item for item in pages if item.key in blank]
