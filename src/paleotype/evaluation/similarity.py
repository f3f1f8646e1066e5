"""How alike pages and classes are in a model's embeddings, and their projections by PCA and t-SNE."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paleotype.data.collection import Item
from paleotype.inference.out_of_distribution import ReferenceEmbeddings

TSNE_DIMENSIONS = 50
BLOCK = 256  # queries at a time, so that memory grows only in step with the collection


@dataclass(frozen=True)
class Space:
    """A collection's embeddings, standardised and at unit length, so that a product of two is a cosine.

    Raw embeddings share so large a mean that any two pages would look alike.
    """

    standard: ReferenceEmbeddings
    points: NDArray

    @classmethod
    def of(cls, embeddings: NDArray) -> "Space":
        """Standardise these embeddings, one to a row."""
        standard = ReferenceEmbeddings.of(embeddings)
        return cls(standard, _unit(standard.points))

    def place(self, embeddings: NDArray) -> NDArray:
        """Return the points of further pages, standardised as the collection's were."""
        return _unit((embeddings - self.standard.centre) / self.standard.spread)


@dataclass(frozen=True)
class ClassSimilarity:
    """The cosine similarity of each two classes."""

    classes: list[str]  # the alike side by side
    matrix: NDArray

    def closest_pairs(self, count: int) -> list[tuple[str, str, float]]:
        """List the most similar pairs of classes, each with its similarity."""
        pairs = zip(*np.triu_indices(len(self.classes), 1), strict=True)
        closest = sorted(pairs, key=lambda pair: -self.matrix[pair])[:count]
        return [(self.classes[a], self.classes[b], float(self.matrix[a, b])) for a, b in closest]


def class_similarity(items: Sequence[Item], points: NDArray) -> ClassSimilarity | None:
    """Compare the classes' mean points, in which each book counts alike. None for fewer than two classes."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    books: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, item in enumerate(items):
        books[item.label][item.group].append(place)
    classes = sorted(books)
    if len(classes) < 2:
        return None
    means = [
        np.mean([points[pages].mean(axis=0) for pages in books[name].values()], axis=0) for name in classes
    ]
    directions = _unit(np.array(means))
    order = leaves_list(linkage(directions, "average", optimal_ordering=True))
    return ClassSimilarity([classes[place] for place in order], directions[order] @ directions[order].T)


def nearest(
    points: NDArray, queries: NDArray, groups: NDArray, own_groups: NDArray, count: int
) -> Iterator[list[tuple[int, float]]]:
    """For each query, yield the places and similarities of its nearest points, best first.

    Each is from a different group, and none from the query's own. All points are searched.
    """
    for start in range(0, len(queries), BLOCK):
        block = slice(start, start + BLOCK)
        for similarities, own in zip(queries[block] @ points.T, own_groups[block], strict=True):
            found: list[tuple[int, float]] = []
            similarities[groups == own] = -np.inf
            while len(found) < count and similarities[place := int(similarities.argmax())] > -np.inf:
                found.append((place, float(similarities[place])))
                similarities[groups == groups[place]] = -np.inf
            yield found


def spread_sample(items: Sequence[Item], count: int, seed: int) -> list[int]:
    """Choose the places of at most `count` pages, taken from each class in turn."""
    taken: dict[str, int] = defaultdict(int)
    turns = {}
    for place in np.random.default_rng(seed).permutation(len(items)).tolist():
        turns[place] = taken[items[place].label]
        taken[items[place].label] += 1
    return sorted(sorted(turns, key=turns.__getitem__)[:count])


def projections(points: NDArray, seed: int) -> dict[str, NDArray]:
    """Project three or more points by t-SNE and by PCA, each stretched to the unit square."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    # A trace of noise parts identical pages, which t-SNE would divide by zero over.
    parted = points + np.random.default_rng(seed).normal(0, 1e-5, points.shape)
    components = PCA(min(TSNE_DIMENSIONS, *points.shape), random_state=seed).fit_transform(parted)
    tsne = TSNE(perplexity=min(30, max(1, (len(points) - 1) / 3)), max_iter=600, random_state=seed)
    found = {"t-SNE": tsne.fit_transform(components), "PCA": components[:, :2]}
    return {name: (plane - plane.min(axis=0)) / np.ptp(plane, axis=0) for name, plane in found.items()}


def _unit(vectors: NDArray) -> NDArray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
