"""Classify the regions or lines of a layout file, and write each answer into it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os.path import commonprefix
from typing import Literal

import numpy as np

from paleotype.inference.layout.cutting import cut_line, cut_region, line_thickness, outline_from_baseline
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import count_pages, image_facts, read_scan
from paleotype.io.layout.document import Annotation, Layout, LayoutError, LayoutPage, Points, Segment, Size
from paleotype.io.layout.frame import Frame, find_frame
from paleotype.io.pages import PageRef
from paleotype.io.scan import Scan
from paleotype.taxonomy import Taxonomy

Level = Literal["region", "line"]

LEAST_LISTED = 0.01  # the probability of a guess that is written for a region
THICK_ENOUGH = 28  # pixels across a line; a page of thinner ones is decoded again, finer
LONGEST_SIDE = 8000  # that a page is decoded at for its lines; OpenCV warps nothing much larger
FEWEST_TO_TURN = 3  # lines in a region
NO_POSITION = Prediction("unreadable", message="the layout file does not say where it is")
OFF_THE_SCAN = Prediction("blank", message="it covers none of the scan")


@dataclass(frozen=True)
class SegmentPrediction:
    """The answer for a line, or for a whole region."""

    region: str
    line: str | None
    prediction: Prediction
    box: tuple[int, ...] | None  # left, top, right and bottom, in the pixels of the upright scan


def annotate_layout(
    layout: Layout, image: PageRef, model: Model, level: Level
) -> Iterator[SegmentPrediction]:
    """Classify each region or line of each page of a scan, and write the answers into `layout`."""
    pages, count = layout.pages(), count_pages(image)
    if len(pages) != count:
        raise LayoutError(f"it describes {len(pages)} pages, and the scan has {count}")
    for number, page in enumerate(pages, 1):
        ref = image.at_page(number)
        facts, scan = image_facts(ref), read_scan(ref, long_side_for(model, level))
        size = facts.width, facts.height
        frame = find_frame(page, size, _size(scan), facts.orientation)
        for answer in PageAnnotator(layout, page, scan, frame, size, model).annotate(level):
            yield replace(answer, prediction=replace(answer.prediction, path=ref.name, page=number))


def long_side_for(model: Model, level: Level) -> int | None:
    """Return the long side at which a page is first decoded."""
    return model.long_side or (LONGEST_SIDE if level == "line" else None)


@dataclass
class PageAnnotator:
    """Classifies the segments of one page, whose frame is known, and writes their answers."""

    layout: Layout
    page: LayoutPage
    scan: Scan
    frame: Frame
    file_size: Size
    model: Model

    def annotate(self, level: Level) -> Iterator[SegmentPrediction]:
        """Answer each region, or each line. A region that has no lines is answered whole at either level."""
        lines_scan = self._scan_for_lines() if level == "line" else self.scan
        for region in self.page.regions:
            if level == "line" and region.lines:
                yield from self._annotate_lines(region, lines_scan)
            else:
                prediction = self._classify_region(region)
                annotation = annotation_of(prediction, self.model.taxonomy, guesses=level == "region")
                self.layout.annotate(region.element, annotation)
                yield SegmentPrediction(region.name, None, prediction, self._box(region))

    def _classify_region(self, region: Segment) -> Prediction:
        if not self._outlines(region, self.file_size):
            return NO_POSITION
        part = self._cut_region(region)
        return self.model.classify_scan(part) if part.pixels.size else OFF_THE_SCAN

    def _cut_region(self, region: Segment) -> Scan:
        return self.scan.changed(lambda scan: cut_region(scan.pixels, self._outlines(region, _size(scan))))

    def _annotate_lines(self, region: Segment, scan: Scan) -> Iterator[SegmentPrediction]:
        predictions, written = self._classify_lines(region, scan), []
        for line in region.lines:
            annotation = annotation_of(predictions[line], self.model.taxonomy)
            self.layout.annotate(line.element, annotation)
            if predictions[line].status != "blank":
                written.append(annotation)
            yield SegmentPrediction(region.name, line.name, predictions[line], self._box(line))
        self.layout.annotate(region.element, _shared_by(written, self.model.taxonomy))

    def _classify_lines(self, region: Segment, scan: Scan) -> dict[Segment, Prediction]:
        quarters = self._turn_needed(region)
        scan, frame = scan.turned(quarters), self.frame.turned(quarters)
        predictions, level_lines = {}, {}
        for line in region.lines:
            outline = frame.place(self._own_outlines[line], _size(scan))
            if not len(outline):
                predictions[line] = NO_POSITION
            elif not (pixels := cut_line(scan.pixels, outline, frame.place(line.baseline, _size(scan)))).size:
                predictions[line] = OFF_THE_SCAN
            elif len(pixels) > 2 * pixels.shape[1]:  # a column, whose letters may be upright or sideways
                predictions[line] = self.model.classify_scan(Scan(pixels, scan.reduction))
            else:
                level_lines[line] = Scan(pixels, scan.reduction)
        return predictions | dict(
            zip(level_lines, self.model.classify_lines(level_lines.values()), strict=True)
        )

    def _turn_needed(self, region: Segment) -> int:
        """The quarter turns anticlockwise that make a region upright. Few lines cannot tell."""
        if len(region.lines) < FEWEST_TO_TURN or not self._outlines(region, self.file_size):
            return 0
        part = self._cut_region(region)
        evidence = self.model.examine(part) if part.pixels.size else None
        return evidence.turned // 90 if evidence else 0

    def _scan_for_lines(self) -> Scan:
        """The scan, decoded finely enough for all but the smallest of its lines."""
        lines = [line for region in self.page.regions for line in region.lines]
        outlines = [outline for line in lines for outline in self._outlines(line, _size(self.scan))]
        scan, width = self.scan, _size(self.scan)[0]
        thin = np.percentile([line_thickness(outline) for outline in outlines] or [THICK_ENOUGH], 20) / width
        while scan.finer and thin * _size(scan)[0] < THICK_ENOUGH and max(_size(scan)) < LONGEST_SIDE:
            scan = scan.finer()
        return scan

    def _outlines(self, segment: Segment, size: Size) -> list[Points]:
        """Where a segment is on the scan at this size: within its own outline, or else those of its lines."""
        if len(outline := self._own_outlines[segment]):
            return [self.frame.place(outline, size)]
        return [each for line in segment.lines for each in self._outlines(line, size)]

    @cached_property
    def _own_outlines(self) -> dict[Segment, Points]:
        """In the layout file's units. A line that has only a baseline gets an outline around that."""
        segments = self.page.segments()
        baselines = [segment.baseline for segment in segments]
        page_side = 1 / np.hypot(*self.frame.matrix[:, :2]).min()
        return {
            each: each.outline
            if len(each.outline)
            else outline_from_baseline(each.baseline, baselines, page_side)
            for each in segments
        }

    def _box(self, segment: Segment) -> tuple[int, ...] | None:
        if not (outlines := self._outlines(segment, self.file_size)):
            return None
        corners = np.concatenate(outlines).clip(0, self.file_size)
        return tuple(round(value) for value in (*corners.min(axis=0), *corners.max(axis=0)))


