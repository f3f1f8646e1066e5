"""Find the nearest pages of a collection to each of its own and to others, and report them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from paleotype.console import counted
from paleotype.data.collection import Collection, Item
from paleotype.data.label_files import find_table
from paleotype.data.reading import page_name, read_collection
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.evaluation.leaks import marks_of
from paleotype.evaluation.similarity import Space, class_similarity, nearest, projections, spread_sample
from paleotype.inference.embeddings import featureless, features_of
from paleotype.inference.predictor import Model
from paleotype.io.decoding import count_pages
from paleotype.io.folders import find_images
from paleotype.io.locations import common_folder, name_below, normalised
from paleotype.io.signatures import SCAN_SUFFIXES
from paleotype.io.sources import list_pages
from paleotype.parallel import Executor
from paleotype.reports.folders import Destination
from paleotype.reports.similarity import FILES, PageCard, SimilarityReport, write_similarity

FEWEST_PAGES = 3
MOST_PLOTTED = 800
NO_GROUP = -1


def find_similar(
    model: Model,
    source: Path,
    queries: Sequence[Path],
    folder: Path | None,
    *,
    top: int,
    other_books: bool = False,
    seed: int = 0,
    encoding: str | None = None,
    executor: Executor = Executor(),
) -> tuple[SimilarityReport, Path]:
    """Find the `top` nearest pages to each page, and write the report. Returns it and its folder.

    With `other_books`, a page's neighbours are one from each book, and none from its own.
    """
    collection = _read(source, encoding)
    name = normalised(queries[0]).stem if queries else collection.name
    about = (path.resolve() for path in (source, *queries))
    destination = Destination.of(folder, "similarity", name, model.identity, *about)
    destination.check_apart_from(source)
    destination.check(*FILES)
    asked, asked_embeddings, asked_notes = _embed(model, _unlabelled(queries), executor)
    if queries and not asked:
        raise PaleotypeError(
            f"There is nothing to compare in {' or '.join(asked_notes) or 'a folder without scans'}. "
            "Give a page with writing on it."
        )
    pages, embeddings, left_out = _embed(model, collection.items, executor)
    if len(pages) < FEWEST_PAGES:
        raise PaleotypeError(
            f"{source} has {counted(len(pages), 'page')} with writing. Give at least {FEWEST_PAGES}."
        )
    space, items = Space.of(embeddings), [page.item for page in pages]
    # A page that is asked about from outside the collection gets a place after all of its pages.
    places = {(item.ref.identity, item.page): place for place, item in enumerate(items)}
    outside = [at for at, page in enumerate(asked) if (page.item.ref.identity, page.item.page) not in places]
    places |= {
        (asked[at].item.ref.identity, asked[at].item.page): len(items) + n for n, at in enumerate(outside)
    }
    points = np.vstack([space.points, *(space.place(asked_embeddings[at]) for at in outside)])
    groups = _groups(items, other_books)
    own_groups = np.append(groups, [NO_GROUP] * len(outside))
    cards = [
        replace(page, nearest=found)
        for page, found in zip(
            [*pages, *(asked[at] for at in outside)],
            nearest(space.points, points, groups, own_groups, top),
            strict=True,
        )
    ]
    asked_places = {page_name(page.item): places[page.item.ref.identity, page.item.page] for page in asked}
    plotted = _plotted(cards, list(asked_places.values()), seed)
    notes = [f"Left out {phrase}." for phrase in (*asked_notes, *left_out)]
    if len(plotted) < len(cards):
        notes.append(
            f"The plots show {len(plotted):,} of the {len(cards):,} pages. Nearest pages are found among all."
        )
    seen = set(model.info.seen)
    if learned := sum(bool(marks_of(item) & seen) for item in items):
        notes.append(
            f"The model learned from {learned:,} of these pages or their books, "
            "so the classes lie further apart than they will on new books."
        )
    report = SimilarityReport(
        collection.name,
        len(items),
        cards,
        asked_places,
        plotted,
        projections(points[plotted], seed),
        class_similarity(items, space.points),
        notes,
    )
    return report, write_similarity(report, destination)


def _groups(items: Sequence[Item], by_book: bool) -> NDArray[np.int64]:
    numbers: dict[object, int] = {}
    names = ((by_book and item.book) or place for place, item in enumerate(items))
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def _plotted(cards: Sequence[PageCard], asked: list[int], seed: int) -> list[int]:
    """The pages that were asked about and their neighbours, and then a sample from each class."""
    neighbours = (other for place in asked for other, _ in cards[place].nearest)
    first = list(dict.fromkeys([*asked, *neighbours]))[: MOST_PLOTTED // 2]
    others = sorted(set(range(len(cards))) - set(first))
    sample = spread_sample([cards[place].item for place in others], MOST_PLOTTED - len(first), seed)
    return sorted([*first, *(others[place] for place in sample)])


def _read(source: Path, encoding: str | None) -> Collection:
    """A collection, or a plain folder of scans."""
    if source.is_file() and source.suffix.lower() in SCAN_SUFFIXES:
        raise PaleotypeError(f"{source} is a scan. Give the collection first, and then the page.")
    if (
        source.is_dir()
        and not find_table(source)
        and all(path.parent == source for path in find_images([source]))
    ):
        return Collection(source.resolve().name, tuple(_unlabelled([source])))
    return read_collection(source, encoding, allow_missing=True)


def _unlabelled(sources: Sequence[Path]) -> list[Item]:
    """Named from the folder that holds them all, as every book has its 01.jpg."""
    refs = {ref.identity: ref for source in sources for ref in list_pages(source)}
    items, root = [], common_folder(refs)
    for ref in refs.values():
        count, name = 1, name_below(ref, root).as_posix()
        with suppress(UnreadableImageError):  # reported once it is decoded
            count = count_pages(ref)
        book = name if count > 1 else ref.book and Path(ref.book).name
        items += [Item(ref.at_page(page), name, name, "", book) for page in range(1, count + 1)]
    return items


def _embed(
    model: Model, items: Sequence[Item], executor: Executor
) -> tuple[list[PageCard], NDArray, list[str]]:
    """The pages that have writing, their embeddings, and phrases for the others."""
    features = features_of(model, [item.ref for item in items], executor)
    kept = [(item, each) for item, each in zip(items, features, strict=True) if each.embedding is not None]
    return (
        [PageCard(item, each.thumbnail, each.prediction.label or "") for item, each in kept],
        np.array([each.embedding for _, each in kept]),
        list(featureless([page_name(item) for item in items], features)),
    )
