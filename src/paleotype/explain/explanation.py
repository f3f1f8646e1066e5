"""Explaining a model, or its answer for one page. Each part imports only what it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from paleotype.console import listed
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.explain import exemplars
from paleotype.explain.map_picture import map_panels
from paleotype.explain.occlusion import occlusion_panels
from paleotype.explain.panels import InapplicableError, Panel
from paleotype.explain.sheets import draw_sheet
from paleotype.explain.subject import Page, Subject
from paleotype.files import atomic_write
from paleotype.io.pictures import faithful_uri
from paleotype.parallel import Executor
from paleotype.reports.folders import Destination
from paleotype.reports.pages import render_page

if TYPE_CHECKING:
    from paleotype.explain.layers import Layer, OpenedModel


@dataclass(frozen=True)
class Explained:
    panels: list[Panel]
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

    def map(self) -> list[Panel]:
        return map_panels(self.subject)

    def occlusion(self) -> list[Panel]:
        return occlusion_panels(self.subject)

    def features(self) -> list[Panel]:
        from paleotype.explain.features import feature_panels

        return feature_panels(self.subject, self._opened, self._layers)

    def classes(self) -> list[Panel]:
        self.subject.require_network()
        from paleotype.explain.ascent import class_panels

        return class_panels(self.subject, self.count)

    def filters(self) -> list[Panel]:
        opened, layers = self._opened, self._layers
        from paleotype.explain.ascent import filter_panels

        return filter_panels(self.subject, opened, layers, self.filter_numbers, self.count)

    def typical(self) -> list[Panel]:
        return exemplars.typical_panels(self.subject, self._search, self.count)

    def similar(self) -> list[Panel]:
        _ = self.subject.page  # before a long search
        return exemplars.similar_panels(self.subject, self._search, self.count)

    def augmented(self) -> list[Panel]:
        self.subject.require_network()
        from paleotype.explain.augmented import augmented_panels

        return augmented_panels(self.subject, self.count)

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
    panels: list[Panel] = []
    causes: dict[str, list[str]] = {}
    for part in parts:
        make: Callable[[], list[Panel]] = getattr(explanation, part)
        try:
            panels += make()
        except InapplicableError as error:
            causes.setdefault(str(error), []).append(part)
    notes = [f"Cannot show {listed(skipped, 8)}: {cause}." for cause, skipped in causes.items()]
    if not panels:
        raise PaleotypeError(" ".join(notes))
    page = explanation.subject.asked_page
    return Explained(panels, notes, write_report(destination, panels, page, model_name, notes))


def _destination(folder: Path | None, subject: Subject) -> Destination:
    page = subject.asked_page
    if page is None:
        return Destination.of(folder, "explained", "model", subject.model.identity)
    name = Path(page.ref.name).stem + ("" if page.ref.page == 1 else f"-page-{page.ref.page}")
    return Destination.of(folder, "explained", name, subject.model.identity, page.key)


def write_report(
    destination: Destination, panels: Sequence[Panel], page: Page | None, model: str, notes: Sequence[str]
) -> Path:
    """Returns the folder."""
    files = {f"{panel.name}.png": panel for panel in panels}
    html = render_page(
        "explanation.html", panels=panels, page=page, model=model, notes=notes, address=faithful_uri
    )
    folder = destination.write_page(html, *files)
    source = f"{page.name}, read by {model}" if page else model
    for name, panel in files.items():
        with atomic_write(folder / name) as partial:
            draw_sheet(panel, source).save(partial, compress_level=2)
    return folder
