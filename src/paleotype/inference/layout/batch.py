"""Write an annotated copy of each layout file of an archive, on any number of workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import file_digest, value_digest, written_name
from paleotype.inference.layout.segments import Level, SegmentPrediction, annotate_layout
from paleotype.inference.predictor import Model
from paleotype.io.layout import FORMATS
from paleotype.io.layout.copies import Provenance, is_current, write_copy
from paleotype.io.layout.document import Layout, LayoutError
from paleotype.io.layout.pairing import Pairing, Unpaired, pair_layouts
from paleotype.io.pages import FilePage, file_page
from paleotype.outputs import check_writable
from paleotype.parallel import Executor


@dataclass(frozen=True)
class Annotated:
    """What became of one scan and its layout file."""

    scan: str
    segments: list[SegmentPrediction] = field(default_factory=list)
    was_current: bool = False
    failure: str | None = None


@dataclass(frozen=True)
class _Task:
    scan: FilePage
    fingerprint: str  # of the scan, when it was listed
    layout: FilePage
    copy: Path


def annotate_layouts(
    paths: Sequence[Path],
    kind: str,
    layouts: Path,
    output: Path,
    model: Model,
    executor: Executor,
    level: Level = "region",
) -> Iterator[Annotated]:
    """Classify the regions or lines of the scans in `paths`, and write each layout file's copy to `output`.

    `kind` is "alto" or "page-xml", and `layouts` is one such file or a folder of them.
    """
    pairings = pair_layouts(paths, FORMATS[kind], layouts, output)
    tasks = [_task(pairing) for pairing in pairings if isinstance(pairing, Pairing)]
    if tasks and not tasks[0].copy.exists():
        check_writable(tasks[0].copy)
    for unpaired in (pairing for pairing in pairings if isinstance(pairing, Unpaired)):
        yield Annotated(written_name(unpaired.scan), failure=unpaired.cause)
    work = partial(_annotate, FORMATS[kind], model, level)
    yield from executor.map(
        work, tasks, on_failure=lambda task, cause: Annotated(task.scan.name, failure=cause)
    )


def _task(pairing: Pairing) -> _Task:
    scan = file_page(pairing.scan)
    return _Task(scan, scan.fingerprint, file_page(pairing.layout), pairing.copy.absolute())


def _annotate(kind: type[Layout], model: Model, level: Level, task: _Task) -> Annotated:
    name = task.scan.name
    try:
        layout = kind.read(task.layout.path)
        inputs = value_digest([task.fingerprint, file_digest(task.layout.path), level])
        source = value_digest([task.scan.identity, task.layout.identity])
        provenance = Provenance(model.identity, inputs[:16], source[:16])
        if is_current(task.copy, layout, provenance):
            return Annotated(name, was_current=True)
        segments = list(annotate_layout(layout, task.scan, model, level))
        write_copy(task.copy, layout, provenance)
    except (LayoutError, UnreadableImageError) as error:
        if task.fingerprint and task.scan.was_removed():
            return Annotated(name, failure="the scan was removed")
        at_fault = f"{task.layout.name}: " if isinstance(error, LayoutError) else ""
        return Annotated(name, failure=f"{at_fault}{error}")
    except PaleotypeError as error:  # the copy's place is taken
        return Annotated(name, failure=str(error))
    return Annotated(name, segments)
