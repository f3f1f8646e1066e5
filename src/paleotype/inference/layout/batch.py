"""Write copies of ALTO or PAGE XML files with the script of each text region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import value_digest
from paleotype.inference.batch.sources import Source, common_folder, file_stamp, normalised
from paleotype.inference.batch.work import CRASHED
from paleotype.inference.layout.alto import Alto
from paleotype.inference.layout.copies import is_current, write_copy
from paleotype.inference.layout.document import Layout, LayoutError
from paleotype.inference.layout.page_xml import PageXml
from paleotype.inference.layout.regions import annotate
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.folders import IMAGE_SUFFIXES, find_images
from paleotype.io.pages import file_page
from paleotype.parallel import Executor

LAYOUTS: dict[str, type[Layout]] = {"alto": Alto, "page-xml": PageXml}


@dataclass(frozen=True)
class Pairing:
    scan: Source
    original: Path
    copy: Path


@dataclass(frozen=True)
class Annotated:
    scan: str
    regions: list[tuple[str, Prediction]] = field(default_factory=list)
    was_current: bool = False
    failure: str | None = None


def annotate_layouts(
    paths: Sequence[Path], kind: str, originals: Path, copies: Path, model: Model, executor: Executor
) -> Iterator[Annotated]:
    """`originals` is one scan's file, or a folder that has NAME.xml wherever `paths` have the scan NAME."""
    pairings = (
        _pair_folders(paths, originals, copies)
        if originals.is_dir()
        else [_pair_file(paths, originals, copies)]
    )
    work = partial(_annotate, LAYOUTS[kind], model)
    return executor.map(
        work, pairings, on_crash=lambda pairing: Annotated(pairing.scan.name, failure=CRASHED)
    )


def _pair_file(paths: Sequence[Path], original: Path, copy: Path) -> Pairing:
    if len(paths) != 1 or paths[0].is_dir():
        raise PaleotypeError(
            f"{original} describes one scan. Give that scan alone, or a folder of such files."
        )
    if copy.suffix.lower() != ".xml":
        copy /= original.name
    if copy.resolve() == original.resolve():
        raise PaleotypeError(f"{original} is never overwritten. Choose another -o for its copy.")
    return Pairing(Source.of(paths[0]), original.absolute(), copy.absolute())


def _pair_folders(paths: Sequence[Path], originals: Path, copies: Path) -> Iterator[Pairing]:
    if copies.resolve() == originals.resolve():
        raise PaleotypeError(
            f"the files in {originals} are never overwritten. Choose another -o for their copies."
        )
    root = common_folder(paths)
    seen: set[str] = set()
    for scan in find_images(paths):
        name = normalised(scan).relative_to(root)
        # The ending of `folio.001` is part of its name.
        layout = f"{name.with_suffix('') if name.suffix.lower() in IMAGE_SUFFIXES else name}.xml"
        if layout not in seen:  # a master and its derivative share one layout file
            seen.add(layout)
            yield Pairing(Source.of(scan), (originals / layout).absolute(), (copies / layout).absolute())
    if not seen:
        raise PaleotypeError(f"there are no images or PDFs in {root}. Check the path.")


def _annotate(kind: type[Layout], model: Model, pairing: Pairing) -> Annotated:
    scan = pairing.scan
    inputs = value_digest([scan.stamp, file_stamp(pairing.original)])[:16]
    try:
        if is_current(pairing.copy, model.identity, inputs):
            return Annotated(scan.name, was_current=True)
    except LayoutError as error:
        return Annotated(scan.name, failure=str(error))
    try:
        layout = kind(pairing.original)
        regions = list(annotate(layout, file_page(scan.path), model))
    except (LayoutError, UnreadableImageError) as error:
        if scan.was_removed():
            return Annotated(scan.name, failure="the scan was removed")
        at_fault = f"{pairing.original}: " if isinstance(error, LayoutError) else ""
        return Annotated(scan.name, failure=f"{at_fault}{error}")
    write_copy(pairing.copy, layout.serialised(), model.identity, inputs)
    return Annotated(scan.name, regions)
