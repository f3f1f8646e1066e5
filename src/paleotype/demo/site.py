"""The site's files: the page, its scripts, the graph and the runtime."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from paleotype.demo.primitives import PRIMITIVES, read_primitives
from paleotype.demo.runtime import CDN, ENGINE, SCRIPT, Part, fetch_runtime
from paleotype.demo.samples import Sample, own_samples, rendered_samples
from paleotype.errors import PaleotypeError
from paleotype.explain.layers import OpenedModel
from paleotype.heads import Head
from paleotype.inference.model_file import EMBEDDING, INPUT, LABEL, NOT_A_CHARACTER, ORIENTATION
from paleotype.inference.predictor import Model
from paleotype.io.report_mark import PAGE
from paleotype.reports.folders import Destination
from paleotype.reports.pages import TEMPLATES, render_page
from paleotype.synthesis.characters import characters_of
from paleotype.views import glyph, photograph, ruling
from paleotype.views.inputs import SHARP_ENOUGH

ASSETS = "assets"
GRAPH, REFERENCE = "network.onnx", "reference.bin"
SCRIPTS = Path(__file__).with_name("scripts")


@dataclass(frozen=True)
class Site:
    """What was written, and how many samples it offers."""

    folder: Path
    files: list[str]  # relative to it
    samples: int


def write_site(
    model: Model, destination: Destination, samples_from: Path | None = None, cdn: bool = False
) -> Site:
    """Write the site of a glyph model. With `cdn`, it links to onnxruntime-web and holds no copy."""
    if model.info.view.name != "glyph":
        raise PaleotypeError(
            f"The demo runs glyph models, and this one reads the `{model.info.view.name}` view."
            " Give a model trained with `--model glyphnet`, or use `paleotype explain`."
        )
    destination.check()
    rendered = rendered_samples(model)
    samples = own_samples(samples_from, model) if samples_from else rendered
    opened = OpenedModel(model, threads=1)
    assets = {path.name: path.read_bytes() for path in [*SCRIPTS.glob("*.js"), TEMPLATES / "elements.js"]}
    assets |= {GRAPH: _bare_graph(opened.model), REFERENCE: _reference_embeddings(model)}
    if not cdn:
        assets |= {part.name: content for part, content in fetch_runtime().items()}
    settings = {
        "files": {
            # Or a browser could pair the graph that it has kept with another model's classes.
            "graph": {"address": f"{ASSETS}/{GRAPH}?{model.identity}", "integrity": ""},
            "reference": {"address": f"{ASSETS}/{REFERENCE}?{model.identity}", "integrity": ""},
            "script": _located(SCRIPT, cdn),
            "engine": _located(ENGINE, cdn),
        },
        "input": INPUT,
        "embedding": EMBEDDING,
        "view": _view(model),
        "calibration": _calibration(model),
        "notACharacter": NOT_A_CHARACTER,
        "classes": _classes(model, [*samples, *rendered]),
        "primitives": PRIMITIVES,
        "heads": [_head(head, model) for head in (model.info.heads[0], *model.other_heads)],
        "layers": [layer.output for layer in opened.layers],
    }
    page = render_page(
        "demo/demo.html", settings=settings, samples=samples, assets=ASSETS, cdn=CDN if cdn else ""
    )
    files = {f"{ASSETS}/{name}": content for name, content in sorted(assets.items())}
    return Site(destination.write(page, files), [PAGE, *files], len(samples))


def _bare_graph(model: Model) -> bytes:
    """Drop the model's description. A site is published, so it must not name the training data."""
    proto = onnx.load_from_string(model.content)
    proto.ClearField("metadata_props")
    return proto.SerializeToString()


def _reference_embeddings(model: Model) -> bytes:
    """Pack the centre, the spread and the training images' embeddings as rows of 32-bit floats."""
    if not (reference := model.references):
        return b""
    return np.vstack([reference.centre, reference.spread, reference.points]).astype("<f4").tobytes()


def _calibration(model: Model) -> dict[str, float | None] | None:
    """None where the status depends on a taxonomy or on turning the image, which the page does not do."""
    if model.info.taxonomy or any(head.name == ORIENTATION for head in model.info.heads):
        return None
    return {"threshold": model.info.calibration.threshold, "farthest": model.info.calibration.farthest}


def _classes(model: Model, samples: list[Sample]) -> dict[str, dict[str, Any]]:
    """What is known of each class. Its picture is the last of the samples that has its label."""
    known: dict[str, dict[str, Any]] = {label: {} for label in model.classes}
    primitives = read_primitives()
    for label, character in characters_of(model.classes).items():
        known[label] = {
            "text": character.text,
            "name": character.name,
            "script": character.script,
            "strokes": primitives.get(character.text, []),
        }
    for sample in samples:
        if sample.label:
            known[sample.label]["picture"] = sample.picture
    return known


def _located(part: Part, cdn: bool) -> dict[str, str]:
    if cdn:
        return {"address": f"{CDN}{part.packaged}", "integrity": part.integrity}
    return {"address": f"{ASSETS}/{part.name}", "integrity": ""}


def _view(model: Model) -> dict[str, Any]:
    """The view's settings, and the constants of the modules that the scripts repeat."""
    names = vars(ruling) | vars(photograph) | vars(glyph)
    constants = {name: value for name, value in names.items() if name.isupper()}
    return {
        **asdict(model.info.view),
        **constants,
        "SHARP_ENOUGH": SHARP_ENOUGH,
        "long_side": model.long_side,
    }


def _head(head: Head, model: Model) -> dict[str, Any]:
    """Describe a head, with the temperature that the predictor uses for each answer."""
    calibration = model.info.calibration
    by_answer = calibration.temperatures if head.name == LABEL and head.kind == "single" else {}
    usual = calibration.head_temperatures.get(head.name, 1.0)
    temperatures = [by_answer.get(name, usual) for name in head.classes]
    return {"name": head.name, "kind": head.kind, "classes": head.classes, "temperatures": temperatures}
