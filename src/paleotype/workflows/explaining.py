"""Explaining a model, or its answer for one page. Each part imports only what it needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from paleotype.collection.items import Collection
from paleotype.errors import PaleotypeError
from paleotype.explain import exemplars
from paleotype.explain.occlusion import occlusion_plates
from paleotype.explain.page_plates import map_plates
from paleotype.explain.plates import InapplicableError, Plate
from paleotype.explain.report import write_report
from paleotype.explain.subject import Subject
from paleotype.parallel import Executor
from paleotype.reports.folders import Destination
from paleotype.wording import listed

if TYPE_CHECKING:
    from paleotype.explain.layers import Layer, OpenedModel


@dataclass(frozen=True)
class Explained:
    plates: list[Plate]
    notes: list[str]  # on the parts that could not be made
    folder: Path


@dataclass(frozen=True)
class Explanation:
    """Its public methods are the parts that can be shown."""

    subject: Subject
    layer_names: tuple[str, ...] = ()
    filter_numbers: tuple[int, ...] = ()
    collection: Collection | None = None
    count: int = 8  # pictures in a row
    executor: Executor = field(default_factory=Executor)

    def map(self) -> list[Plate]:
        return map_plates(self.subject)

    def occlusion(self) -> list[Plate]:
        return occlusion_plates(self.subject)

    def features(self) -> list[Plate]:
        from paleotype.explain.features import feature_plates

        return feature_plates(self.subject, self._opened, self._layers)

    def classes(self) -> list[Plate]:
        self.subject.require_network()
        from paleotype.explain.ascent_plates import class_plates

        return class_plates(self.subject, self.count)

    def filters(self) -> list[Plate]:
        opened, layers = self._opened, self._layers
        from paleotype.explain.ascent_plates import filter_plates

        return filter_plates(self.subject, opened, layers, self.filter_numbers, self.count)

    def typical(self) -> list[Plate]:
        return exemplars.typical_plates(self.subject, self._search, self.count)

    def similar(self) -> list[Plate]:
        _ = self.subject.page  # before a long search
        return exemplars.similar_plates(self.subject, self._search, self.count)

    def augmented(self) -> list[Plate]:
        self.subject.require_network()
        from paleotype.explain.augmented import augmented_plates

        return augmented_plates(self.subject, self.count)

    @cached_property
    def _opened(self) -> "OpenedModel":
        self.subject.require_network()
        from paleotype.explain.layers import OpenedModel

        return OpenedModel(self.subject.model, self.executor.workers)

    @cached_property
    def _layers(self) -> list["Layer"]:
        return list(dict.fromkeys(layer for name in self.layer_names for layer in self._opened.find(name)))

    @cached_property
    def _search(self) -> exemplars.Search:
        if self.collection is None:
            raise InapplicableError("there are no pages to search. Name some with --collection")
        return exemplars.search(self.subject, self.collection, self.executor)


def explain(explanation: Explanation, parts: list[str], folder: Path | None, model_name: str) -> Explained:
    """A part that does not apply becomes a note, unless none applies."""
    destination = _destination(folder, explanation.subject)
    destination.check(*(f"{part}.png" for part in parts))
    plates: list[Plate] = []
    causes: dict[str, list[str]] = {}
    for part in parts:
        make: Callable[[], list[Plate]] = getattr(explanation, part)
        try:
            plates += make()
        except InapplicableError as error:
            causes.setdefault(str(error), []).append(part)
    notes = [f"Cannot show {listed(skipped, 8)}: {cause}." for cause, skipped in causes.items()]
    if not plates:
        raise PaleotypeError(" ".join(notes))
    page = explanation.subject.asked_page
    return Explained(plates, notes, write_report(destination, plates, page, model_name, notes))


def _destination(folder: Path | None, subject: Subject) -> Destination:
    page = subject.asked_page
    if page is None:
        return Destination.of(folder, "explained", "model", subject.model.identity)
    name = page.path.stem if page.number == 1 else f"{page.path.stem}-page-{page.number}"
    return Destination.of(folder, "explained", name, subject.model.identity, page.key)
