"""What each part of `patchnet` is worth: accuracy by book with that part left out.

    python benchmarks/levers.py COLLECTION

The trunk is frozen, so each variant reads the pages once and only the head is fitted for each fold.
"""

import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from paleotype.config.loading import load_model_config
from paleotype.config.schema import SplitConfig
from paleotype.data.collection import Collection
from paleotype.data.sources import open_collection
from paleotype.data.splits import fold_collection
from paleotype.evaluation.targets import heads_for
from paleotype.io.decoding import read_scan
from paleotype.networks.network import Network
from paleotype.training.export import start_from
from paleotype.training.job import Job, representatives
from paleotype.training.linear_probe import Ridge, page_features
from paleotype.views.inputs import VIEWS, cut_inputs

FOLD_SEEDS = (3, 4, 5)
# Config keys, and names in the code to replace.
VARIANTS = {
    "patchnet": ({}, {}),
    "ImageNet's weights, without the letters": ({"network.start": None}, {}),
    "mean pooling": ({"network.pooling": "mean"}, {}),
    "scale by line pitch alone": ({}, {"paleotype.views.patches.LETTER_WEIGHT": 0}),
    "no deskewing": ({}, {"paleotype.views.text._slope": lambda *_: 0.0}),
    "no penalty within a page": ({}, {"paleotype.training.linear_probe.WITHIN_PAGE": 0}),
    "no distorted pages": ({}, {"paleotype.training.linear_probe.DISTORTED_WEIGHT": 0}),
}


class Uncached:
    """Stands for the prepared cache, which would not see a change to the view's code."""

    def __init__(self, view: object) -> None:
        self.view = view

    def inputs(self, item: object) -> np.ndarray:
        scan = read_scan(item.ref, VIEWS["patches"].long_side)
        return cut_inputs(scan, self.view, training=True).pixels


@torch.no_grad()
def features(collection: Collection, settings: dict) -> dict:
    config = load_model_config("patchnet", overrides=settings | {"view.training_inputs": 20})
    network = Network(config.network, config.view.size, {"label": 2}).eval()
    if config.starts_from:
        start_from(config.starts_from, network, [])
    heads = heads_for(config, collection.classes)
    job = Job(config, heads, Uncached(config.view), collection.items, [], Path())
    items = representatives(collection.items, len(collection))
    pages = page_features(network.to(memory_format=torch.channels_last), job, items)
    return dict(zip(items, pages, strict=True))


def scores(collection: Collection, pages: dict) -> tuple[float, float, float]:
    """Accuracy; the same on distorted copies; and on the half of the pages with the widest margins."""
    penalty = load_model_config("patchnet").schedule.ridge
    nothing = torch.zeros(len(collection.classes), pages[collection.items[0]][1].shape[1])
    by_key = {item.name: page for item, page in pages.items()}
    results = []
    for seed in FOLD_SEEDS:
        rows = []
        for fold in fold_collection(collection, 5, SplitConfig(validation=0), seed):
            weight, bias = Ridge((by_key[i.name] for i in fold.part("train").items), nothing).fit(penalty)
            for label, *both in (by_key[item.name] for item in fold.part("test").items):
                plain, distorted = (weight @ inputs.mean(0) + bias for inputs in both)
                margin = float(plain.topk(2).values.diff())
                rows.append((margin, plain.argmax() == label, distorted.argmax() == label))
        _, right, robust = np.array(sorted(rows, key=lambda row: row[0]), float).T
        results.append((right.mean(), robust.mean(), right[: len(right) // 2].mean()))
    return tuple(np.mean(results, axis=0))


def main() -> None:
    collection = open_collection(Path(sys.argv[1]))
    print("| Variant | Accuracy | On distorted copies | On the surer half |\n|---|---|---|---|")
    usual = features(collection, {})
    for name, (settings, replaced) in VARIANTS.items():
        with ExitStack() as stack:
            for target, value in replaced.items():
                stack.enter_context(patch(target, value))
            anew = settings or any("imaging" in target for target in replaced)
            figures = scores(collection, features(collection, settings) if anew else usual)
        print(f"| {name} |", *(f"{figure:.1%} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
