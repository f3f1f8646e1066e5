"""What an uncalibrated model makes of held-out pages. Apart from training, so that workers need no torch."""

from functools import partial

from paleotype.collection.items import Collection, Item
from paleotype.evaluation.calibration import Examined
from paleotype.evaluation.targets import with_targets
from paleotype.imaging.decoding import read_scan
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.progress import progress


def examine(model: Model, collection: Collection, executor: Executor) -> list[Examined]:
    """From the files and through the export, as `classify` would."""
    pages = executor.map(partial(_examine, model), with_targets(collection.items, model.other_heads))
    return list(progress(pages, "scoring", len(collection)))


def _examine(model: Model, item: Item) -> Examined:
    return Examined(item, model.examine(read_scan(item.path, item.page, model.long_side)))
