"""Temperature scaling: making a model's probabilities match how often it is right on unseen books."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from paleotype.heads import Head, softmax
from paleotype.inference.hierarchy import Hierarchy

SHRINKAGE = 2.0  # of each temperature towards the common one, in nats a book
# A tree has many more, which would bend to the very errors that its thresholds must then allow for.
CHOICE_SHRINKAGE, OFFSET_SHRINKAGE = 4.0, 8.0
HEAD_TEMPERATURES = np.geomspace(0.2, 5, 15)
MOST_PAGES = 1000  # are plenty for one number


def fit_temperatures(logits: NDArray, truth: NDArray, books: NDArray) -> NDArray:
    """Fit one for each answer, held near the common one: a script with close neighbours earns less trust."""
    doubt = _doubt(books)
    targets = np.full(logits.shape, doubt / (logits.shape[1] - 1))
    targets[np.arange(len(truth)), truth] = 1 - doubt
    answers = np.eye(logits.shape[1])[logits.argmax(axis=1)] * _book_weights(books)[:, None]
    candidates = np.geomspace(0.02, 50, 200)
    losses = np.array(
        [-(targets * np.log(softmax(logits / t) + 1e-300)).sum(1) @ answers for t in candidates]
    )
    common = candidates[losses.sum(axis=1).argmin()]
    return candidates[(losses + SHRINKAGE * np.log(candidates / common)[:, None] ** 2).argmin(axis=0)]


def fit_tree_temperatures(
    hierarchy: Hierarchy, logits: NDArray, quality: NDArray, truth: NDArray, books: NDArray
) -> NDArray:
    """Fit each option's log-temperature as a linear function of the pages' `quality`, by least log loss.

    The options of a choice share that function, but for an offset each: a ridge fit gives small classes
    small logits. With few books, offsets stay near 0 and a choice near the others. Returns the
    coefficients by option.
    """
    from scipy.optimize import minimize

    options, choice_of = hierarchy.option_logits(logits), hierarchy.choice_of
    taken = hierarchy.members.T[truth]  # the options on each page's true path
    on_path = hierarchy.by_choice(taken)[:, choice_of]
    doubt = _doubt(books)
    targets = (1 - doubt) * taken + doubt * on_path / np.bincount(choice_of)[choice_of]
    weights = _book_weights(books)[:, None]
    shape = (len(hierarchy.choices), quality.shape[1])

    constant = np.eye(shape[1])[0]

    def unpacked(flat: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        of_choices, offsets = flat[: -len(choice_of)].reshape(shape), flat[-len(choice_of) :]
        return of_choices[choice_of] + np.outer(offsets, constant), of_choices, offsets

    def loss(flat: NDArray) -> tuple[float, NDArray]:
        coefficients, of_choices, offsets = unpacked(flat)
        scaled = options * np.exp(-quality @ coefficients.T)
        log_chances = hierarchy.option_log_probabilities(scaled)
        slopes = weights * (targets - on_path * np.exp(log_chances)) * scaled
        departures = of_choices - of_choices.mean(axis=0) * constant
        penalty = CHOICE_SHRINKAGE * np.square(departures).sum() + OFFSET_SHRINKAGE * offsets @ offsets
        gradient = (
            hierarchy.by_choice(slopes).T @ quality + 2 * CHOICE_SHRINKAGE * departures,
            slopes.sum(axis=0) + 2 * OFFSET_SHRINKAGE * offsets,
        )
        return penalty - (weights * targets * log_chances).sum(), np.concatenate(gradient, axis=None)

    start = np.zeros(shape[0] * shape[1] + len(choice_of))
    return unpacked(minimize(loss, start, jac=True, bounds=[(-4, 4)] * len(start)).x)[0]


def fit_head_temperature(head: Head, pages: Sequence[tuple[Mapping[str, float], NDArray]]) -> float:
    """Return the temperature with the least squared error, given each page's targets and logits."""
    pages = pages[:: len(pages) // MOST_PAGES + 1]
    wanted = np.array([[truth.get(name, 0) for name in head.classes] for truth, _ in pages])
    errors = [
        np.square([head.probabilities(logits, temperature) for _, logits in pages] - wanted).sum()
        for temperature in HEAD_TEMPERATURES
    ]
    return float(HEAD_TEMPERATURES[np.argmin(errors)])


def _doubt(books: NDArray) -> float:
    """Platt's softened targets keep a few books that are all right from promising certainty."""
    return 1 / (len(set(books)) + 2)


def _book_weights(books: NDArray) -> NDArray:
    """A book counts once, however many pages it has."""
    _, book, pages = np.unique(books, return_inverse=True, return_counts=True)
    return 1 / pages[book]
