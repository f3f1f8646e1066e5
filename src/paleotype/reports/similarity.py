"""The report of `similar`: a page, its figures and its tables."""

import base64
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure
from numpy.typing import NDArray

from paleotype.data.collection import Item
from paleotype.data.reading import page_name
from paleotype.evaluation.similarity import ClassSimilarity
from paleotype.reports.folders import Content, Destination
from paleotype.reports.pages import joined_script, render_page
from paleotype.reports.similarity_figures import class_marks, features_figure, heat_map_figure, spaced
from paleotype.spreadsheet import write_csv

FEATURES, HEAT_MAP, CLASSES, NEAREST = FILES = ("features.png", "classes.png", "classes.csv", "nearest.csv")


@dataclass(frozen=True, slots=True)
class Shown:
    item: Item
    thumbnail: str
    answer: str  # the model's

    @property
    def label(self) -> str:
        return self.item.label or self.answer


@dataclass(frozen=True)
class Neighbours:
    page: Shown
    nearest: list[tuple[Shown, float]]


@dataclass(frozen=True)
class Likeness:
    name: str
    pages: int
    asked: list[Neighbours]
    plotted: list[Neighbours]  # among themselves
    planes: dict[str, NDArray]  # where each plotted page lies, by method
    classes: ClassSimilarity | None
    notes: list[str]


def write_likeness(likeness: Likeness, destination: Destination) -> Path:
    """Returns the folder."""
    pages = [each.page for each in likeness.plotted]
    pictures = [base64.b64decode(page.thumbnail.partition(",")[2]) for page in pages]
    figures = {FEATURES: features_figure(likeness.planes, [page.label for page in pages], pictures)}
    tables: dict[str, tuple[Sequence[str], Iterable[Sequence[object]]]] = {}
    if classes := likeness.classes:
        figures[HEAT_MAP] = heat_map_figure(classes)
        rows = zip(classes.classes, classes.matrix.astype(float).round(4).tolist(), strict=True)
        tables[CLASSES] = ["class", *classes.classes], ([name, *row] for name, row in rows)
    if likeness.asked:
        header = ("query", "rank", "similarity", "path", "page", "label", "book")
        tables[NEAREST] = header, _nearest_rows(likeness.asked)

    files: dict[str, Content] = {name: partial(_save, figure) for name, figure in figures.items()}
    files |= {name: partial(write_csv, header=header, rows=rows) for name, (header, rows) in tables.items()}
    return destination.write(_page(likeness), files)


def _save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page has such names in full
        figure.savefig(path)


def _nearest_rows(queries: list[Neighbours]) -> Iterator[Sequence[object]]:
    for asked in queries:
        for rank, (page, alike) in enumerate(asked.nearest, 1):
            query, item = page_name(asked.page.item), page.item
            yield query, rank, round(alike, 4), item.name, item.page, item.label, item.book


def _page(likeness: Likeness) -> str:
    pages = [each.page for each in likeness.plotted]
    places = {page: place for place, page in enumerate(pages)}
    data = {
        "pages": [
            {
                "name": page_name(each.page.item),
                "label": each.page.label,
                "thumbnail": each.page.thumbnail,
                "nearest": [(places[page], round(alike, 2)) for page, alike in each.nearest],
            }
            for each in likeness.plotted
        ],
        "planes": {
            name: {"points": plane.astype(float).round(4).tolist(), "pictured": spaced(plane)}
            for name, plane in likeness.planes.items()
        },
        "marks": class_marks([page.label for page in pages]),
    }
    return render_page("similar.html", likeness=likeness, data=data, **joined_script("similar"))
