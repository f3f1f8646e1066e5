"""The layers inside a model file's graph, and their feature maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import onnx
from numpy.typing import NDArray

from paleotype.console import listed
from paleotype.errors import PaleotypeError
from paleotype.explain.panels import SMALL, Panel, Tile, TileRow
from paleotype.explain.subject import Subject
from paleotype.inference.predictor import Model
from paleotype.io.scan import Grey
from paleotype.training.metadata import described

IN_OVERVIEW = 9  # filters of each layer
READING = (
    "Lighter is stronger, and each map has its own scale. Below it are the filter's number and its peak."
)


@dataclass(frozen=True)
class Layer:
    """A convolution, with its batch norm if one follows at once."""

    number: int  # from 1, at the input
    name: str  # the convolution's, in torch
    last_module: str  # the torch module whose output this is
    output: str  # its name in the graph
    filters: int

    @property
    def title(self) -> str:
        """Its number and short name."""
        return f"layer {self.number} ({self.name.removeprefix('trunk.').removeprefix('body.')})"


class OpenedModel:
    """A model whose graph also returns the maps of every layer, before their activation function."""

    def __init__(self, model: Model, threads: int | None = None) -> None:
        proto = onnx.load_from_string(model.content)
        self.layers = _layers(proto.graph)
        proto.graph.output.extend(
            onnx.helper.make_tensor_value_info(layer.output, onnx.TensorProto.FLOAT, None)
            for layer in self.layers
        )
        self.model = Model(described(proto.SerializeToString(), model.info), threads)

    def feature_maps(self, pixels: Grey) -> dict[Layer, NDArray]:
        """Return where each filter responds to one input, as (filters, rows, columns), never below zero."""
        outputs = self.model.run(pixels[None])
        return {layer: np.maximum(outputs[layer.output][0], 0) for layer in self.layers}

    def find(self, name: str) -> list[Layer]:
        """Find layers by number, by name or the end of a name, or `all`."""
        found = [
            layer
            for layer in self.layers
            if name in ("all", str(layer.number))
            or (not name.isdecimal() and f".{layer.name}".endswith(f".{name}"))
        ]
        if not found:
            known = listed([layer.title for layer in self.layers], 100)
            raise PaleotypeError(
                f"The model has no layer {name!r}. Give `all`, or the number or name of one: {known}."
            )
        return found


def feature_panels(subject: Subject, opened: OpenedModel, layers: Sequence[Layer]) -> list[Panel]:
    """Show every filter of the given layers or, with none given, a few of each layer."""
    focus = subject.focus
    maps = opened.feature_maps(focus.pixels)
    given = Tile(focus.pixels, "input")
    if not layers:
        rows = [
            TileRow([given, *_tiles(maps[layer], most_varied(maps[layer])[:IN_OVERVIEW])], layer.title)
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


def most_varied(maps: NDArray) -> list[int]:
    """Order filters by how much their response varies. One that answers to bare paper tells little."""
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


def _layers(graph: onnx.GraphProto) -> list[Layer]:
    weights = {tensor.name: tensor for tensor in graph.initializer}
    norms = {node.input[0]: node for node in graph.node if node.op_type == "BatchNormalization"}
    sides = {value.name: value.type.tensor_type.shape.dim[-1:] for value in graph.value_info}
    layers: list[Layer] = []
    for node in graph.node:
        # A map of one pixel, as in a squeeze-and-excitation gate, shows nothing.
        if node.op_type != "Conv" or any(side.dim_value == 1 for side in sides.get(node.output[0], ())):
            continue
        if node.input[1] in weights:
            last = norms.get(node.output[0], node)
            name, last_module = (each.input[1].removesuffix(".weight") for each in (node, last))
            layers.append(
                Layer(len(layers) + 1, name, last_module, last.output[0], weights[node.input[1]].dims[0])
            )
    return layers
