"""Which pages share many similar codes, in time that grows as n log n.

Codes are sorted by a random choice of their bits, several times over. Similar codes often land side
by side, so only neighbours in each order are compared.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

ORDERS = 24
NEIGHBOURS = 2
MOST_DIFFERENT_BITS = 48  # of 256
CANDIDATES = 4  # kept for each page


def candidate_pairs(codes_by_page: Sequence[NDArray[np.uint8]], least_votes: int) -> list[tuple[int, int]]:
    """Pairs of positions in `codes_by_page`, each with at least `least_votes` codes in common."""
    if not any(len(codes) for codes in codes_by_page):
        return []
    owners = np.repeat(np.arange(len(codes_by_page)), [len(codes) for codes in codes_by_page])
    nearest = _nearest_elsewhere(np.concatenate(codes_by_page), owners)
    voters = np.flatnonzero(nearest >= 0)
    ballots, votes = np.unique(
        owners[voters] * len(codes_by_page) + owners[nearest[voters]], return_counts=True
    )
    pages, others = np.divmod(ballots, len(codes_by_page))
    order = np.lexsort((-votes, pages))
    rank = np.arange(len(order)) - np.searchsorted(pages[order], pages[order])
    kept = order[(rank < CANDIDATES) & (votes[order] >= least_votes)]
    return sorted(
        {(min(pair), max(pair)) for pair in zip(pages[kept].tolist(), others[kept].tolist(), strict=True)}
    )


def _nearest_elsewhere(codes: NDArray[np.uint8], owners: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each code, the most similar one that was met on another page, or -1."""
    words = codes.view(np.uint64)
    nearest = np.full(len(codes), -1)
    distances = np.full(len(codes), MOST_DIFFERENT_BITS + 1, np.uint16)
    random = np.random.default_rng(0)
    for _ in range(ORDERS):
        chosen = codes[:, random.permutation(codes.shape[1])[:8]]
        order = np.argsort(np.ascontiguousarray(chosen).view(np.uint64).ravel())
        ordered = np.take(words, order, axis=0)
        for step in range(1, NEIGHBOURS + 1):
            bits = np.bitwise_count(ordered[step:] ^ ordered[:-step]).astype(np.uint16)
            apart = bits[:, 0] + bits[:, 1] + bits[:, 2] + bits[:, 3]
            close = np.flatnonzero(apart <= MOST_DIFFERENT_BITS)
            close = close[owners[order[close]] != owners[order[close + step]]]
            for this, other in ((order[close], order[close + step]), (order[close + step], order[close])):
                better = apart[close] < distances[this]
                nearest[this[better]], distances[this[better]] = other[better], apart[close][better]
    return nearest