def annotation_of(prediction: Prediction, taxonomy: Taxonomy, guesses: bool = False) -> Annotation | None:
    """Return what to write for a prediction: its safe name and, on request, its likeliest classes."""
    safe = prediction.safe_label if prediction.status != "blank" else None
    listed = {}
    if guesses and prediction.status in ("ok", "uncertain"):
        best, *others = sorted(prediction.probabilities.items(), key=lambda entry: -entry[1])
        listed = dict([best, *(entry for entry in others if entry[1] >= LEAST_LISTED)])
    if not safe:
        return Annotation(prediction.status, guesses=listed) if listed else None
    confidence = sum(value for name, value in prediction.probabilities.items() if taxonomy.covers(safe, name))
    return replace(_safe_annotation(prediction.status, safe, confidence, taxonomy), guesses=listed)


def _shared_by(lines: Sequence[Annotation | None], taxonomy: Taxonomy) -> Annotation | None:
    """The finest name that is safe for every line. A line without an answer would inherit any other."""
    answered = [line for line in lines if line]
    lineage = commonprefix([line.lineage for line in answered])  # noqa: RUF071
    if not lineage or len(answered) < len(lines):
        return None
    status = (
        "ok" if all(line.status == "ok" and line.lineage == lineage for line in answered) else "uncertain"
    )
    return _safe_annotation(status, lineage[-1], min(line.confidence for line in answered), taxonomy)


def _safe_annotation(status: str, name: str, confidence: float, taxonomy: Taxonomy) -> Annotation:
    node = taxonomy[name]
    lineage = tuple(taxonomy.lineage(name))
    return Annotation(status, lineage, confidence, taxonomy.route(name), node.iso15924, node.production)


def _size(scan: Scan) -> Size:
    return scan.pixels.shape[1], scan.pixels.shape[0]
