"""What is being explained: a model, one of its heads, and perhaps a page."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paleotype.console import counted, listed
from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.explain.logits import best_classes, log_odds, run_in_batches
from paleotype.explain.panels import InapplicableError
from paleotype.explain.script_map import ScriptMap, map_scripts
from paleotype.explain.text_regions import LOCAL_VIEWS
from paleotype.heads import Head
from paleotype.inference.model_file import LABEL
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import count_pages, read_scan
from paleotype.io.pages import PageRef
from paleotype.io.scan import Grey, Scan
from paleotype.io.sources import Source, list_pages
from paleotype.views.inputs import Inputs

INPUT_NOUNS = {"patches": "patch", "crops": "crop", "glyph": "glyph"}


@dataclass(frozen=True)
class Page:
    """A decoded page, and the model's answer for it."""

    ref: PageRef
    name: str
    scan: Scan  # the way up that it was read
    inputs: Inputs  # that gave the answer
    prediction: Prediction

    @cached_property
    def key(self) -> str:
        """A name for the page's pixels, wherever the file lies, as `Item.key` is."""
        return f"{self.ref.digest()}-{self.ref.page}"


@dataclass(frozen=True)
class Focus:
    """The one input that occlusion and feature maps look into."""

    pixels: Grey
    name: str
    target: int  # the class in question
    box: NDArray  # as in `Inputs`


@dataclass(frozen=True)
class Subject:
    """A model and one of its heads, with the page, classes and place that the user asked about."""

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
        """What one input of this model is called."""
        return INPUT_NOUNS.get(self.model.info.view.name, "page")

    @property
    def nouns(self) -> str:
        """The plural of `noun`."""
        return self.noun + ("es" if self.noun == "patch" else "s")

    @property
    def classical(self) -> bool:
        """Whether the model is a classifier of textures, and not a network."""
        return bool(self.model.info.config.get("classifier"))

    @property
    def written(self) -> bool:
        """Whether a page was given, and is not blank."""
        return bool(self.asked_page and len(self.asked_page.inputs.pixels))

    @property
    def page(self) -> Page:
        """The page. A part that needs one does not apply without it."""
        if self.asked_page is None:
            raise InapplicableError("there is no page. Name an image after `paleotype explain`")
        if not self.written:
            raise InapplicableError(f"no writing was found in {self.asked_page.name}. Try another page")
        return self.asked_page

    def require_network(self) -> None:
        """Raise unless the model has layers and reads pixels."""
        if self.classical:
            raise InapplicableError(
                "a classical model reads one histogram of texture, and has no layers or pixel inputs."
                " Give a network with -m"
            )

    @cached_property
    def outputs(self) -> dict[str, NDArray]:
        """The logits and embeddings of the inputs that gave the answer."""
        return run_in_batches(self.model, self.page.inputs.pixels)

    @cached_property
    def script_map(self) -> ScriptMap | None:
        """The map of the page, or None if no text is found."""
        return map_scripts(self.model, self.page.scan, self.head)

    def classes(self, most: int) -> list[int]:
        """List the classes that were asked about, or else at most so many, the page's likeliest first."""
        if self.labels:
            return [self.head.classes.index(label) for label in dict.fromkeys(self.labels)]
        if not self.written:
            return list(range(len(self.head.classes)))[:most]
        chances = self.page.prediction.probabilities if self.head.name == LABEL else {}
        values = np.array(list(chances.values())) if chances else self.outputs[self.head.name].mean(axis=0)
        return np.argsort(-values, kind="stable").tolist()[:most]

    def some_classes(self, shown: list[int]) -> str:
        """Return a sentence to follow a caption, if classes were left out unasked."""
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
            inputs = self.script_map.inputs if self.script_map else inputs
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
            logits = self.model.run(inputs.pixels[[index]])[self.head.name]
            target = int(best_classes(self.model, self.head, logits)[0])
        return Focus(inputs.pixels[index], name, target, inputs.boxes[index])


def find_head(model: Model, name: str | None) -> Head:
    """Return the head of that name, or the label's."""
    heads = {head.name: head for head in model.info.heads}
    if name is not None and name not in heads:
        raise PaleotypeError(f"The model has no head {name!r}. Give one of {listed(list(heads), 20)}.")
    return model.info.heads[0] if name is None else heads[name]


def find_page(model: Model, source: Source, number: int) -> PageRef:
    """Return a source's page of that number, counted from 1 through all its files."""
    passed = 0
    for ref in list_pages(source, long_side=model.long_side):
        # Counting a book's pages would download them all, and each of its images is one page.
        count = 1 if ref.canvas else _page_count(ref)
        if number <= passed + count:
            return ref if ref.canvas else ref.at_page(number - passed)
        passed += count
    raise PaleotypeError(f"{source!s} has {counted(passed, 'page')}, so there is no page {number}.")


def _page_count(ref: PageRef) -> int:
    try:
        return count_pages(ref)
    except UnreadableImageError:
        return 1  # decoding it gives the cause


def read_page(model: Model, ref: PageRef, name: str) -> Page:
    """Decode and classify a page. `name` is what the explanation calls it."""
    try:
        scan = read_scan(ref, model.long_side)
        prediction, evidence, inputs = model.inspect(scan)
    except UnreadableImageError as error:
        raise PaleotypeError(f"{ref.name} cannot be read: {error}.") from None
    if evidence and evidence.turned:
        scan = scan.turned(evidence.turned // 90)
    return Page(ref, name, scan, inputs, prediction)
