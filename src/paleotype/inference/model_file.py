"""What a model file says about itself, as JSON in its ONNX metadata."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from paleotype.config.schema import HeadKind, ViewConfig
from paleotype.data.collection import LABEL as LABEL
from paleotype.errors import PaleotypeError
from paleotype.files import value_digest
from paleotype.taxonomy import Node
from paleotype.views.inputs import VIEWS

FORMAT_VERSION = 1
METADATA_KEY = "paleotype"
CHECKSUM_KEY, CHECKSUM_LENGTH = "paleotype.sha256", 64
INPUT, EMBEDDING = "pixels", "embedding"
ORIENTATION = "orientation"
NOT_A_CHARACTER = "not-a-character"  # a class whose pages are `unfamiliar`
BLANK = "blank"  # a class whose pages are `blank`
DEFAULT_BUNDLED = "latin"
ORIENTATIONS = ("upright", "sideways", "upside-down", "mirrored")
BUNDLED = {
    name: Path(__file__).parents[1] / "models" / f"{name}.onnx" for name in ("latin", "glyphs", "letters")
}


@dataclass(frozen=True)
class Head:
    name: str  # of its output in the graph
    classes: list[str] = field(hash=False)
    kind: HeadKind = "single"
    # Where targets go by class: by script and class, those that it has. For scoring, never for answering.
    table: dict[str, dict[str, list[str]]] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Calibration:
    temperatures: dict[str, float] = field(default_factory=dict)  # by the answer given; 1 if absent
    usual_spread: float | None = None  # of the scores within a held-out page
    threshold: float | None = None  # the least confidence that is `ok`; with None, no page is
    target_precision: float | None = None
    farthest: float | None = None  # the greatest distance from the training pages that is familiar
    # Of other heads and shares; 1 if absent.
    head_temperatures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelInfo:
    view: ViewConfig
    view_version: int
    heads: list[Head]
    config: dict[str, Any]
    calibration: Calibration = field(default_factory=Calibration)
    landmarks: str = ""  # see `ReferenceEmbeddings.pack`
    seen: list[str] = field(default_factory=list)  # the `mark` of each page and book that was learned from
    provenance: dict[str, Any] = field(default_factory=dict)
    taxonomy: list[Node] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})


def model_path(model: str | os.PathLike[str]) -> Path:
    """A file, or else a bundled model of that name."""
    path = Path(model)
    if path.is_file():
        return path
    if model not in BUNDLED:
        raise PaleotypeError(
            f"There is no model file {path}. Make one with `paleotype train`, or give latin or glyphs."
        )
    return BUNDLED[str(model)]


def mark(name: str) -> str:
    """Recognises a page or book without putting its name in a file that may be published."""
    return value_digest(name)[:12]


def parse_info(metadata: dict[str, str], name: str) -> ModelInfo:
    if METADATA_KEY not in metadata:
        raise PaleotypeError(f"{name} is an ONNX file that paleotype did not make. Give one of its models.")
    newer = PaleotypeError(f"{name} was made by a newer paleotype. Upgrade paleotype to open it.")
    try:
        stored = json.loads(metadata[METADATA_KEY])
        if stored.pop("format_version") > FORMAT_VERSION:
            raise newer
        view = VIEWS.get(stored["view"]["name"])
        if view is None or stored["view_version"] > view.version:
            raise newer
        stored["view"] = ViewConfig(**{"version": 1} | stored["view"])
        stored["heads"] = [Head(**head) for head in stored["heads"]]
        stored["taxonomy"] = [Node(**node) for node in stored.get("taxonomy", ())]
        stored["calibration"] = Calibration(**stored["calibration"])
        return ModelInfo(**stored)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise PaleotypeError(f"{name} is damaged: its description cannot be read. Copy it again.") from None


def checksum(content: bytes) -> bytes:
    """Of all the file but its last bytes, which hold this as the value of the last metadata entry."""
    return hashlib.sha256(memoryview(content)[:-CHECKSUM_LENGTH]).hexdigest().encode()
