"""What is being explained: a model, one of its heads, and perhaps a page."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paleotype.console import listed
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.explain.logits import log_odds, run_all
from paleotype.explain.page_map import PageMap, map_page
from paleotype.explain.panels import InapplicableError
from paleotype.explain.writing import LOCAL_VIEWS
from paleotype.inference.model_file import Head
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import read_scan
from paleotype.io.pages import PageRef
from paleotype.io.scan import Grey, Scan
from paleotype.views.inputs import Inputs

INPUT_NOUNS = {"patches": "patch", "crops": "crop", "glyph": "glyph"}


@dataclass(frozen=True)
class Page:
    ref: PageRef
    name: str
    scan: Scan  # the way up that it was read
    inputs: Inputs  # that gave the answer
    prediction: Prediction

    @cached_property
    def key(self) -> str:
        """As `Item.key`: it names the pixels, wherever the file lies."""
        return f"{self.ref.digest()}-{self.ref.page}"


@dataclass(frozen=True)
class Focus:
    """The one input that is looked into."""

    pixels: Grey
    name: str
    target: int  # the class in question


@dataclass(frozen=True)
class Subject:
    model: Model
    head: Head
    asked_page: Page | None = None
    labels: tuple[str, ...] = ()  # the classes that the user asked about
    patch: int | None = None  # from 1
    at: tuple[float, float] | None = None  # per cent across and down the page

    def __post_init__(self) -> None:
        for label in self.labels:
            if label not in self.head.classes:
                raise PaleotypeError(
                    f"The model has no class {label!r}. Give one of {listed(self.head.classes, 20)}."
                )
        if self.patch and self.asked_page and 0 < (count := len(self.asked_page.inputs.pixels)) < self.patch:
            raise PaleotypeError(f"There is no {self.noun} {self.patch}. Give a number from 1 to {count}.")

    @property
    def noun(self) -> str:
        return INPUT_NOUNS.get(self.model.info.view.name, "page")

    @property
    def nouns(self) -> str:
        return self.noun + ("es" if self.noun == "patch" else "s")

    @property
    def classical(self) -> bool:
        return bool(self.model.info.config.get("classifier"))

    @property
    def written(self) -> bool:
        return bool(self.asked_page and len(self.asked_page.inputs.pixels))

    @property
    def page(self) -> Page:
        if self.asked_page is None:
            raise InapplicableError("there is no page. Name an image after `paleotype explain`")
        if not self.written:
            raise InapplicableError(f"no writing was found in {self.asked_page.name}. Try another page")
        return self.asked_page

    def require_network(self) -> None:
        if self.classical:
            raise InapplicableError(
                "a classical model reads one histogram of texture, and has no layers or pixel inputs."
                " Give a network with -m"
            )

    @cached_property
    def outputs(self) -> dict[str, NDArray]:
        return run_all(self.model, self.page.inputs.pixels)

    @cached_property
    def page_map(self) -> PageMap | None:
        return map_page(self.model, self.page.scan, self.head)

    def classes(self, most: int) -> list[int]:
        """Those asked about; or else the page's likeliest first."""
        if self.labels:
            return [self.head.classes.index(label) for label in dict.fromkeys(self.labels)]
        if not self.written:
            return list(range(len(self.head.classes)))[:most]
        order = np.argsort(-self.outputs[self.head.name].mean(axis=0), kind="stable").tolist()
        if self.head == self.model.info.heads[0]:  # on a mixed page, the answer need not have the best mean
            order.sort(key=lambda number: self.head.classes[number] != self.page.prediction.label)
        return order[:most]

    def some_classes(self, shown: list[int]) -> str:
        """A sentence to follow a caption, if classes were left out unasked."""
        total = len(self.head.classes)
        return (
            ""
            if self.labels or len(shown) == total
            else f" These are {len(shown)} of {total} classes; --class picks others."
        )

    @cached_property
    def focus(self) -> Focus:
        """The input that was pointed at, or else the one that speaks most for the class."""
        inputs, target = self.page.inputs, self.classes(1)[0]
        local = self.model.info.view.name in LOCAL_VIEWS
        if self.at and local:
            inputs = self.page_map.inputs if self.page_map else inputs
            size = np.multiply(self.page.scan.pixels.shape[::-1], self.page.scan.reduction)
            offsets = (inputs.boxes[:, :2] + inputs.boxes[:, 2:]) / 2 - size * self.at / 100
            index = int(np.hypot(*offsets.T).argmin())
            across, down = self.at + offsets[index] / size * 100
            name = f"the {self.noun} {across:.0f}% across and {down:.0f}% down the page"
        else:
            odds = log_odds(self.outputs[self.head.name], self.head)[:, target]
            # A second input of a whole page is only its mirror image.
            index = self.patch - 1 if self.patch else int(odds.argmax()) if local else 0
            name = f"{self.noun} {index + 1}" if local else f"the {self.noun}"
        if (self.at or self.patch) and not self.labels:
            target = int(self.model.run(inputs.pixels[[index]])[self.head.name].argmax())
        return Focus(inputs.pixels[index], name, target)


def find_head(model: Model, name: str | None) -> Head:
    heads = {head.name: head for head in model.info.heads}
    if name is not None and name not in heads:
        raise PaleotypeError(f"The model has no head {name!r}. Give one of {listed(list(heads), 20)}.")
    return model.info.heads[0] if name is None else heads[name]


def read_page(model: Model, ref: PageRef, name: str) -> Page:
    try:
        scan = read_scan(ref, model.long_side)
        prediction, evidence, inputs = model.inspect(scan)
    except UnreadableImageError as error:
        raise PaleotypeError(f"{ref.name} cannot be read: {error}.") from None
    if evidence and evidence.turned:
        scan = scan.turned(evidence.turned // 90)
    return Page(ref, name, scan, inputs, prediction)
