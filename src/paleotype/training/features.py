"""What a frozen trunk makes of training pages: as they are, distorted, as one line, and turned."""

import zlib
from collections.abc import Collection as Keys
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from paleotype.console import progress
from paleotype.data.collection import Item
from paleotype.io.scan import Grey
from paleotype.networks.network import Network
from paleotype.training.augmentation import Augmenter
from paleotype.training.devices import CoreThreads, mixed_precision, training_device
from paleotype.training.job import TrainingJob, centres
from paleotype.views.lines import as_line

PLAIN, DISTORTED, TURNED = 16, 4, 2  # inputs of a page


@dataclass(frozen=True)
class PageFeatures:
    """The features of one page. Each but `offsets` is a mean over inputs."""

    plain: torch.Tensor
    distorted: torch.Tensor
    line: torch.Tensor | None  # of a line imitated from the page, where the view and the page allow
    offsets: torch.Tensor  # of each plain input from their mean
    embeddings: NDArray  # of the page, and of its line
    turned: torch.Tensor | None  # in each of the model file's ORIENTATIONS


def read_features(
    network: Network,
    job: TrainingJob,
    items: Mapping[str, Item],
    to_turn: Keys[str],
    earlier: Mapping[str, PageFeatures],
) -> dict[str, PageFeatures]:
    """Run the trunk on each page, by key. Of a page in `earlier`, only the distorted copy is made again."""
    view, device = job.config.view, training_device()
    augment = Augmenter(job.config.augmentation, view.size)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.no_grad()
    def run(groups: Mapping[str, Grey]) -> list[dict[str, torch.Tensor]]:
        """Each group's features, and its embeddings."""
        with mixed_precision():
            both = network.features_and_embedding(
                torch.from_numpy(np.concatenate([*groups.values()])).to(device)
            )
        sizes = [len(group) for group in groups.values()]
        return [dict(zip(groups, each.float().cpu().split(sizes), strict=True)) for each in both]

    def read(item: Item) -> PageFeatures:
        inputs, seed = job.prepared.inputs(item), zlib.crc32(item.key.encode()) + job.config.seed
        # One distortion for all, as a bad scan would give.
        copies = np.array([augment(pixels, seed) for pixels in inputs[-DISTORTED:]])
        distorted = run({"distorted": copies})[0]["distorted"].mean(0)
        known = earlier.get(item.key)
        if known and (known.turned is not None or item.key not in to_turn):
            return replace(known, distorted=distorted)
        groups = {"plain": centres(inputs[:PLAIN], view.size)}
        if view.name == "patches" and job.taxonomy.is_writing(item.label):
            groups["line"] = as_line(groups["plain"][::-1], view, seed)
        few = np.concatenate([groups["plain"][:TURNED], groups.get("line", groups["plain"])[:1]])
        ways = (few, np.rot90(few, 1 + seed % 2 * 2, (1, 2)), np.rot90(few, 2, (1, 2)), few[..., ::-1])
        turned = {f"way {number}": way for number, way in enumerate(ways)} if item.key in to_turn else {}
        features, embeddings = run(groups | turned)
        means = {name: group.mean(0) for name, group in features.items()}
        return PageFeatures(
            means["plain"],
            distorted,
            means.get("line"),
            (features["plain"] - means["plain"]).half(),
            np.array([embeddings[name].mean(0).numpy() for name in groups]),
            torch.stack([means[name] for name in turned]) if turned else None,
        )

    with CoreThreads() as threads:
        return dict(
            zip(
                items,
                progress(threads.map(read, items.values()), "reading features", len(items)),
                strict=True,
            )
        )
