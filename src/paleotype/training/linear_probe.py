"""The linear probe: heads fitted by ridge regression on the features of a frozen trunk.

With a hundred books it holds better on the next one than a head that gradient descent has fitted. Each
page goes through the trunk once, however many folds there are.
"""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial

import numpy as np
import torch

from paleotype.config.schema import ProbeConfig
from paleotype.data.collection import Item
from paleotype.files import value_digest
from paleotype.heads import Head
from paleotype.inference.model_file import LABEL, ORIENTATION, ORIENTATIONS, model_path
from paleotype.networks.network import Network
from paleotype.parallel.memory import keeping_freed_memory
from paleotype.process_state import preserved_process_state
from paleotype.training.export import export_graph, start_from, stored_weights, with_weights
from paleotype.training.features import PageFeatures, read_features
from paleotype.training.job import Fit, ProbeCache, TrainingJob, book_weights, representatives
from paleotype.training.ridge import Ridge, Solution, Summary

MOST_PAGES, ORIENTATION_PAGES = 2500, 600  # of one job; more add little to a linear head
DISTORTED_WEIGHT, LINE_WEIGHT = 0.2, 0.15  # beside the page as it is
WITHIN_PAGE = 0.25  # the penalty on logits that differ from one input of a page to the next
UPRIGHT_PRIOR = 1.5  # nats: most scans are the right way up
NATS = 8.0  # brings targets of 0 and 1 to the scale of logits
TRUST = (1, 10, 100, 1000, 10_000)  # in a starting model's head, as multiples of the penalty


@dataclass(frozen=True)
class Start:
    """What the heads take over from a starting model."""

    label: Solution | None = None  # with zeros for new classes
    summary: Summary | None = None  # of the pages that it learned from
    orientation: Solution | None = None


@dataclass(frozen=True)
class Probe:
    """What all folds share."""

    graph: bytes
    features: dict[str, PageFeatures] = field(default_factory=dict)  # by page


def fit_probes(jobs: Sequence[TrainingJob], cache: ProbeCache | None = None) -> list[Fit]:
    """Fit every head of each job. The jobs are folds of one collection, and share their config.

    `cache` carries the graph and the features of undistorted pages from one call to the next.
    """
    started, first, config = time.perf_counter(), jobs[0], jobs[0].config
    with preserved_process_state(), keeping_freed_memory(), torch.no_grad():
        sizes = {head.name: len(head.classes) for head in first.heads}
        network = Network(config.network, config.view.size, sizes).eval()
        start = _start(first, network)
        key = value_digest([asdict(config.network), asdict(config.view), config.seed, sizes])
        earlier = (cache or {}).get(key) or Probe(export_graph(network, config, first.heads))
        pages = [representatives(job.train, MOST_PAGES) for job in jobs]
        turns = ORIENTATION in sizes and not start.orientation
        to_turn = {item.key for own in pages for item in own[:ORIENTATION_PAGES] if turns}
        items = {item.key: item for own in pages for item in own}
        probe = Probe(earlier.graph, read_features(network, first, items, to_turn, earlier.features))
        if cache is not None:
            cache.clear()  # another trunk's features would only fill the memory
            cache[key] = probe
        seconds = time.perf_counter() - started
        return [_fit(job, own, probe, start, seconds) for job, own in zip(jobs, pages, strict=True)]


def _start(job: TrainingJob, network: Network) -> Start:
    model = job.config.starts_from
    label = start_from(model, network, job.classes) if model else None
    if not (model and job.parent and job.parent.is_linear_probe):
        return Start(label)
    _, stored = stored_weights(model_path(model).read_bytes())
    names = [head.name for head in job.parent.heads]
    orientation = ORIENTATION in names and f"heads.{names.index(ORIENTATION)}"
    return Start(
        label,
        Summary.of_stored(stored),
        (stored[f"{orientation}.weight"], stored[f"{orientation}.bias"]) if orientation else None,
    )


def _fit(job: TrainingJob, items: Sequence[Item], probe: Probe, start: Start, shared_seconds: float) -> Fit:
    started, config = time.perf_counter(), job.config.probe or ProbeConfig()
    weights: dict[str, torch.Tensor] = {}
    for number, head in enumerate(job.heads):
        if head.name == ORIENTATION:
            solution = start.orientation or _fit_orientation(job, items[:ORIENTATION_PAGES], probe)
        else:
            ridge, penalty = _problem(head, items, probe, config, start if head.name == LABEL else Start())
            solution = ridge.fit(penalty)
            weights |= ridge.summary(penalty).stored() if head.name == LABEL else {}
        weights |= dict(zip((f"heads.{number}.weight", f"heads.{number}.bias"), solution, strict=True))
    embeddings = np.concatenate([probe.features[item.key].embeddings for item in items])
    return Fit(
        with_weights(probe.graph, weights), [], shared_seconds + time.perf_counter() - started, embeddings
    )


def _problem(
    head: Head, items: Sequence[Item], probe: Probe, config: ProbeConfig, start: Start
) -> tuple[Ridge, float]:
    """The regression of one head, and its penalty."""
    items = [item for item in items if head.name == LABEL or head.name in item.targets]
    pages, weights = [probe.features[item.key] for item in items], book_weights(items, config.class_balance)
    wanted = [item.weights if head.name == LABEL else item.targets[head.name] for item in items]
    targets = torch.tensor([[own.get(name, 0.0) for name in head.classes] for own in wanted])
    variants = [
        (number, row, weights[number] * share)
        for number, page in enumerate(pages)
        for row, share in ((page.plain, 1), (page.distorted, DISTORTED_WEIGHT), (page.line, LINE_WEIGHT))
        if row is not None
    ]
    page_of, rows, row_weights = map(list, zip(*variants, strict=True))
    logits = NATS * (targets[page_of] - 0.5 * head.is_multi_label)
    ridge = Ridge(
        torch.stack(rows),
        logits,
        torch.tensor(row_weights).float(),
        start.label,
        start.summary,
        weights.mean(),
    )
    ridge.penalise_variation(
        (page.offsets, WITHIN_PAGE * weight / len(page.offsets))
        for item, page, weight in zip(items, pages, weights, strict=True)
        if not item.is_mixed  # whose inputs do differ
    )
    penalty, books = config.penalty, [items[n].group for n in page_of]
    # A head that knows every class may know them better than these few books can teach.
    if start.label and not start.summary and start.label[0].any(dim=1).all() and len(set(books)) > 1:
        penalty = min((penalty * trust for trust in TRUST), key=partial(ridge.error_on_unseen, books=books))
    return ridge, penalty


def _fit_orientation(job: TrainingJob, items: Sequence[Item], probe: Probe) -> Solution:
    rows = torch.cat([turned for item in items if (turned := probe.features[item.key].turned) is not None])
    ways = torch.eye(len(ORIENTATIONS))
    # A picture or a binding is as good one way up as another.
    targets = torch.cat(
        [ways if job.taxonomy.is_writing(item.label) else ways[:1].expand_as(ways) for item in items]
    )
    weight, bias = Ridge(rows, NATS * targets, torch.ones(len(rows))).fit(ProbeConfig.penalty)
    return weight, bias + UPRIGHT_PRIOR * ways[0]
