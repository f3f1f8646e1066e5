"""Outcomes made up for testing scores, with no image or model behind them."""

import numpy as np

from paleotype.data.collection import Item
from paleotype.evaluation.metrics import Outcome
from paleotype.inference.prediction import Prediction
from paleotype.io.pages import file_page

CLASSES = ("caroline", "cursiva", "humanistica", "hybrida", "roman", "semitextualis", "textualis", "uncial")


def answered(item, answer, confidence=0.8):
    probabilities = dict.fromkeys((*CLASSES, item.label), (1 - confidence) / 7) | {answer: confidence}
    return Outcome(item, Prediction("ok", answer, confidence, probabilities))


def book_outcomes(number, right):
    """A book whose pages are right or wrong as `right` says."""
    label, other = CLASSES[number % 8], CLASSES[(number + 1) % 8]
    names = [f"book{number}/{page}" for page in range(len(right))]
    items = [Item(file_page(name), name, name, label, book=f"book{number}") for name in names]
    return [answered(item, label if is_right else other) for item, is_right in zip(items, right, strict=True)]


def simulated(random: np.random.Generator, books, *accuracies):
    """Outcomes of one model for each true accuracy. As in life, a book is mostly right or mostly wrong."""
    models = [[] for _ in accuracies]
    for number in range(books):
        pages = random.integers(1, 10)
        for outcomes, accuracy in zip(models, accuracies, strict=True):
            outcomes += book_outcomes(number, random.random(pages) < random.beta(accuracy, 1 - accuracy))
    return models
