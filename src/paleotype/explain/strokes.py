"""Pictures made of pen strokes, which gradients can bend, move and thicken."""

from dataclasses import dataclass

import torch

from paleotype.config.schema import ViewConfig

POINTS = 18  # at which each curve is inked
EDGE = 2.5  # how sharply ink gives way to paper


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
        """Grey levels (pictures, side, side), and how much each picture's strokes pile up into blots."""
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
