"""How alike pages and classes are in a model's features, and where they lie on a plane."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paleotype.data.collection import Item
from paleotype.inference.out_of_distribution import ReferenceEmbeddings

TSNE_DIMENSIONS = 50


@dataclass(frozen=True)
class Space:
    """Features standardised over a collection, at unit length, so that a product of two is a cosine.

    Raw features share so large a mean that any two pages would look alike.
    """

    standard: ReferenceEmbeddings
    points: NDArray

    @classmethod
    def of(cls, embeddings: NDArray) -> "Space":
        standard = ReferenceEmbeddings.of(embeddings)
        return cls(standard, _unit(standard.points))

    def similarities(self, embedding: NDArray) -> NDArray:
        return self.points @ _unit((embedding - self.standard.centre) / self.standard.spread)


@dataclass(frozen=True)
class ClassSimilarity:
    classes: list[str]  # the alike side by side
    matrix: NDArray

    def closest_pairs(self, count: int) -> list[tuple[str, str, float]]:
        pairs = zip(*np.triu_indices(len(self.classes), 1), strict=True)
        closest = sorted(pairs, key=lambda pair: -self.matrix[pair])[:count]
        return [(self.classes[a], self.classes[b], float(self.matrix[a, b])) for a, b in closest]


def class_similarity(items: Sequence[Item], points: NDArray) -> ClassSimilarity | None:
    """Between the classes' means, in which a long book counts no more than a short one."""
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


def nearest(similarities: NDArray, groups: Sequence[object], own: object, count: int) -> list[int]:
    """The places of the most similar page of each group but `own`, best first."""
    found: dict[object, int] = {}
    for place in np.argsort(-similarities, kind="stable").tolist():
        if groups[place] != own:
            found.setdefault(groups[place], place)
        if len(found) == count:
            break
    return list(found.values())


def spread_sample(items: Sequence[Item], count: int, seed: int) -> list[int]:
    """The places of at most `count` pages, taken from each class in turn."""
    taken: dict[str, int] = defaultdict(int)
    turns = {}
    for place in np.random.default_rng(seed).permutation(len(items)).tolist():
        turns[place] = taken[items[place].label]
        taken[items[place].label] += 1
    return sorted(sorted(turns, key=turns.__getitem__)[:count])


def planes(points: NDArray, seed: int) -> dict[str, NDArray]:
    """The points by t-SNE and by PCA, each stretched to the unit square. Needs three points."""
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
