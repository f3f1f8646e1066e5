"""What a model file says about itself, as JSON in its ONNX metadata."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from paleotype.config.schema import ViewConfig
from paleotype.data.collection import LABEL as LABEL
from paleotype.errors import PaleotypeError
from paleotype.files import value_digest
from paleotype.heads import HEADS, Head
from paleotype.inference.calibration import Calibration
from paleotype.taxonomy import Node
from paleotype.views.inputs import VIEWS

FORMAT_VERSION = 2
METADATA_KEY = "paleotype"
CHECKSUM_KEY, CHECKSUM_LENGTH = "paleotype.sha256", 64
INPUT, EMBEDDING = "pixels", "embedding"
ORIENTATION = "orientation"
NOT_A_CHARACTER = "not-a-character"  # a class whose pages are `unfamiliar`
BLANK = "blank"  # a class whose pages are `blank`
DEFAULT_BUNDLED = "library"
ORIENTATIONS = ("upright", "sideways", "upside-down", "mirrored")
BUNDLED = {
    name: Path(__file__).parents[1] / "models" / f"{name}.onnx"
    for name in ("library", "latin", "glyphs", "letters")
}


@dataclass(frozen=True)
class ModelInfo:
    """The description in a model file."""

    view: ViewConfig
    view_version: int
    heads: list[Head]
    config: dict[str, Any]
    calibration: Calibration = field(default_factory=Calibration)
    landmarks: str = ""  # see `ReferenceEmbeddings.pack`
    seen: list[str] = field(default_factory=list)  # the `mark` of each page and book that was learned from
    provenance: dict[str, Any] = field(default_factory=dict)
    taxonomy: list[Node] = field(default_factory=list)
    # Of a linear probe: its logits add up over a group of classes, and its graph holds a summary of its
    # training pages, to which a later fit can add.
    is_linear_probe: bool = False

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})


def model_path(model: str | os.PathLike[str]) -> Path:
    """Return the file of this name, or else the bundled model's."""
    path = Path(model)
    if path.is_file():
        return path
    if model not in BUNDLED:
        raise PaleotypeError(
            f"There is no model file {path}. Give library, latin or glyphs, or make one with `train`."
        )
    return BUNDLED[str(model)]


def mark(name: str) -> str:
    """Hash the name of a page or book, so that a published model can recognise it without naming it."""
    return value_digest(name)[:12]


def parse_info(metadata: dict[str, str], name: str) -> ModelInfo:
    """Read the description from a graph's metadata. `name` names the file in an error."""
    if METADATA_KEY not in metadata:
        raise PaleotypeError(f"{name} is an ONNX file that paleotype did not make. Give one of its models.")
    newer = PaleotypeError(f"{name} was made by a newer paleotype. Upgrade paleotype to open it.")
    try:
        stored = json.loads(metadata[METADATA_KEY])
        if stored.pop("format_version") > FORMAT_VERSION:
            raise newer
        if stored["view"]["name"] not in VIEWS or stored["view_version"] > ViewConfig.version:
            raise newer
        stored["view"] = ViewConfig(**{"version": 1} | stored["view"])
        stored["heads"] = [HEADS[head.pop("kind")](**head) for head in stored["heads"]]
        stored["taxonomy"] = [Node(**node) for node in stored.get("taxonomy", ())]
        stored["calibration"] = Calibration.from_json(stored["calibration"])
        return ModelInfo(**stored)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise PaleotypeError(f"{name} is damaged: its description cannot be read. Copy it again.") from None


def checksum(content: bytes) -> bytes:
    """Hash all of a model file but its last bytes, which hold this hash."""
    return hashlib.sha256(memoryview(content)[:-CHECKSUM_LENGTH]).hexdigest().encode()
