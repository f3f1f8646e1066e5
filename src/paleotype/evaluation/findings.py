"""What an audit found in a collection."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass

from paleotype.collection.items import Collection, Item
from paleotype.collection.split_notes import crossing
from paleotype.collection.survey import Survey
from paleotype.collection.twins.finding import Copies
from paleotype.evaluation.shortcut import Shortcut


@dataclass(frozen=True)
class Findings:
    collection: Collection  # under the split in use
    survey: Survey
    copies: list[Copies]
    shortcut: Shortcut | None

    @property
    def unreadable(self) -> list[Item]:
        return [item for item in self.collection.items if item.key in self.survey.unreadable]

    @property
    def readable(self) -> list[Item]:
        return [item for item in self.collection.items if item.key in self.survey.looks]

    @property
    def blank(self) -> list[Item]:
        return [item for item in self.readable if self.survey.looks[item.key].blank]

    @property
    def conflicts(self) -> list[Copies]:
        return [found for found in self.copies if len(found.labels) > 1 and not found.blank]

    @property
    def leaks(self) -> list[Copies]:
        return [found for found in self.copies if len(found.splits) > 1 and not found.blank]

    @property
    def crossing_books(self) -> list[str]:
        return crossing(self.collection.items, lambda item: item.book)

    def by_class(self) -> dict[str, list[Item]]:
        items = defaultdict(list)
        for item in self.collection.items:
            items[item.label].append(item)
        return dict(sorted(items.items()))

    def counts(self) -> dict[str, int]:
        items = self.collection.items
        keys = Counter(item.key for item in self.readable)
        return {
            "pages": len(items),
            "books": len({item.book for item in items} - {None}),
            "classes": len(self.collection.classes),
            "unreadable_pages": len(self.unreadable),
            "blank_pages": len(self.blank),
            "pages_with_an_exact_copy": sum(count for count in keys.values() if count > 1),
            "pages_with_a_near_duplicate": sum(len(found.items) for found in self.copies if not found.exact),
            "copies_with_different_labels": len(self.conflicts),
            "copies_across_the_split": len(self.leaks),
            "books_across_the_split": len(self.crossing_books),
        }

    def metrics(self) -> dict[str, float]:
        shortcut = asdict(self.shortcut) if self.shortcut else {}
        return {**self.counts(), **{f"shortcut_{name}": round(value, 4) for name, value in shortcut.items()}}
