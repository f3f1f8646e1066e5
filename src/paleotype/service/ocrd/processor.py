"""The OCR-D processor of paleotype, with which later steps can pick an OCR model for each line."""

import io
from collections import Counter
from typing import Any

import click
import numpy as np
from ocrd import OcrdPage, OcrdPageResult, Processor
from ocrd.decorators import ocrd_cli_options, ocrd_cli_wrap_processor
from ocrd.processor.base import ResourceNotFoundError
from ocrd_models.ocrd_page import parseEtree, to_xml

from paleotype.errors import PaleotypeError
from paleotype.inference.layout.segments import PageAnnotator, annotation_of, long_side_for
from paleotype.inference.model_file import BUNDLED, DEFAULT_BUNDLED
from paleotype.inference.predictor import Model
from paleotype.io.decoding import scan_from_array
from paleotype.io.layout.frame import Frame, find_frame
from paleotype.io.layout.page_xml import PageXml

# Models are trained on scans as they were made. Of earlier steps, only quarter turns are wanted.
UNWANTED_STEPS = "binarized,grayscale_normalized,despeckled,dewarped,clipped,cropped,deskewed"


class PaleotypeProcessor(Processor):
    """Reads PAGE files with regions or lines, and writes them back with their scripts."""

    executable = "ocrd-paleotype"
    metadata_filename = "service/ocrd/ocrd-tool.json"

    def setup(self) -> None:
        """Load the model, with one thread: OCR-D forks a process for each page that it runs at once."""
        name = self.parameter["model"] or DEFAULT_BUNDLED
        try:
            path = BUNDLED.get(name) or self.resolve_resource(name)
        except ResourceNotFoundError as error:
            raise PaleotypeError(f"there is no model {name}. Give the path of a model file.") from error
        self.model = Model(path, threads=1).with_options(
            only=self.parameter["only"], precision=self.parameter.get("precision")
        )

    def process_page_pcgts(self, *input_pcgts: OcrdPage, page_id: str | None = None) -> OcrdPageResult:
        """Cut each line (or region, by `level`) out of the original image, and classify it.

        Write each safe answer as `primaryScript`, `production` and `TextStyle/@fontFamily`.
        A page that has no text regions is classified as a whole.
        """
        (pcgts,), level = input_pcgts, self.parameter["level"]
        image, coordinates, original = self.workspace.image_from_page(
            pcgts.get_Page(), page_id, feature_filter=UNWANTED_STEPS
        )
        scan = scan_from_array(image, long_side_for(self.model, level))
        layout = PageXml(to_xml(pcgts).encode())
        (page,) = layout.pages()
        if page.regions:
            size = original.width, original.height
            to_original = np.vstack([find_frame(page, size, size).matrix * np.c_[list(size)], (0, 0, 1)])
            frame = Frame((coordinates["transform"] @ to_original)[:2] / np.c_[list(image.size)])
            segments = PageAnnotator(layout, page, scan, frame, image.size, self.model).annotate(level)
            predictions = [segment.prediction for segment in segments]
        else:
            predictions = [self.model.classify_scan(scan)]
            layout.annotate(page.element, annotation_of(predictions[0], self.model.taxonomy))
        names = Counter(prediction.safe_label or "no safe name" for prediction in predictions)
        self.logger.info("%s: %s", page_id, ", ".join(f"{name} {n}" for name, n in names.most_common()))
        return OcrdPageResult(OcrdPage(*parseEtree(io.BytesIO(layout.serialised()), silence=True)))


@click.command()
@ocrd_cli_options
def command(**options: Any) -> None:
    """Run the processor with OCR-D's standard options."""
    ocrd_cli_wrap_processor(PaleotypeProcessor, **options)
