"""Activation maximisation: inputs made by gradient ascent, to excite a class or a filter all they can.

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

from paleotype.config.schema import ViewConfig
from paleotype.console import progress
from paleotype.errors import PaleotypeError
from paleotype.explain.layers import Layer, OpenedModel, most_varied
from paleotype.explain.panels import Panel, Tile, TileRow
from paleotype.explain.subject import Subject
from paleotype.heads import Head
from paleotype.io.scan import Grey
from paleotype.networks.network import Network
from paleotype.process_state import preserved_process_state
from paleotype.training.export import rebuild

Objective = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # of inputs, each with its own target

STEPS = 40
RATE = 0.2
LEAST_MAP = 8  # the side of a layer's feature map, on a picture made for one of its filters
FEWEST_STROKES = 12  # on such a picture
BATCH = 8
BLOTS = 8.0  # their cost, against a target scaled to about 1
SHIFT, TURN, ZOOM = 2.0, 0.04, 0.06  # pixels, radians, share
POINTS = 18  # at which each curve is inked
EDGE = 2.5  # how sharply ink gives way to paper
METHOD = "Random pen strokes, bent and moved by gradient ascent"


@dataclass(frozen=True)
class Pen:
    """What the writing in a view's inputs is like. Lengths are in pixels."""

    side: int
    strokes: int
    reach: float  # of a stroke's control points from its middle
    width: float  # of an ordinary stroke
    roam: float  # of a stroke's middle from where it starts, in reaches
    margin: float = 0.0  # in which no stroke starts, as a share of the side
    line: int = 0  # from one line of writing to the next, where the view fixes that
    tries: int = 1  # from different starts: a few long strokes easily get stuck
    ink: float = 15
    paper: float = 230

    @classmethod
    def of(cls, view: ViewConfig) -> "Pen":
        """Return the pen that suits a view's inputs."""
        if view.name == "glyph":
            return cls(
                view.size,
                7,
                0.3 * view.size,
                0.08 * view.size,
                roam=0.5,
                margin=0.3,
                tries=4,
                ink=0,
                paper=255,
            )
        line = view.line_height if view.name == "patches" else 20
        strokes = min(round(5 * (view.size / line) ** 2), 400)
        return cls(
            view.size, strokes, 0.32 * line, line / 12, roam=0.35, line=line if view.name == "patches" else 0
        )


