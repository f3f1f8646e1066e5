"""The predictor: a model file, ready to answer."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL.Image import Image

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import value_digest
from paleotype.heads import softmax
from paleotype.inference.decision import DecisionRule
from paleotype.inference.evidence import Evidence, is_settled
from paleotype.inference.model_file import (
    EMBEDDING,
    INPUT,
    LABEL,
    ORIENTATION,
    ORIENTATIONS,
    ModelInfo,
    checksum,
    parse_info,
)
from paleotype.inference.out_of_distribution import ReferenceEmbeddings
from paleotype.inference.prediction import Prediction
from paleotype.io.decoding import count_pages, read_scan, scan_from_array
from paleotype.io.pages import PageRef
from paleotype.io.scan import Scan
from paleotype.io.sources import Source, is_source, list_pages
from paleotype.views.inputs import VIEWS, Inputs, cut_inputs

T = TypeVar("T")
Page = PageRef | NDArray | Image
Sources = Source | Page | Iterable[Source | Page]

PLAINLY_UPRIGHT = 0.8  # a sideways page often looks more upright than anything else, but less than this
SHOW_THROUGH = 0.3  # mirrored writing that is less dark than this, against its paper, is the other side's


class Model:
    """A model file, loaded and ready to answer. In training, a bare graph comes with its `info` beside it."""

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes,
        threads: int | None = None,
        only: Sequence[str] = (),
        precision: float | None = None,
        info: ModelInfo | None = None,
    ) -> None:
        name = "The model" if isinstance(source, bytes) else os.fspath(source)
        self.content = source if isinstance(source, bytes) else Path(source).read_bytes()
        self._session = _open_session(self.content, name, threads)
        signature = checksum(self.content)
        self.info = info or parse_info(self._session.get_modelmeta().custom_metadata_map, name)
        if not info and not self.content.endswith(signature):
            raise PaleotypeError(f"{name} is damaged: its checksum does not match. Copy it again.")
        self._given_info = info
        self.threads, self.only, self.precision = threads, tuple(sorted(set(only))), precision
        self.rule = DecisionRule(self.info, self.only, precision)
        self.classes, self.taxonomy = self.rule.classes, self.rule.taxonomy
        self.other_heads = [head for head in self.info.heads[1:] if head.name != ORIENTATION]
        self.identity = signature[:12].decode()
        if only or precision:  # the answers differ, so a run with other options must not go on from them
            self.identity += f"+{value_digest([self.only, precision])[:4]}"
        self.long_side = VIEWS[self.info.view.name].long_side
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.references = ReferenceEmbeddings.unpack(self.info.landmarks) if self.info.landmarks else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.content, 1, self.only, self.precision, self._given_info)  # a worker has one core

    def with_options(self, only: str | Sequence[str] = (), precision: float | None = None) -> "Model":
        """Return this model, confined to `only` those names, or aiming at another precision."""
        return Model(self.content, self.threads, [only] if isinstance(only, str) else only, precision)

    def classify(self, sources: Sources, workers: int | None = 1) -> Iterator[Prediction]:
        """Yield a prediction for each page of the sources, lazily and in order.

        A source is a path, a URL, a file's bytes, an open file, a PIL image or an array (grey or RGB).
        A page that cannot be read gives an `unreadable` prediction. `workers=None` uses every core.
        """
        return self._map(self.classify_page, sources, workers)

    def embed(self, sources: Sources, workers: int | None = 1) -> NDArray[np.float32]:
        """Return an array with the embedding of each page. A blank or unreadable page's row is NaN."""
        rows = list(self._map(self._embedding, sources, workers))
        width = next(output.shape[-1] for output in self._session.get_outputs() if output.name == EMBEDDING)
        return np.array([np.full(width, np.nan) if row is None else row for row in rows], np.float32).reshape(
            -1, width
        )

    def classify_page(self, page: Page) -> Prediction:
        """Answer for one page."""
        try:
            prediction = self.classify_scan(self._decode(page))
        except UnreadableImageError as error:
            prediction = Prediction("unreadable", message=str(error))
        return (
            replace(prediction, path=page.name, page=page.page) if isinstance(page, PageRef) else prediction
        )

    def classify_scan(self, scan: Scan) -> Prediction:
        """Answer for a page that is already decoded."""
        return self.judge(self.examine(scan))

    def classify_lines(self, lines: Iterable[Scan]) -> list[Prediction]:
        """Answer for a region's cut-out lines, in reading order. A doubtful one leans on its neighbours."""
        cut = (cut_inputs(line, self.info.view) for line in lines)
        found = (self.score_inputs(inputs)[0] if len(inputs.pixels) else None for inputs in cut)
        # The layout says which way is up, and a word or two are too little to overrule it.
        return self.rule.lean_on_neighbours(
            [self.judge(e and replace(e, orientation="upright")) for e in found]
        )

    def inspect(self, scan: Scan) -> tuple[Prediction, Evidence | None, Inputs]:
        """Return the answer, its evidence, and the inputs that were scored: of the turned page, if it was."""
        evidence, inputs = self._best_way_up(scan)
        return self.judge(evidence), evidence, inputs

    def examine(self, scan: Scan) -> Evidence | None:
        """Run the network on a page. A blank page gives None."""
        return self._best_way_up(scan)[0]

    def judge(self, evidence: Evidence | None) -> Prediction:
        """Turn evidence into an answer, by the model's calibration."""
        return self.rule.predict(evidence)

    def run(self, pixels: NDArray) -> dict[str, NDArray]:
        """Run the graph on a batch of inputs, and return each head's logits and the embedding."""
        return dict(zip(self._outputs, self._session.run(None, {INPUT: pixels}), strict=True))

    def score_inputs(self, inputs: Inputs, on_trial: bool = False) -> tuple[Evidence, Inputs]:
        """Run the network on a page's inputs, and return the evidence and the inputs that it took.

        It stops after the first few if they agree or, for a turn `on_trial`, if they do not look upright.
        """
        first = self.info.view.first_inputs or len(inputs.pixels)
        outputs = self.run(inputs.pixels[:first])
        wrong_way = on_trial and _facing(outputs) != "upright"
        if first < len(inputs.pixels) and not wrong_way and not is_settled(outputs[LABEL]):
            more = self.run(inputs.pixels[first:])
            outputs = {name: np.concatenate([outputs[name], more[name]]) for name in outputs}
        embedding = outputs[EMBEDDING].mean(axis=0)
        evidence = Evidence(
            outputs[LABEL],
            self.references.distance(embedding) if self.references else 0.0,
            _facing(outputs),
            uprightness=float(softmax(outputs[ORIENTATION].mean(axis=0))[0]) if ORIENTATION in outputs else 1,
            embedding=embedding,
            others={head: outputs[head.name] for head in self.other_heads},
            is_line=inputs.is_line,
            second_script=self.rule.second_script_inputs(outputs[LABEL]),
        )
        return evidence, inputs.first(len(outputs[LABEL]))

    def _best_way_up(self, scan: Scan) -> tuple[Evidence | None, Inputs]:
        """Other ways up are tried only where the first is unfamiliar, and not plainly upright."""
        inputs = cut_inputs(scan, self.info.view)
        if not len(inputs.pixels):
            return None, inputs
        evidence, inputs = self.score_inputs(inputs)
        if evidence.uprightness >= PLAINLY_UPRIGHT or not self.rule.strangeness(evidence):
            return evidence, inputs
        if evidence.orientation == "mirrored" and _darkness(scan, inputs) < SHOW_THROUGH:
            return None, inputs.first(0)
        readings = [(evidence, inputs)]
        turns = (2, 1, 3) if evidence.orientation == "upside-down" else (1, 3, 2)
        for quarters in (2,) if inputs.is_line else turns:
            turned = cut_inputs(scan.turned(quarters), self.info.view)
            if len(turned.pixels):
                other, turned = self.score_inputs(turned, on_trial=True)
                readings.append((replace(other, turned=90 * quarters), turned))
                if not self.rule.strangeness(other):
                    return readings[-1]
        # Unfamiliar every way up. The best guess comes from the nearest reading that looks upright.
        upright = [reading for reading in readings if reading[0].orientation == "upright"]
        return min(upright, key=lambda reading: reading[0].distance, default=readings[0])

    def _map(self, function: Callable[[Page], T], sources: Any, workers: int | None) -> Iterator[T]:
        several = [sources] if is_source(sources) or isinstance(sources, np.ndarray | Image) else sources
        pages = (page for source in several for page in self._pages(source))
        if workers == 1:
            return map(function, pages)
        from paleotype.parallel import Executor

        return Executor(workers).map(function, pages)

    def _pages(self, source: Any) -> Iterator[Page]:
        if not is_source(source):
            yield source
            return
        for ref in list_pages(source, long_side=self.long_side):
            try:
                count = count_pages(ref)
            except UnreadableImageError:
                count = 1  # decoding it gives the cause
            yield from map(ref.at_page, range(1, count + 1))

    def _decode(self, page: Page) -> Scan:
        return (
            read_scan(page, self.long_side)
            if isinstance(page, PageRef)
            else scan_from_array(page, self.long_side)
        )

    def _embedding(self, page: Page) -> NDArray | None:
        try:
            evidence = self.examine(self._decode(page))
        except UnreadableImageError:
            return None
        return evidence.embedding if evidence else None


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
    if "CUDAExecutionProvider" in providers:
        with redirect_stdout(sys.stderr):  # it prints its advice, and standard output is for rows
            onnxruntime.preload_dlls()  # or CUDA's libraries from pip are not found
    try:
        with redirect_stdout(sys.stderr):  # it prints when it falls back to the processor
            return onnxruntime.InferenceSession(content, options, providers)
    except Exception as error:  # its errors share no base class
        raise PaleotypeError(
            f"{name} is damaged, or is not a model file. Give a .onnx file from `paleotype train`."
        ) from error


def _darkness(scan: Scan, inputs: Inputs) -> float:
    """Of the ink against its paper, from 0 to 1, where the page was read."""
    ink, paper = np.median([np.percentile(region, [2, 98]) for region in scan.regions(inputs.boxes)], axis=0)
    return float(1 - ink / max(paper, 1))
