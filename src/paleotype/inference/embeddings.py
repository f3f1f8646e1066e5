"""A model's features and answer for each page. Apart from the reports, so that workers start quickly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from numpy.typing import NDArray

from paleotype.console import counted, listed, progress
from paleotype.errors import UnreadableImageError
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import read_scan
from paleotype.io.pages import PageRef
from paleotype.io.pictures import data_uri, fitted
from paleotype.parallel import Executor

THUMBNAIL = 128


@dataclass(frozen=True, slots=True)
class Features:
    """A page's answer, embedding and thumbnail."""

    prediction: Prediction
    embedding: NDArray | None = None  # None for a blank or unreadable page
    thumbnail: str = ""


def features_of(model: Model, pages: Sequence[PageRef], executor: Executor) -> list[Features]:
    """Run a model on pages, and return the features of each."""
    return list(progress(executor.map(partial(_features, model), pages), "Reading", len(pages)))


def featureless(names: Sequence[str], features: Sequence[Features]) -> Iterator[str]:
    """A phrase for the blank pages and one for the unreadable, where there are any."""
    for status in ("blank", "unreadable"):
        if found := [
            name for name, each in zip(names, features, strict=True) if each.prediction.status == status
        ]:
            yield f"{counted(len(found), f'{status} page')} ({listed(found, 3)})"


def _features(model: Model, page: PageRef) -> Features:
    try:
        scan = read_scan(page, model.long_side)
        prediction, evidence, inputs = model.inspect(scan)  # which may decode it again, finer
    except UnreadableImageError as error:
        return Features(Prediction("unreadable", message=str(error)))
    if evidence is None:
        return Features(prediction)
    # A patch shows the letters, which a whole page at this size does not.
    shown = inputs.pixels[0] if inputs.pixels.ndim == 3 else _middle(scan.pixels)
    return Features(prediction, evidence.embedding, data_uri(fitted(shown, THUMBNAIL)))


def _middle(pixels: NDArray) -> NDArray:
    side = min(*pixels.shape, 3 * THUMBNAIL)
    top, left = ((length - side) // 2 for length in pixels.shape)
    return pixels[top : top + side, left : left + side]
