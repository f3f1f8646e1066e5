"""Inputs made by gradient ascent, to excite a class or a filter as much as they can.

Free to change each pixel, ascent finds a noise that means nothing to the eye. So it is given only pen strokes
to bend and move, and its picture has to work when shifted, turned and zoomed a little.
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from paleotype.console import progress
from paleotype.errors import PaleotypeError
from paleotype.explain.features import liveliest
from paleotype.explain.layers import Layer, OpenedModel
from paleotype.explain.panels import Panel, Tile, TileRow
from paleotype.explain.strokes import Pen, Strokes
from paleotype.explain.subject import Subject
from paleotype.inference.model_file import Head
from paleotype.io.scan import Grey
from paleotype.networks.network import Network
from paleotype.training.export import rebuild

Objective = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # of inputs, each with its own target

STEPS = 64
RATE = 0.15
BATCH = 8
BLOTS = 8.0  # their cost, against a target scaled to about 1
SHIFT, TURN, ZOOM = 2.0, 0.04, 0.06  # pixels, radians, share
METHOD = "Random pen strokes, bent and moved by gradient ascent"


@dataclass(frozen=True)
class Ascended:
    pixels: Grey
    before: NDArray  # the target's value for each input, at the random start
    after: NDArray


def ascend_classes(
    network: Network, pen: Pen, output: int, head: Head, classes: Sequence[int], steps: int = STEPS
) -> Ascended:
    """Raises each class's score above the mean of the others. `output` is the head's place in the network."""

    def lead(pixels: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        scores = network(pixels)[output]
        own = scores.gather(1, targets[:, None])[:, 0]
        if head.kind == "multi":
            return own
        # Against the mean alone, a class could be raised and still lose to its nearest rival.
        return own - (scores.mean(1) + scores.scatter(1, targets[:, None], -torch.inf).amax(1)) / 2

    return _ascend_all(lead, pen, classes, steps)


class _ReachedError(Exception):
    """Ends a forward pass: the layers beyond are not needed."""


def ascend_filters(
    network: Network, pen: Pen, layer: Layer, filters: Sequence[int], steps: int = STEPS
) -> Ascended:
    """Raises each filter's response, wherever in the input it responds."""
    caught: list[torch.Tensor] = []

    def catch(module: object, inputs: object, maps: torch.Tensor) -> None:
        caught.append(maps)
        raise _ReachedError

    def response(pixels: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        with contextlib.suppress(_ReachedError):
            network(pixels)
        # Softly rectified: a plain mean of an edge filter is zero for any picture.
        return functional.softplus(caught.pop()[torch.arange(len(targets)), targets], beta=4).mean((1, 2))

    with network.get_submodule(layer.last_module).register_forward_hook(catch):
        return _ascend_all(response, replace(pen, line=0, roam=1.0), filters, steps)


def _ascend_all(value: Objective, pen: Pen, targets: Sequence[int], steps: int) -> Ascended:
    batches = [
        _ascend(value, pen, batch.repeat_interleave(pen.tries), steps)
        for batch in torch.tensor(targets).split(BATCH)
    ]
    pixels, before, after = map(np.concatenate, zip(*batches, strict=True))
    best = pen.tries * np.arange(len(targets)) + after.reshape(-1, pen.tries).argmax(axis=1)
    return Ascended(pixels[best], before[best], after[best])


@torch.enable_grad()
def _ascend(
    value: Objective, pen: Pen, targets: torch.Tensor, steps: int
) -> tuple[NDArray, NDArray, NDArray]:
    random = torch.Generator().manual_seed(0)
    strokes = Strokes(pen, len(targets), random)
    start = strokes()[0].detach().round()
    optimiser = torch.optim.Adam(strokes.parameters(), RATE, betas=(0.8, 0.95), maximize=True)
    slowing = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.1, steps)
    for _ in progress(range(steps), "ascending", unit="step"):
        optimiser.zero_grad()
        pixels, blots = strokes()
        reached = value(_shake(pixels, random), targets)
        worth = reached / (reached.detach().abs() + 1) - BLOTS * blots
        worth.sum().backward(inputs=list(strokes.parameters()))
        optimiser.step()
        slowing.step()
    with torch.no_grad():
        pixels = strokes()[0].round()
        return pixels.byte().numpy(), value(start, targets).numpy(), value(pixels, targets).numpy()


def _shake(pixels: torch.Tensor, random: torch.Generator) -> torch.Tensor:
    turn, zoom, across, down = 2 * torch.rand(4, len(pixels), generator=random) - 1
    turn, zoom, shift = TURN * turn, 1 + ZOOM * zoom, 2 * SHIFT / pixels.shape[1]
    moves = torch.stack([zoom, -turn, shift * across, turn, zoom, shift * down], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(moves, [len(pixels), 1, *pixels.shape[1:]], align_corners=False)
    return functional.grid_sample(pixels[:, None], grid, "bicubic", "reflection", align_corners=False)[:, 0]


def class_panels(subject: Subject, most: int, steps: int = STEPS) -> list[Panel]:
    info, head, classes = subject.model.info, subject.head, subject.classes(most)
    network = rebuild(subject.model.content)
    made = ascend_classes(network, Pen.of(info.view), info.heads.index(head), head, classes, steps)
    caption = (
        f"{METHOD} until the model takes them for each class. They caricature what it looks for, and are no"
        " sample of the class. Below each is its lead over the other classes, before and after."
    )
    tiles = _tiles(made, [head.classes[number] for number in classes])
    return [
        Panel(
            "classes",
            "What each class looks for",
            caption + subject.some_classes(classes),
            [TileRow(tiles)],
            208,
        )
    ]


def filter_panels(
    subject: Subject, opened: OpenedModel, layers: Sequence[Layer], filters: Sequence[int], most: int
) -> list[Panel]:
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
        rows.append(TileRow(_tiles(made, [f"filter {number}" for number in chosen]), layer.title))
    caption = f"{METHOD} to excite one filter. Below each is the filter's mean response, before and after."
    return [Panel("filters", "What filters look for", caption, rows)]


def _tiles(made: Ascended, names: Sequence[str]) -> list[Tile]:
    return [
        Tile(pixels, f"{name}\n{before:.1f} → {after:.1f}")
        for pixels, name, before, after in zip(made.pixels, names, made.before, made.after, strict=True)
    ]
