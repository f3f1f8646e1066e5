"""Explaining a model, or its answer for one page. Each part imports only what it needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from paleotype.console import listed
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.explain import exemplars
from paleotype.explain.headline import headline
from paleotype.explain.map_picture import map_panels
from paleotype.explain.occlusion import occlusion_panels
from paleotype.explain.panel_picture import draw_panel
from paleotype.explain.panels import InapplicableError, Panel
from paleotype.explain.subject import Subject
from paleotype.io.pictures import faithful_uri
from paleotype.parallel import Executor
from paleotype.reports.folders import Destination
from paleotype.reports.pages import render_page

if TYPE_CHECKING:
    from paleotype.explain.layers import Layer, OpenedModel


@dataclass(frozen=True)
class Explained:
    """An explanation that has been written."""

    headline: list[str]
    panels: list[Panel]
    notes: list[str]  # on the parts that could not be made
    folder: Path


@dataclass(frozen=True)
class Explanation:
    """The parts that can be shown of a subject. Each public method makes the panels of one."""

    subject: Subject
    layer_names: tuple[str, ...] = ()
    filter_numbers: tuple[int, ...] = ()
    collection: Collection | None = None
    count: int = 8  # pictures in a row
    executor: Executor = field(default_factory=Executor)

    def map(self) -> list[Panel]:
        """Map the script at each place on the page."""
        return map_panels(self.subject)

    def occlusion(self) -> list[Panel]:
        """Show which strokes matter, by occlusion sensitivity."""
        return occlusion_panels(self.subject)

    def features(self) -> list[Panel]:
        """Show feature maps."""
        from paleotype.explain.layers import feature_panels

        return feature_panels(self.subject, self._opened, self._layers)

    def classes(self) -> list[Panel]:
        """Show what each class looks for, by activation maximisation."""
        self.subject.require_network()
        from paleotype.explain.activation_maximisation import class_panels

        return class_panels(self.subject, self.count)

    def filters(self) -> list[Panel]:
        """Show what single filters look for, by activation maximisation."""
        opened, layers = self._opened, self._layers
        from paleotype.explain.activation_maximisation import filter_panels

        return filter_panels(self.subject, opened, layers, self.filter_numbers, self.count)

    def typical(self) -> list[Panel]:
        """Show the collection's most typical inputs of each class."""
        return exemplars.typical_panels(self.subject, self._search, self.count)

    def similar(self) -> list[Panel]:
        """Show the collection's inputs that are most like the page."""
        _ = self.subject.page  # before a long search
        return exemplars.similar_panels(self.subject, self._search, self.count)

    def augmented(self) -> list[Panel]:
        """Show the page's inputs as training would distort them."""
        self.subject.require_network()
        from paleotype.explain.augmentation import augmented_panels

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
    """Make these parts and write them as a report. One that does not apply becomes a note."""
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
    page, summary = explanation.subject.asked_page, headline(explanation.subject)
    html = render_page(
        "explanation.html",
        panels=panels,
        page=page,
        headline=summary,
        model=model_name,
        notes=notes,
        address=faithful_uri,
    )
    source = f"{page.name}, read by {model_name}" if page else model_name
    pictures = {f"{panel.name}.png": partial(_save, panel, source) for panel in panels}
    return Explained(summary, panels, notes, destination.write(html, pictures))


def _save(panel: Panel, source: str, path: Path) -> None:
    draw_panel(panel, source).save(path, "PNG", compress_level=2)


def _destination(folder: Path | None, subject: Subject) -> Destination:
    page = subject.asked_page
    if page is None:
        return Destination.of(folder, "explained", "model", subject.model.identity)
    name = Path(page.ref.name).stem + ("" if page.ref.page == 1 else f"-page-{page.ref.page}")
    return Destination.of(folder, "explained", name, subject.model.identity, page.key)
