"""Lay a collection out in a model's features, find the nearest pages to others, and write the report."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from paleotype.console import counted
from paleotype.data.collection import Collection, Item
from paleotype.data.reading import find_table, page_name, read_collection
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.evaluation.leaks import marks_of
from paleotype.evaluation.similarity import Space, class_similarity, nearest, planes, spread_sample
from paleotype.inference.batch.sources import common_folder, normalised
from paleotype.inference.embeddings import featureless, features_of
from paleotype.inference.predictor import Model
from paleotype.io.decoding import count_pages
from paleotype.io.folders import IMAGE_SUFFIXES, find_images
from paleotype.io.pages import file_page
from paleotype.parallel import Executor
from paleotype.reports.folders import Destination
from paleotype.reports.similarity import FILES, Likeness, Neighbours, Shown, write_likeness

FEWEST_PAGES = 3
MOST_PLOTTED = 800


def find_similar(
    model: Model,
    source: Path,
    queries: Sequence[Path],
    folder: Path | None,
    *,
    top: int,
    other_books: bool = False,
    seed: int = 0,
    executor: Executor = Executor(),
) -> tuple[Likeness, Path]:
    """Returns what was found, and the report's folder.

    With `other_books`, a page's neighbours are one from each book, and none from its own.
    """
    collection = _read(source)
    name = normalised(queries[0]).stem if queries else collection.name
    about = (path.resolve() for path in (source, *queries))
    destination = Destination.of(folder, "similarity", name, model.identity, *about)
    destination.check_apart_from(source)
    destination.check(*FILES)
    asked, asked_embeddings, asked_notes = _look(model, _unlabelled(list(find_images(queries))), executor)
    if queries and not asked:
        raise PaleotypeError(
            f"There is nothing to compare in {' or '.join(asked_notes) or 'a folder without scans'}. "
            "Give a page with writing on it."
        )
    pages, embeddings, left_out = _look(model, collection.items, executor)
    if len(pages) < FEWEST_PAGES:
        raise PaleotypeError(
            f"{source} has {counted(len(pages), 'page')} with writing. Give at least {FEWEST_PAGES}."
        )
    space, items = Space.of(embeddings), [page.item for page in pages]
    places = {(item.ref.identity, item.page): place for place, item in enumerate(items)}
    groups = [(other_books and item.book) or place for place, item in enumerate(items)]

    def neighbours(page: Shown, embedding: np.ndarray, among: Sequence[int]) -> Neighbours:
        own = places.get((page.item.ref.identity, page.item.page))
        alike = space.similarities(embedding)[among]
        found = nearest(alike, [groups[place] for place in among], None if own is None else groups[own], top)
        return Neighbours(page, [(pages[among[place]], float(alike[place])) for place in found])

    plotted = spread_sample(items, MOST_PLOTTED, seed)
    notes = [f"Left out {phrase}." for phrase in (*asked_notes, *left_out)]
    if len(plotted) < len(pages):
        notes.append(f"The plots show {len(plotted):,} of the {len(pages):,} pages.")
    seen = set(model.info.seen)
    if learned := sum(bool(marks_of(item) & seen) for item in items):
        notes.append(
            f"The model learned from {learned:,} of these pages or their books, "
            "so the classes lie further apart than they will on new books."
        )
    likeness = Likeness(
        collection.name,
        len(pages),
        asked=[neighbours(*each, range(len(pages))) for each in zip(asked, asked_embeddings, strict=True)],
        plotted=[neighbours(pages[place], embeddings[place], plotted) for place in plotted],
        planes=planes(space.points[plotted], seed),
        classes=class_similarity(items, space.points),
        notes=notes,
    )
    return likeness, write_likeness(likeness, destination)


def _read(source: Path) -> Collection:
    """A collection, or a plain folder of scans."""
    if source.is_file() and source.suffix.lower() in IMAGE_SUFFIXES:
        raise PaleotypeError(f"{source} is a scan. Give the collection first, and then the page.")
    if source.is_dir() and not find_table(source):
        images = list(find_images([source]))
        if all(path.parent == source for path in images):
            return Collection(source.resolve().name, tuple(_unlabelled(images)))
    return read_collection(source)


def _unlabelled(paths: Sequence[Path]) -> list[Item]:
    """Named from the folder that holds them all, as every book has its 01.jpg."""
    items, root = [], common_folder(paths) if paths else Path()
    for path in paths:
        count, name = 1, normalised(path).relative_to(root).as_posix()
        with suppress(UnreadableImageError):  # reported once it is decoded
            count = count_pages(file_page(path))
        items += [
            Item(file_page(path, page), name, name, "", name if count > 1 else None)
            for page in range(1, count + 1)
        ]
    return items


def _look(
    model: Model, items: Sequence[Item], executor: Executor
) -> tuple[list[Shown], np.ndarray, list[str]]:
    """The pages that have writing, their embeddings, and phrases for the others."""
    features = features_of(model, [item.ref for item in items], executor)
    kept = [(item, each) for item, each in zip(items, features, strict=True) if each.embedding is not None]
    return (
        [Shown(item, each.thumbnail, each.prediction.label or "") for item, each in kept],
        np.array([each.embedding for _, each in kept]),
        list(featureless([page_name(item) for item in items], features)),
    )
