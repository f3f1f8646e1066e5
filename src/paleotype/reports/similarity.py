"""The report of `similar`: a page, its figures and its tables."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from numpy.typing import NDArray

from paleotype.data.collection import Item
from paleotype.data.reading import page_name
from paleotype.evaluation.similarity import ClassSimilarity
from paleotype.reports.folders import Content, Destination
from paleotype.reports.pages import joined_script, render_page
from paleotype.reports.similarity_figures import class_marks, features_figure, heat_map_figure, spaced
from paleotype.spreadsheet import write_csv

FEATURES, HEAT_MAP, CLASSES, NEAREST = FILES = ("features.png", "classes.png", "classes.csv", "nearest.csv")
MOST_THUMBNAILS = 3000  # about 15 MB


@dataclass(frozen=True, slots=True)
class PageCard:
    """A page as the report shows it."""

    item: Item
    thumbnail: str
    answer: str  # the model's
    nearest: Sequence[tuple[int, float]] = ()  # places among the report's cards, and similarities

    @property
    def label(self) -> str:
        """The page's own label, or else the model's answer."""
        return self.item.label or self.answer


@dataclass(frozen=True)
class SimilarityReport:
    """What `similar` found. Pages are referred to by their places in `cards`."""

    name: str
    pages: int  # in the collection; any further cards are of pages from outside it
    cards: list[PageCard]
    asked: dict[str, int]  # by the name that each was asked about under
    plotted: list[int]
    projections: dict[str, NDArray]  # where each plotted page lies, by method
    classes: ClassSimilarity | None
    notes: list[str]

    def nearest_to(self, place: int) -> list[tuple[PageCard, float]]:
        """List a page's nearest pages with their similarities, best first."""
        return [(self.cards[other], similarity) for other, similarity in self.cards[place].nearest]


def write_similarity(report: SimilarityReport, destination: Destination) -> Path:
    """Write the page, the figures and the tables. Returns their folder."""
    plotted = [report.cards[place] for place in report.plotted]
    pictures = [base64.b64decode(card.thumbnail.partition(",")[2]) for card in plotted]
    labels = [card.label for card in plotted]
    files: dict[str, Content] = {FEATURES: features_figure(report.projections, labels, pictures).savefig}
    if classes := report.classes:
        rows = zip(classes.classes, classes.matrix.astype(float).round(4).tolist(), strict=True)
        files[HEAT_MAP] = heat_map_figure(classes).savefig
        files[CLASSES] = partial(
            write_csv, header=["class", *classes.classes], rows=[[name, *row] for name, row in rows]
        )
    if report.asked:
        header = ("query", "rank", "similarity", "path", "page", "label", "book")
        files[NEAREST] = partial(write_csv, header=header, rows=_nearest_rows(report))
    return destination.write(_page(report), files)


def _nearest_rows(report: SimilarityReport) -> Iterator[Sequence[object]]:
    for query, place in report.asked.items():
        for rank, (card, similarity) in enumerate(report.nearest_to(place), 1):
            item = card.item
            yield query, rank, round(similarity, 4), item.name, item.page, item.label, item.book


def _pictured(report: SimilarityReport) -> set[int]:
    """The pages whose thumbnails fit into the report: first those that a reader is likeliest to reach."""

    def with_neighbours(places: Iterable[int]) -> list[int]:
        return [each for place in places for each in (place, *dict(report.cards[place].nearest))]

    asked = with_neighbours(report.asked.values())[: MOST_THUMBNAILS // 2]
    order = [*report.plotted, *asked, *with_neighbours([*asked, *report.plotted]), *range(len(report.cards))]
    return set(list(dict.fromkeys(order))[:MOST_THUMBNAILS])


def _page(report: SimilarityReport) -> str:
    pictured = _pictured(report)
    data = {
        "pages": [
            {
                "name": page_name(card.item),
                "book": card.item.book or "",
                "label": card.label,
                "guessed": not card.item.label,
                "thumbnail": card.thumbnail if place in pictured else "",
                "nearest": [(other, round(similarity, 2)) for other, similarity in card.nearest],
            }
            for place, card in enumerate(report.cards)
        ],
        "asked": list(report.asked.values()),
        "plotted": report.plotted,
        "projections": {
            name: {"points": points.astype(float).round(4).tolist(), "pictured": spaced(points)}
            for name, points in report.projections.items()
        },
        "marks": class_marks([report.cards[place].label for place in report.plotted]),
    }
    return render_page("similar.html", report=report, data=data, **joined_script("similar"))
