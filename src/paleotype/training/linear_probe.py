"""The linear probe: heads fitted by ridge regression on the features of a frozen trunk.

With a hundred books it holds better on the next one than a head that gradient descent has fitted. Each
page goes through the trunk once, however many folds there are.
"""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from paleotype.config.schema import ProbeConfig
from paleotype.console import progress
from paleotype.data.collection import Item
from paleotype.heads import Head
from paleotype.inference.model_file import LABEL, ORIENTATION, ORIENTATIONS
from paleotype.networks.network import Network
from paleotype.parallel.memory import keep_freed_memory
from paleotype.process_state import preserved_process_state
from paleotype.training.augmentation import Augmenter
from paleotype.training.devices import CoreThreads, mixed_precision, training_device
from paleotype.training.export import export_graph, start_from, with_weights
from paleotype.training.job import Fit, TrainingJob, book_weights, centres, representatives
from paleotype.training.ridge import Ridge
from paleotype.views.lines import as_line

MOST_PAGES = 2500  # of one job; more add little to a linear head
PLAIN, DISTORTED = 16, 4  # inputs of a page
VARIANT_WEIGHTS = (1, 0.2, 0.15)  # of a page as it is, a distorted copy, and one line imitated from it
WITHIN_PAGE = 0.25  # the penalty on logits that differ from one input of a page to the next
ORIENTATION_PAGES, ORIENTATION_INPUTS = 600, 2
UPRIGHT_PRIOR = 1.5  # nats: most scans are the right way up
NATS = 8.0  # brings targets of 0 and 1 to the scale of logits
TRUST = (1, 10, 100, 1000, 10_000)  # in a starting model's head, as multiples of the penalty


@dataclass(frozen=True)
class PageFeatures:
    """What the frozen trunk makes of one training page."""

    variants: torch.Tensor  # the mean features of each variant, in the order of VARIANT_WEIGHTS
    offsets: torch.Tensor  # of each plain input from their mean
    embeddings: NDArray  # of the page, and of its imitated line
    turned: torch.Tensor | None  # the mean features in each of the ORIENTATIONS


def fit_probes(jobs: Sequence[TrainingJob]) -> list[Fit]:
    """Fit every head of each job. The jobs are folds of one collection, and share their config."""
    started, first = time.perf_counter(), jobs[0]
    keep_freed_memory()
    with preserved_process_state(), torch.no_grad():
        sizes = {head.name: len(head.classes) for head in first.heads}
        network = Network(first.config.network, first.config.view.size, sizes).eval()
        start = first.config.starts_from
        prior = start_from(start, network, first.classes) if start else None
        graph = export_graph(network, first.config, first.heads)
        pages = [representatives(job.train, MOST_PAGES) for job in jobs]
        features = _read_pages(network, first, pages)
        shared_seconds = time.perf_counter() - started
        return [
            _fit(job, own, features, graph, prior, shared_seconds)
            for job, own in zip(jobs, pages, strict=True)
        ]


def _fit(
    job: TrainingJob,
    items: Sequence[Item],
    features: dict[str, PageFeatures],
    graph: bytes,
    prior: torch.Tensor | None,
    shared_seconds: float,
) -> Fit:
    started = time.perf_counter()
    weights: dict[str, torch.Tensor] = {}
    for number, head in enumerate(job.heads):
        if head.name == ORIENTATION:
            solution = _fit_orientation(job, items[:ORIENTATION_PAGES], features)
        else:
            solution = _fit_head(
                head, items, features, job.config.probe or ProbeConfig(), None if number else prior
            )
        weights |= dict(zip((f"heads.{number}.weight", f"heads.{number}.bias"), solution, strict=True))
    embeddings = np.concatenate([features[item.key].embeddings for item in items])
    return Fit(with_weights(graph, weights), [], shared_seconds + time.perf_counter() - started, embeddings)


