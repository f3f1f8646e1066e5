"""The panels of feature maps."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.explain.layers import Layer, OpenedModel
from paleotype.explain.panels import SMALL, Panel, Tile, TileRow
from paleotype.explain.subject import Subject

IN_OVERVIEW = 9  # filters of each layer
READING = (
    "Lighter is stronger, and each map has its own scale. Below it are the filter's number and its peak."
)


def feature_panels(subject: Subject, opened: OpenedModel, layers: Sequence[Layer]) -> list[Panel]:
    """Every filter of the given layers; with none given, a few of each layer."""
    focus = subject.focus
    maps = opened.feature_maps(focus.pixels)
    given = Tile(focus.pixels, "input")
    if not layers:
        rows = [
            TileRow([given, *_tiles(maps[layer], liveliest(maps[layer])[:IN_OVERVIEW])], layer.title)
            for layer in opened.layers
        ]
        caption = f"The filters of each layer whose response varies most over {focus.name}. {READING}"
        return [Panel("features", "Feature maps", caption, rows, SMALL)]
    return [
        Panel(
            f"features-{layer.number}",
            f"Feature maps of {layer.title}",
            f"Where each of its {layer.filters} filters responds to {focus.name}. {READING}",
            [TileRow([given, *_tiles(maps[layer], range(layer.filters))])],
            SMALL,
        )
        for layer in layers
    ]


def liveliest(maps: NDArray) -> list[int]:
    """The filters in order of how much their response varies: one that answers to bare paper tells little."""
    return np.argsort(-maps.std(axis=(1, 2)), kind="stable").tolist()


def _tiles(maps: NDArray, filters: Sequence[int]) -> list[Tile]:
    tiles = []
    for number in filters:
        peak = float(maps[number].max())
        levels = (255 * maps[number] / max(peak, 1e-6)).astype(np.uint8)
        # Cividis grows steadily lighter, and looks much the same to colour-blind readers.
        tiles.append(
            Tile(cv2.applyColorMap(levels, cv2.COLORMAP_CIVIDIS)[..., ::-1].copy(), f"{number}: {peak:.1f}")
        )
    return tiles
