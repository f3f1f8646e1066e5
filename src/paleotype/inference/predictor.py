"""The predictor: a model file, ready to answer."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL.Image import Image

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.inference.evidence import Evidence, is_settled, judge, softmax, strangeness
from paleotype.inference.model_file import (
    EMBEDDING,
    INPUT,
    LABEL,
    ORIENTATION,
    ORIENTATIONS,
    checksum,
    parse_info,
)
from paleotype.inference.out_of_distribution import ReferenceEmbeddings
from paleotype.inference.prediction import Prediction
from paleotype.io.decoding import count_pages, read_scan, scan_from_array
from paleotype.io.folders import find_images
from paleotype.io.pages import PageRef, file_page
from paleotype.io.scan import Scan
from paleotype.taxonomy import Taxonomy
from paleotype.views.inputs import VIEWS, Inputs, cut_inputs

Source = str | os.PathLike[str] | NDArray | Image

PLAINLY_UPRIGHT = 0.8  # a sideways page often looks more upright than anything else, but less than this
SHOW_THROUGH = 0.3  # mirrored writing that is less dark than this, against its paper, is the other side's


class Model:
    def __init__(self, source: str | os.PathLike[str] | bytes, threads: int | None = None) -> None:
        name = "The model" if isinstance(source, bytes) else os.fspath(source)
        self.content = source if isinstance(source, bytes) else Path(source).read_bytes()
        self._session = _open_session(self.content, name, threads)
        self.info = parse_info(self._session.get_modelmeta().custom_metadata_map, name)
        signature = checksum(self.content)
        if not self.content.endswith(signature):
            raise PaleotypeError(f"{name} is damaged: its checksum does not match. Copy it again.")
        self.classes = self.info.heads[0].classes
        self.taxonomy = Taxonomy(self.info.taxonomy)
        self.other_heads = [head for head in self.info.heads[1:] if head.name != ORIENTATION]
        self.identity = signature[:12].decode()
        self.long_side = VIEWS[self.info.view.name].long_side
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.landmarks = ReferenceEmbeddings.unpack(self.info.landmarks) if self.info.landmarks else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.content, 1)  # a copy runs in a worker, which has one core

    def classify(self, sources: Source | Iterable[Source]) -> Iterator[Prediction]:
        """An answer for each page of the files, folders and arrays (grey or RGB), lazily and in order."""
        for source in [sources] if isinstance(sources, str | os.PathLike | np.ndarray | Image) else sources:
            if isinstance(source, str | os.PathLike):
                for path in find_images([Path(source)]) if Path(source).is_dir() else [Path(source)]:
                    yield from self._classify_file(path)
                continue
            try:
                yield self.classify_scan(scan_from_array(source, self.long_side))
            except UnreadableImageError as error:
                yield Prediction("unreadable", message=str(error))

    def classify_page(self, ref: PageRef) -> Prediction:
        try:
            prediction = self.classify_scan(read_scan(ref, self.long_side))
        except UnreadableImageError as error:
            prediction = Prediction("unreadable", message=str(error))
        return replace(prediction, path=ref.name, page=ref.page)

    def classify_scan(self, scan: Scan) -> Prediction:
        return self.inspect(scan)[0]

    def inspect(self, scan: Scan) -> tuple[Prediction, Evidence | None, Inputs]:
        """The answer, what it rests on, and the inputs that were scored: of the turned page, if it was."""
        evidence, inputs = self._read(scan)
        return judge(evidence, self.classes, self.info.calibration), evidence, inputs

    def examine(self, scan: Scan) -> Evidence | None:
        """None for a blank page."""
        return self._read(scan)[0]

    def run(self, pixels: NDArray) -> dict[str, NDArray]:
        """The graph's outputs for a batch of view inputs: raw scores for each head, and the embedding."""
        return dict(zip(self._outputs, self._session.run(None, {INPUT: pixels}), strict=True))

    def _read(self, scan: Scan) -> tuple[Evidence | None, Inputs]:
        """Other ways up are tried only where the first is unfamiliar, and not plainly upright."""
        inputs = cut_inputs(scan, self.info.view)
        if not len(inputs.pixels):
            return None, inputs
        evidence, inputs = self._weigh(inputs)
        if evidence.uprightness >= PLAINLY_UPRIGHT or not strangeness(evidence, self.info.calibration):
            return evidence, inputs
        if evidence.orientation == "mirrored" and _darkness(scan, inputs) < SHOW_THROUGH:
            return None, Inputs(inputs.pixels[:0], inputs.boxes[:0])
        readings = [(evidence, inputs)]
        for quarters in (2, 1, 3) if evidence.orientation == "upside-down" else (1, 3, 2):
            turned = cut_inputs(scan.turned(quarters), self.info.view)
            if len(turned.pixels):
                other, turned = self._weigh(turned, on_trial=True)
                readings.append((replace(other, turned=90 * quarters), turned))
                if not strangeness(other, self.info.calibration):
                    return readings[-1]
        # Unfamiliar every way up. The best guess comes from the nearest reading that looks upright.
        upright = [reading for reading in readings if reading[0].orientation == "upright"]
        return min(upright, key=lambda reading: reading[0].distance, default=readings[0])

    def _weigh(self, inputs: Inputs, on_trial: bool = False) -> tuple[Evidence, Inputs]:
        """With the inputs that it took. A turn on trial is given up if its first inputs look wrong."""
        first = self.info.view.first_inputs or len(inputs.pixels)
        outputs = self.run(inputs.pixels[:first])
        wrong_way = on_trial and _facing(outputs) != "upright"
        if first < len(inputs.pixels) and not wrong_way and not is_settled(outputs[LABEL]):
            more = self.run(inputs.pixels[first:])
            outputs = {name: np.concatenate([outputs[name], more[name]]) for name in outputs}
        read = len(outputs[LABEL])
        return self._evidence(outputs), Inputs(inputs.pixels[:read], inputs.boxes[:read])

    def _evidence(self, outputs: dict[str, NDArray]) -> Evidence:
        embedding = outputs[EMBEDDING].mean(axis=0)
        distance = self.landmarks.distance(embedding) if self.landmarks else 0.0
        return Evidence(
            outputs[LABEL],
            distance,
            _facing(outputs),
            uprightness=float(softmax(outputs[ORIENTATION].mean(axis=0))[0]) if ORIENTATION in outputs else 1,
            embedding=embedding,
            weighted=self.info.heads[0].kind == "weighted",
            others={head: outputs[head.name] for head in self.other_heads},
        )

    def _classify_file(self, path: Path) -> Iterator[Prediction]:
        try:
            pages = count_pages(file_page(path))
        except UnreadableImageError as error:
            yield Prediction("unreadable", message=str(error), path=str(path))
        else:
            yield from (self.classify_page(file_page(path, page)) for page in range(1, pages + 1))


def _facing(outputs: dict[str, NDArray]) -> str:
    return ORIENTATIONS[outputs[ORIENTATION].mean(axis=0).argmax() if ORIENTATION in outputs else 0]


def _open_session(content: bytes, name: str, threads: int | None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A graph can name other files to read weights from. Nothing can lie below this "folder".
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    available = onnxruntime.get_available_providers()
    providers = [
        provider for provider in ("CUDAExecutionProvider", "CPUExecutionProvider") if provider in available
    ]
    try:
        return onnxruntime.InferenceSession(content, options, providers)
    except Exception as error:  # its errors share no base class
        raise PaleotypeError(
            f"{name} is damaged, or is not a model file. Give a .onnx file from `paleotype train`."
        ) from error


def _darkness(scan: Scan, inputs: Inputs) -> float:
    """Of the ink against its paper, from 0 to 1, where the page was read."""
    ink, paper = np.median([np.percentile(region, [2, 98]) for region in scan.regions(inputs.boxes)], axis=0)
    return float(1 - ink / max(paper, 1))