def _fit_head(
    head: Head,
    items: Sequence[Item],
    features: dict[str, PageFeatures],
    config: ProbeConfig,
    prior: torch.Tensor | None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """`prior` has the weights of the model that this one starts from, with zeros for new classes."""
    items = [item for item in items if head.name == LABEL or head.name in item.targets]
    pages, weights = [features[item.key] for item in items], book_weights(items, config.class_balance)
    wanted = [item.weights if head.name == LABEL else item.targets[head.name] for item in items]
    targets = torch.tensor([[own.get(name, 0.0) for name in head.classes] for own in wanted])
    targets = NATS * (targets - 0.5 * head.is_multi_label)
    page_of = [number for number, page in enumerate(pages) for _ in page.variants]
    row_weights = [
        weight * share
        for page, weight in zip(pages, weights, strict=True)
        for share in VARIANT_WEIGHTS[: len(page.variants)]
    ]
    ridge = Ridge(
        torch.cat([page.variants for page in pages]),
        targets[page_of],
        torch.tensor(row_weights).float(),
        prior,
    )
    ridge.penalise_variation(
        (page.offsets, WITHIN_PAGE * weight / len(page.offsets))
        for item, page, weight in zip(items, pages, weights, strict=True)
        if not item.is_mixed  # whose inputs do differ
    )
    penalty, books = config.penalty, [items[number].group for number in page_of]
    # A head that knows every class may know them better than these few books can teach.
    if prior is not None and prior.any(dim=1).all() and len(set(books)) > 1:
        penalty = min((penalty * trust for trust in TRUST), key=partial(ridge.error_on_unseen, books=books))
    return ridge.fit(penalty)


def _fit_orientation(
    job: TrainingJob, items: Sequence[Item], features: dict[str, PageFeatures]
) -> tuple[torch.Tensor, torch.Tensor]:
    rows = torch.cat([turned for item in items if (turned := features[item.key].turned) is not None])
    ways = torch.eye(len(ORIENTATIONS))
    # A picture or a binding is as good one way up as another.
    targets = torch.cat(
        [ways if job.taxonomy.is_writing(item.label) else ways[:1].expand_as(ways) for item in items]
    )
    weight, bias = Ridge(rows, NATS * targets, torch.ones(len(rows))).fit(ProbeConfig.penalty)
    return weight, bias + UPRIGHT_PRIOR * ways[0]


def _read_pages(
    network: Network, job: TrainingJob, pages: Sequence[Sequence[Item]]
) -> dict[str, PageFeatures]:
    items = {item.key: item for own in pages for item in own}
    orients = any(head.name == ORIENTATION for head in job.heads)
    to_turn = {item.key for own in pages for item in own[:ORIENTATION_PAGES] if orients}
    view, device = job.config.view, training_device()
    augment = Augmenter(job.config.augmentation, view.size)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.no_grad()
    def read(item: Item) -> PageFeatures:
        inputs, seed = job.prepared.inputs(item), zlib.crc32(item.key.encode()) + job.config.seed
        plain = centres(inputs[:PLAIN], view.size)
        # One distortion for all, as a bad scan would give.
        groups = [plain, np.array([augment(pixels, seed) for pixels in inputs[-DISTORTED:]])]
        if view.name == "patches" and job.taxonomy.is_writing(item.label):
            groups.append(as_line(plain[::-1], view, seed))
        variants = len(groups)
        if item.key in to_turn:
            few = np.concatenate([plain[:ORIENTATION_INPUTS], groups[-1][:1]])
            groups += [few, np.rot90(few, 1 + seed % 2 * 2, (1, 2)), np.rot90(few, 2, (1, 2)), few[..., ::-1]]
        with mixed_precision():
            both = network.features_and_embedding(torch.from_numpy(np.concatenate(groups)).to(device))
        features, embeddings = (each.float().cpu().split(list(map(len, groups))) for each in both)
        means = torch.stack([group.mean(0) for group in features])
        return PageFeatures(
            means[:variants],
            (features[0] - means[0]).half(),
            np.array([group.mean(0).numpy() for group in embeddings[:variants:2]]),
            means[variants:] if item.key in to_turn else None,
        )

    with CoreThreads() as threads:
        found = progress(threads.map(read, items.values()), "reading features", len(items))
        return dict(zip(items, found, strict=True))
