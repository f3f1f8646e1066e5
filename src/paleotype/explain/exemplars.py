"""The inputs of a collection that most activate each class, and those most like a page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from paleotype.console import counted, listed, progress
from paleotype.data.collection import Collection, Item
from paleotype.data.reading import page_name
from paleotype.errors import UnreadableImageError
from paleotype.explain.logits import log_odds, run_in_batches
from paleotype.explain.panels import MEDIUM, InapplicableError, Panel, Tile, TileRow, resized
from paleotype.explain.subject import Subject
from paleotype.heads import Head
from paleotype.inference.model_file import EMBEDDING
from paleotype.inference.predictor import Model
from paleotype.io.decoding import read_scan
from paleotype.io.scan import Grey, Scan
from paleotype.parallel import Executor
from paleotype.views.inputs import Inputs, cut_inputs

MOST_CLASSES = 24


@dataclass(frozen=True)
class BestInputs:
    """A page's best input for each class and, last, its most similar one. It holds no pixels."""

    item: Item
    indices: NDArray
    values: NDArray
    taken: NDArray  # for each class, whether the model takes that input for it


@dataclass(frozen=True)
class Search:
    """What one pass over a collection found."""

    pages: list[BestInputs]
    remark: str  # about pages that were left out


def search(subject: Subject, collection: Collection, executor: Executor) -> Search:
    """Run the model on every page of a collection, for both kinds of panel."""
    embedding = None
    if subject.written:
        pointed_at = (subject.at or subject.patch) and not subject.classical
        outputs = subject.model.run(subject.focus.pixels[None]) if pointed_at else subject.outputs
        embedding = outputs[EMBEDDING].mean(axis=0)
    spread = subject.model.references.spread if subject.model.references else np.ones(1)
    found = executor.map(partial(_best, subject.model, subject.head, embedding, spread), collection.items)
    pages = list(progress(found, "searching", len(collection)))
    left_out = [short_name(item) for item, best in zip(collection.items, pages, strict=True) if best is None]
    if len(left_out) == len(pages):
        raise InapplicableError(
            f"every page of {collection.name} is blank or unreadable. Run `paleotype audit`"
        )
    remark = f" Left out as blank or unreadable: {listed(left_out, 3)}." if left_out else ""
    return Search([best for best in pages if best], remark)


def typical_panels(subject: Subject, found: Search, count: int) -> list[Panel]:
    """Show the inputs that most activate each class."""
    classes, names = subject.classes(MOST_CLASSES), subject.head.classes
    # A short row is better than one filled up with other scripts.
    taken = {number: [best for best in found.pages if best.taken[number]] for number in classes}
    rows = [TileRow(_tiles(subject.model, pages, n, count), names[n]) for n, pages in taken.items() if pages]
    absent = listed([names[number] for number, pages in taken.items() if not pages], 8)
    if not rows:
        raise InapplicableError(f"the model takes no {subject.noun} for {absent}. Give a larger collection")
    caption = (
        f"The {subject.nouns} that most activate each class, among {counted(len(found.pages), 'image')},"
        " with few from any one book. Below each are its label and its file."
        f"{absent and f' None was taken for {absent}.'}{subject.some_classes(classes)}{found.remark}"
    )
    return [Panel("typical", f"The most typical {subject.nouns}", caption, rows)]


def similar_panels(subject: Subject, found: Search, count: int) -> list[Panel]:
    """Show the inputs whose embeddings are nearest to the page's."""
    page = subject.page
    others = [best for best in found.pages if best.item.key != page.key]
    if not others:
        raise InapplicableError("the collection holds no other page. Give a larger one")
    shown = _picture(page.scan, page.inputs, 0) if subject.classical else subject.focus.pixels
    what = subject.focus.name if (subject.at or subject.patch) else "this image"
    rows = [
        TileRow([Tile(shown)], what.capitalize()),
        TileRow(_tiles(subject.model, others, -1, 2 * count), "The nearest first"),
    ]
    caption = (
        f"The {subject.nouns} nearest to {what} in the model's features, with few from any one book."
        f" Below each are its label and its file.{found.remark}"
    )
    return [Panel("similar", f"The most similar {subject.nouns}", caption, rows)]


def short_name(item: Item) -> str:
    """Name a page by the end of its path, as an explanation may be sent to others."""
    return "/".join(page_name(item).split("/")[-2:])


def _best(
    model: Model, head: Head, embedding: NDArray | None, spread: NDArray, item: Item
) -> BestInputs | None:
    try:
        inputs = cut_inputs(read_scan(item.ref, model.long_side), model.info.view).pixels
    except UnreadableImageError:
        return None
    if not len(inputs):
        return None
    # A second input of a whole page is only its mirror image.
    outputs = run_in_batches(model, inputs[:1] if model.info.view.name == "page" else inputs)
    offsets = (outputs[EMBEDDING] - (0 if embedding is None else embedding)) / spread
    odds = log_odds(outputs[head.name], head)
    values = np.column_stack([odds, -np.linalg.norm(offsets, axis=1)])
    at_best = odds[odds.argmax(axis=0)]
    taken = at_best.diagonal() >= np.minimum(at_best.max(axis=1), 0)  # it leads, or is likelier than not
    return BestInputs(item, values.argmax(axis=0), values.max(axis=0), taken)


def _tiles(model: Model, pages: Sequence[BestInputs], column: int, count: int) -> list[Tile]:
    # One book would otherwise fill a row, so each further page of it has to beat more of the other books.
    shown: Counter[str] = Counter()
    ranked = []
    for rank, best in enumerate(sorted(pages, key=lambda best: -best.values[column])):
        ranked.append((rank + count * shown[best.item.group], rank, best))
        shown[best.item.group] += 1
    tiles = []
    for _, _, best in sorted(sorted(ranked, key=lambda entry: entry[:2])[:count], key=lambda entry: entry[1]):
        scan = read_scan(best.item.ref, model.long_side)
        pixels = _picture(scan, cut_inputs(scan, model.info.view), best.indices[column])
        name = short_name(best.item)
        tiles.append(Tile(pixels, f"{best.item.label}\n{name.removeprefix(f'{best.item.label}/')}"))
    return tiles


def _picture(scan: Scan, inputs: Inputs, index: int) -> Grey:
    """Return the input or, for a histogram, a detail from the middle of what it describes."""
    if inputs.pixels.ndim == 3:
        return inputs.pixels[index]
    start, end = (inputs.boxes[index].reshape(2, 2) / scan.reduction).clip(0, scan.pixels.shape[::-1])
    side = max(1, int(min(*(end - start), max((end - start).max() / 4, MEDIUM))))
    left, top = ((start + end - side) / 2).clip(0).astype(int)
    return resized(scan.pixels[top : top + side, left : left + side], MEDIUM)
