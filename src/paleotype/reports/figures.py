"""The figures of a training run."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

from paleotype.evaluation.metrics import Scores
from paleotype.io.scan import Grey
from paleotype.training.history import Check

BLUE, ORANGE = "#0072b2", "#e69f00"  # told apart by colour-blind readers
MOST_NUMBERED = 30  # classes; beyond that the numbers are too small to read, and take seconds to draw
USUAL_FONT = "DejaVu Sans"
NOT_TEXT_FONTS = ("Last Resort", "cm", "STIXNonUnicode")  # they claim characters that they do not draw


def drawable(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the names as a figure can draw them, and the installed font families that it needs for that.

    A character that no font has is written as its code point, so that two names never look alike.
    """
    names = list(names)
    families: list[str] = []
    missing = {ord(character) for name in names for character in name}
    regular = [
        font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400
    ]
    for font in sorted(
        regular, key=lambda font: (font.name != USUAL_FONT, "Sans" not in font.name, font.name)
    ):
        if families and not missing:
            break
        with suppress(OSError, RuntimeError):  # a font that has been removed, or has no outlines
            covered = missing & font_manager.get_font(font.fname).get_charmap().keys()
            if (covered or not families) and not font.name.startswith(NOT_TEXT_FONTS):
                families.append(font.name)
                missing -= covered
    return [name.translate({code: f"<U+{code:04X}>" for code in missing}) for name in names], families


def confusion_figure(scores: Scores) -> Figure:
    """Draw the confusion matrix, shaded by the share of each true class."""
    counts = np.array(scores.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3.5 + 0.35 * len(counts), 20)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    labels, families = drawable(scores.labels)
    # A dollar sign in a class name is text, not mathematics.
    axes.set_xticks(range(len(counts)), labels, rotation=45, ha="right", parse_math=False, family=families)
    axes.set_yticks(range(len(counts)), labels, parse_math=False, family=families)
    axes.set(
        xlabel="answer", ylabel="true label", title=f"{scores.accuracy:.1%} of {scores.pages} pages right"
    )
    for row, column in np.argwhere(counts) if len(counts) <= MOST_NUMBERED else ():
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
    return figure


def curves_figure(history: Sequence[Check]) -> Figure:
    """Draw the losses and the validation accuracy against the training step."""
    figure = Figure((9, 3.5), layout="constrained")
    loss, accuracy = figure.subplots(1, 2)
    steps = [check.step for check in history]
    loss.plot(steps, [check.train_loss for check in history], "o-", color=BLUE, label="training inputs")
    loss.plot(steps, [check.val_loss for check in history], "s-", color=ORANGE, label="validation pages")
    loss.set(xlabel="step", ylabel="loss")
    loss.legend(frameon=False)
    accuracy.plot(steps, [check.val_accuracy for check in history], "s-", color=ORANGE)
    accuracy.set(xlabel="step", ylabel="validation accuracy", ylim=(0, 1.02))
    return figure


def inputs_figure(images: Grey) -> Figure:
    """Draw a network's inputs in a grid."""
    columns = min(8, len(images))
    rows = math.ceil(len(images) / columns)
    figure = Figure((1.3 * columns, 1.3 * rows), layout="constrained")
    for number, image in enumerate(images, start=1):
        axes = figure.add_subplot(rows, columns, number, xticks=[], yticks=[])
        axes.imshow(image, cmap="gray", vmin=0, vmax=255)
    return figure
