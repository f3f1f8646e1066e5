"""Occlusion sensitivity: what a class loses when each part of an input is covered with bare paper."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from paleotype.explain.logits import log_odds, run_in_batches
from paleotype.explain.panels import LARGE, Panel, Tile, TileRow, resized
from paleotype.explain.subject import Subject
from paleotype.heads import Head
from paleotype.inference.predictor import Model
from paleotype.io.scan import Grey

PLACES = 11  # of the cover along each side, so that neighbours overlap by half
COVER = 1 / 6  # of the input's side
FOR, AGAINST = "#e69f00", "#56b4e9"
OUTLINED = 0.5  # of the greatest change


@dataclass(frozen=True)
class Occlusion:
    """The occlusion sensitivity of one class on one input."""

    odds: float  # log-odds of the class with nothing covered
    losses: NDArray  # for each pixel, how far they fall on average when it is covered; negative if they rise


def occlude(model: Model, pixels: Grey, head: Head, target: int) -> Occlusion:
    """Cover each part of an input in turn, and measure what the target class loses."""
    side = len(pixels)
    cover = round(side * COVER)
    starts = np.linspace(0, side - cover, PLACES).round()[:, None]
    bands = (np.arange(side) >= starts) & (np.arange(side) < starts + cover)
    covers = (bands[:, None, :, None] & bands[None, :, None, :]).reshape(-1, side, side)
    paper = np.uint8(np.median(pixels[pixels >= pixels.mean()]))
    inputs = np.concatenate([pixels[None], np.where(covers, paper, pixels)])
    odds = log_odds(run_in_batches(model, inputs)[head.name], head)[:, target]
    losses = np.einsum("c,cyx->yx", odds[0] - odds[1:], covers) / covers.sum(axis=0)
    return Occlusion(float(odds[0]), losses)


def occlusion_panels(subject: Subject) -> list[Panel]:
    """Show the strokes that speak for each class in question, and those against it."""
    subject.require_network()
    focus = subject.focus
    rows = []
    for target in subject.classes(1) if subject.labels else [focus.target]:
        label, found = (
            subject.head.classes[target],
            occlude(subject.model, focus.pixels, subject.head, target),
        )
        greatest = max(float(np.abs(found.losses).max()), 1e-6)
        tiles = [Tile(focus.pixels, f"{focus.name.capitalize()}: log-odds of {label} {found.odds:+.1f}")]
        for losses, colour, side, change in (
            (found.losses, FOR, "For", "fall"),
            (-found.losses, AGAINST, "Against", "rise"),
        ):
            caption = f"{side} {label}: covered, the log-odds {change} by up to {max(losses.max(), 0):.1f}"
            tiles.append(Tile(_highlighted(focus.pixels, losses / greatest, colour), caption))
        rows.append(TileRow(tiles))
    caption = (
        f"Each part of {focus.name} was covered in turn. Strokes that matter stay dark and are tinted,"
        " those that matter most are outlined, and the rest fade. Both pictures have one scale."
    )
    return [Panel("occlusion", "Which strokes matter", caption, rows, LARGE)]


def _highlighted(pixels: Grey, shares: NDArray, colour: str) -> NDArray:
    side = 2 * LARGE
    weights = cv2.GaussianBlur(resized(shares.clip(0).astype(np.float32), side), (0, 0), side * COVER / 6)
    ink = 1 - resized(pixels, side) / max(int(pixels.max()), 1)
    grey = 1 - ink.clip(0, 1) * (0.25 + 0.75 * np.minimum(1.6 * weights, 1))
    tint = 1 - 0.85 * weights.clip(0, 1)[..., None] * (1 - np.array(ImageColor.getrgb(colour)) / 255)
    picture = np.ascontiguousarray(255 * grey[..., None] * tint, np.uint8)
    outlines, _ = cv2.findContours(
        (weights > OUTLINED).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    cv2.drawContours(
        picture, outlines, -1, [0.6 * part for part in ImageColor.getrgb(colour)], 2, cv2.LINE_AA
    )
    return picture
