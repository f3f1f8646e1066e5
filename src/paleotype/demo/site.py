"""The site's files: the page, its scripts, the graph and the runtime."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import onnx

from paleotype.demo.runtime import CDN, ENGINE, SCRIPT, Part, fetch_runtime
from paleotype.demo.samples import own_samples, rendered_samples
from paleotype.errors import PaleotypeError
from paleotype.explain.layers import OpenedModel
from paleotype.files import write_atomically
from paleotype.inference.model_file import INPUT, LABEL, Head
from paleotype.inference.predictor import Model
from paleotype.io.report_mark import PAGE
from paleotype.reports.folders import Destination
from paleotype.reports.pages import TEMPLATES, render_page
from paleotype.views import glyph

ASSETS = "assets"
GRAPH = "network.onnx"
SCRIPTS = Path(__file__).with_name("scripts")


@dataclass(frozen=True)
class Site:
    folder: Path
    files: list[str]  # relative to it
    samples: int


def write_site(
    model: Model, destination: Destination, samples_from: Path | None = None, cdn: bool = False
) -> Site:
    if model.info.view.name != "glyph":
        raise PaleotypeError(
            f"The demo runs glyph models, and this one reads the `{model.info.view.name}` view."
            " Give a model trained with `--model glyphnet`, or use `paleotype explain`."
        )
    destination.check()
    samples = own_samples(samples_from, model) if samples_from else rendered_samples(model)
    opened = OpenedModel(model, threads=1)
    assets = {path.name: path.read_bytes() for path in [*SCRIPTS.glob("*.js"), TEMPLATES / "elements.js"]}
    assets[GRAPH] = _bare_graph(opened.model)
    if not cdn:
        assets |= {part.name: content for part, content in fetch_runtime().items()}
    settings = {
        "files": {
            # Or a browser could pair the graph that it has kept with another model's classes.
            "graph": {"address": f"{ASSETS}/{GRAPH}?{model.identity}", "integrity": ""},
            "script": _located(SCRIPT, cdn),
            "engine": _located(ENGINE, cdn),
        },
        "input": INPUT,
        "view": _view(model),
        "heads": [_head(head, model) for head in (model.info.heads[0], *model.other_heads)],
        "layers": [layer.output for layer in opened.layers],
    }
    page = render_page(
        "demo/demo.html", settings=settings, samples=samples, assets=ASSETS, cdn=CDN if cdn else ""
    )
    files = {f"{ASSETS}/{name}": content for name, content in sorted(assets.items())}
    folder = destination.write_page(page, *files)
    for name, content in files.items():
        write_atomically(folder / name, content)
    return Site(folder, [PAGE, *files], len(samples))


def _bare_graph(model: Model) -> bytes:
    """A site is published, so it says nothing of what the model was trained on."""
    proto = onnx.load_from_string(model.content)
    proto.ClearField("metadata_props")
    return proto.SerializeToString()


def _located(part: Part, cdn: bool) -> dict[str, str]:
    if cdn:
        return {"address": f"{CDN}{part.packaged}", "integrity": part.integrity}
    return {"address": f"{ASSETS}/{part.name}", "integrity": ""}


def _view(model: Model) -> dict[str, Any]:
    constants = {name: value for name, value in vars(glyph).items() if name.isupper()}
    return {**asdict(model.info.view), **constants, "long_side": model.long_side}


def _head(head: Head, model: Model) -> dict[str, Any]:
    """With the temperature that the predictor uses for each answer."""
    calibration = model.info.calibration
    by_answer = calibration.temperatures if head.name == LABEL and head.kind == "single" else {}
    usual = calibration.head_temperatures.get(head.name, 1.0)
    temperatures = [by_answer.get(name, usual) for name in head.classes]
    return {"name": head.name, "kind": head.kind, "classes": head.classes, "temperatures": temperatures}