class Strokes(torch.nn.Module):
    """For each picture, cubic Bézier curves that swell or thin along their length."""

    def __init__(self, pen: Pen, pictures: int, random: torch.Generator) -> None:
        super().__init__()
        self.pen = pen
        middles = pen.side * (
            pen.margin + (1 - 2 * pen.margin) * torch.rand(pictures, pen.strokes, 1, 2, generator=random)
        )
        if pen.line:  # evenly along the lines
            lines = max(1, pen.side // pen.line)
            along = (torch.arange(pen.strokes) + 0.5) * lines / pen.strokes
            middles[..., 0, 0] = along.frac() * pen.side
            middles[..., 0, 1] = (along.floor() + 0.5) * pen.side / lines
        self.homes = middles
        angles = torch.pi * torch.rand(pictures, pen.strokes, 1, generator=random)
        straight = torch.linspace(-0.5, 0.5, 4)[:, None] * torch.stack([angles.cos(), angles.sin()], dim=-1)
        self.shapes = torch.nn.Parameter(straight)
        self.moves = torch.nn.Parameter(torch.zeros_like(middles))
        self.widths = torch.nn.Parameter(torch.zeros(pictures, pen.strokes, 4, 1))
        t = torch.linspace(0, 1, POINTS + 1)
        self.bezier = torch.stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], dim=1)

    def forward(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Return grey levels (pictures, side, side), and how much each picture's strokes pile up in blots."""
        pen = self.pen
        # Letters are taller than they are wide.
        shapes = self.shapes.tanh() * torch.tensor([0.6 if pen.line else 1.0, 1.0])
        curves = self.bezier @ (self.homes + pen.reach * (pen.roam * self.moves.tanh() + shapes))
        points = ((curves[:, :, 1:] + curves[:, :, :-1]) / 2).flatten(1, 2)
        lengths = (curves.diff(dim=2).square().sum(-1, keepdim=True) + 1e-6).sqrt().flatten(1, 2)
        spreads = (0.42 * pen.width * 1.5 ** (self.bezier[1:] @ self.widths.tanh())).flatten(1, 2)
        # A round dab at each point. It is a row times a column, so all of them add up in one product.
        places = torch.arange(pen.side) + 0.5
        across, down = (
            torch.exp(-0.5 * ((places - points[..., [axis]]) / spreads).square().clamp(max=30))
            for axis in (0, 1)
        )
        wet = (down * lengths / (2.5 * spreads)).mT @ across
        pixels = pen.paper + (pen.ink - pen.paper) * torch.tanh(EDGE * wet**2)
        return pixels, (wet - 1.1).relu().square().mean((1, 2))


@dataclass(frozen=True)
class Maximised:
    """A picture for each target."""

    pixels: Grey
    before: NDArray  # the target's value for each input, at the random start
    after: NDArray


def maximise_classes(
    network: Network, pen: Pen, output: int, head: Head, classes: Sequence[int], steps: int = STEPS
) -> Maximised:
    """Raise each class's logit above the others'. `output` is the head's place in the network."""

    def lead(pixels: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        logits = network(pixels)[output]
        own = logits.gather(1, targets[:, None])[:, 0]
        if head.is_multi_label:
            return own
        # Against the mean alone, a class could be raised and still lose to its nearest rival.
        return own - (logits.mean(1) + logits.scatter(1, targets[:, None], -torch.inf).amax(1)) / 2

    return _maximise_all(lead, pen, classes, steps)


class _ReachedError(Exception):
    """Ends a forward pass: the layers beyond are not needed."""


def maximise_filters(
    network: Network, pen: Pen, layer: Layer, filters: Sequence[int], steps: int = STEPS
) -> Maximised:
    """Raise each filter's response, wherever in the input it responds."""
    caught: list[torch.Tensor] = []

    def catch(module: object, inputs: object, maps: torch.Tensor) -> None:
        caught.append(maps)
        raise _ReachedError

    def feature_maps(pixels: torch.Tensor) -> torch.Tensor:
        with contextlib.suppress(_ReachedError):
            network(pixels)
        return caught.pop()

    def response(pixels: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        # Softly rectified: a plain mean of an edge filter is zero for any picture.
        return functional.softplus(feature_maps(pixels)[torch.arange(len(targets)), targets], beta=4).mean(
            (1, 2)
        )

    with network.get_submodule(layer.last_module).register_forward_hook(catch):
        # A filter sees little of an input, so half the side shows as much, in a sixth of the time.
        with contextlib.suppress(RuntimeError), torch.no_grad():  # it may be too small for the layer
            half = replace(pen, side=pen.side // 2, strokes=pen.strokes // 4)
            if (
                half.strokes >= FEWEST_STROKES
                and feature_maps(torch.zeros(1, half.side, half.side)).shape[-1] >= LEAST_MAP
            ):
                pen = half
        return _maximise_all(response, replace(pen, line=0, roam=1.0), filters, steps)


def _maximise_all(value: Objective, pen: Pen, targets: Sequence[int], steps: int) -> Maximised:
    with preserved_process_state():
        # The steps are tiny, and on a busy machine threads that wait for each other take many times as long.
        torch.set_num_threads(1)
        batches = [
            _maximise(value, pen, batch.repeat_interleave(pen.tries), steps)
            for batch in torch.tensor(targets).split(BATCH)
        ]
    pixels, before, after = map(np.concatenate, zip(*batches, strict=True))
    best = pen.tries * np.arange(len(targets)) + after.reshape(-1, pen.tries).argmax(axis=1)
    return Maximised(pixels[best], before[best], after[best])


@torch.enable_grad()
def _maximise(
    value: Objective, pen: Pen, targets: torch.Tensor, steps: int
) -> tuple[NDArray, NDArray, NDArray]:
    random = torch.Generator().manual_seed(0)
    strokes = Strokes(pen, len(targets), random)
    start = strokes()[0].detach().round()
    optimiser = torch.optim.Adam(strokes.parameters(), RATE, betas=(0.8, 0.95), maximize=True)
    slowing = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.1, steps)
    for _ in progress(range(steps), "Maximising", unit="step"):
        optimiser.zero_grad()
        pixels, blots = strokes()
        reached = value(_jittered(pixels, random), targets)
        worth = reached / (reached.detach().abs() + 1) - BLOTS * blots
        worth.sum().backward(inputs=list(strokes.parameters()))
        optimiser.step()
        slowing.step()
    with torch.no_grad():
        pixels = strokes()[0].round()
        return pixels.byte().numpy(), value(start, targets).numpy(), value(pixels, targets).numpy()


def _jittered(pixels: torch.Tensor, random: torch.Generator) -> torch.Tensor:
    turn, zoom, across, down = 2 * torch.rand(4, len(pixels), generator=random) - 1
    turn, zoom, shift = TURN * turn, 1 + ZOOM * zoom, 2 * SHIFT / pixels.shape[1]
    moves = torch.stack([zoom, -turn, shift * across, turn, zoom, shift * down], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(moves, [len(pixels), 1, *pixels.shape[1:]], align_corners=False)
    return functional.grid_sample(pixels[:, None], grid, "bicubic", "reflection", align_corners=False)[:, 0]


def class_panels(subject: Subject, most: int, steps: int = STEPS) -> list[Panel]:
    """Show a picture made for each of at most so many classes."""
    info, head, classes = subject.model.info, subject.head, subject.classes(most)
    network = rebuild(subject.model.content)
    made = maximise_classes(network, Pen.of(info.view), info.heads.index(head), head, classes, steps)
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
    """Show a picture made for each filter: by default, a few of an early, a middle and the last layer."""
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
        chosen = filters or (most_varied(maps[layer]) if maps else range(layer.filters))[:most]
        made = maximise_filters(network, pen, layer, chosen)
        rows.append(TileRow(_tiles(made, [f"filter {number}" for number in chosen]), layer.title))
    caption = f"{METHOD} to excite one filter. Below each is the filter's mean response, before and after."
    return [Panel("filters", "What filters look for", caption, rows)]


def _tiles(made: Maximised, names: Sequence[str]) -> list[Tile]:
    return [
        Tile(pixels, f"{name}\n{before:.1f} → {after:.1f}")
        for pixels, name, before, after in zip(made.pixels, names, made.before, made.after, strict=True)
    ]
