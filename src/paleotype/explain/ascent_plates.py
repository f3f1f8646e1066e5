"""The plates of gradient ascent."""

from collections.abc import Sequence

from paleotype.errors import PaleotypeError
from paleotype.explain.ascent import STEPS, Ascended, ascend_classes, ascend_filters
from paleotype.explain.features import liveliest
from paleotype.explain.layers import Layer, OpenedModel
from paleotype.explain.plates import Plate, Row, Tile
from paleotype.explain.strokes import Pen
from paleotype.explain.subject import Subject
from paleotype.training.export import rebuild

METHOD = "Random pen strokes, bent and moved by gradient ascent"


def class_plates(subject: Subject, most: int, steps: int = STEPS) -> list[Plate]:
    info, head, classes = subject.model.info, subject.head, subject.classes(most)
    network = rebuild(subject.model.content)
    made = ascend_classes(network, Pen.of(info.view), info.heads.index(head), head, classes, steps)
    caption = (
        f"{METHOD} until the model takes them for each class. They caricature what it looks for, and are no"
        " sample of the class. Below each is its lead over the other classes, before and after."
    )
    tiles = _tiles(made, [head.classes[number] for number in classes])
    return [
        Plate(
            "classes", "What each class looks for", caption + subject.some_classes(classes), [Row(tiles)], 208
        )
    ]


def filter_plates(
    subject: Subject, opened: OpenedModel, layers: Sequence[Layer], filters: Sequence[int], most: int
) -> list[Plate]:
    """With no layers given, an early, a middle and the last; with no filters, the page's liveliest."""
    depth = len(opened.layers)
    layers = layers or [opened.layers[index] for index in sorted({depth // 4, depth // 2, depth - 1})]
    for layer in layers:
        if filters and max(filters) >= layer.filters:
            raise PaleotypeError(
                f"There is no filter {max(filters)} in {layer.title}. Give 0 to {layer.filters - 1}."
            )
    maps = opened.feature_maps(subject.focus.pixels) if subject.written else None
    network, pen, rows = rebuild(subject.model.content), Pen.of(subject.model.info.view), []
    for layer in layers:
        chosen = filters or (liveliest(maps[layer]) if maps else range(layer.filters))[:most]
        made = ascend_filters(network, pen, layer, chosen)
        rows.append(Row(_tiles(made, [f"filter {number}" for number in chosen]), layer.title))
    caption = f"{METHOD} to excite one filter. Below each is the filter's mean response, before and after."
    return [Plate("filters", "What filters look for", caption, rows)]


def _tiles(made: Ascended, names: Sequence[str]) -> list[Tile]:
    return [
        Tile(pixels, f"{name}\n{before:.1f} → {after:.1f}")
        for pixels, name, before, after in zip(made.pixels, names, made.before, made.after, strict=True)
    ]
