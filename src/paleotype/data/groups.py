"""Groups of names that are linked to one another, directly or through others."""

from collections.abc import Iterable

import numpy as np

Link = tuple[str, str]


def components(links: Iterable[Link]) -> dict[str, str]:
    """Map each linked name to the first, in sorted order, of all the names that it is connected with."""
    from scipy.sparse import coo_array  # slow to import, and most splits do without it
    from scipy.sparse.csgraph import connected_components

    names, ends = np.unique(np.array(list(links), object).reshape(-1), return_inverse=True)
    graph = coo_array((np.ones(len(ends) // 2), (ends[::2], ends[1::2])), shape=(len(names),) * 2)
    first: dict[int, str] = {}
    parts = connected_components(graph, directed=False)[1]
    return {name: first.setdefault(part, name) for name, part in zip(names, parts, strict=True)}
