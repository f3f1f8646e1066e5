"""The heat map of classes, and the plots of a model's features."""

import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from numpy.typing import NDArray
from PIL import Image

from paleotype.evaluation.similarity import ClassSimilarity
from paleotype.reports.figures import drawable

# The numbers of colours and shapes share no factor, so 63 classes all differ.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222", "#7b3294", "#8c8c2f")
SHAPES = {"●": "o", "■": "s", "▲": "^", "◆": "D", "▼": "v", "★": "*", "✚": "P"}
THUMBNAIL_GAP = 0.14  # of a plot's side
THUMBNAIL_POINTS = 42
MOST_WRITTEN = 20  # classes, for figures in the heat map's cells


def class_marks(labels: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Give a colour and a shape to each class."""
    return dict(zip(sorted(set(labels)), zip(cycle(COLOURS), cycle(SHAPES)), strict=False))


def spaced(plane: NDArray) -> list[int]:
    """Choose points that are far enough apart for a thumbnail each, the most crowded first."""
    gaps = np.abs(plane[:, None] - plane).max(axis=2)
    chosen: list[int] = []
    for place in np.argsort(-(gaps < THUMBNAIL_GAP / 3).sum(axis=1), kind="stable").tolist():
        if (gaps[place, chosen] > THUMBNAIL_GAP).all():
            chosen.append(place)
    return chosen


def features_figure(
    projections: Mapping[str, NDArray], labels: Sequence[str], jpegs: Sequence[bytes]
) -> Figure:
    """Draw each projection twice: as points, and as thumbnails, which would hide the points."""
    marks = class_marks(labels)
    figure = Figure((13, 11.5), layout="constrained")
    for (name, plane), (dots, pictures) in zip(projections.items(), figure.subplots(2, 2), strict=True):
        handles = []
        for label, (colour, shape) in marks.items():
            own = plane[np.array(labels) == label]
            handles.append(dots.scatter(*own.T, 24, colour, marker=SHAPES[shape], alpha=0.8, linewidths=0))
        for place in spaced(plane):
            pixels = np.asarray(Image.open(io.BytesIO(jpegs[place])).convert("RGB"))
            image = OffsetImage(pixels, zoom=THUMBNAIL_POINTS / max(pixels.shape))
            frame = {"edgecolor": marks[labels[place]][0], "linewidth": 2.5}
            pictures.add_artist(AnnotationBbox(image, plane[place], pad=0.1, bboxprops=frame))
        for axes, title in ((dots, name), (pictures, f"{name}, with thumbnails")):
            axes.set(title=title, xticks=[], yticks=[], xlim=(-0.08, 1.08), ylim=(-0.08, 1.08))
    if len(marks) <= len(COLOURS) * len(SHAPES):
        names, families = drawable(marks)
        font = {"family": families, "size": min(10, 500 / len(names))}
        legend = figure.legend(
            handles, names, loc="outside right upper", frameon=False, markerscale=1.5, prop=font
        )
        for text in legend.get_texts():
            text.set_parse_math(False)  # a dollar sign in a class name is text
    return figure


def heat_map_figure(similarity: ClassSimilarity) -> Figure:
    """Draw the similarity of each two classes."""
    names, families = drawable(similarity.classes)
    count = len(names)
    side = min(3.5 + 0.42 * count, 20)
    figure = Figure((side + 1, side), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(similarity.matrix, cmap="RdBu", vmin=-1, vmax=1)
    figure.colorbar(image, shrink=0.6, label="cosine of the classes' mean features")
    text: dict[str, Any] = {"parse_math": False, "family": families, "fontsize": min(10, 900 / count)}
    axes.set_xticks(range(count), names, rotation=45, ha="right", rotation_mode="anchor", **text)
    axes.set_yticks(range(count), names, **text)
    axes.set_title("Similarity between classes")
    if count <= MOST_WRITTEN:
        for (row, column), value in np.ndenumerate(similarity.matrix):
            colour = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:z.2f}", ha="center", va="center", color=colour, fontsize=8)
    return figure
