"""`paleotype classify` with the bundled model, always as a whole process."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from PIL import Image

import paleotype
from benchmarks.speed.bench import PALEOTYPE, PEER, Bench, python
from benchmarks.speed.rows import Row
from paleotype.training.metadata import described

FILES = 280
OCRD = "ocrd-typegroups-classifier==0.5.0"
# The name, how Pillow saves it, the peer that decodes it, and the megapixels to read in all.
FORMATS = {
    ".tif": ("LZW TIFF", {"compression": "tiff_lzw"}, "decode", 240),
    ".jp2": ("JPEG 2000", {"quality_layers": [10], "irreversible": True}, "decode", 64),
    ".pdf": ("PDF", {"resolution": 72, "quality": 85}, "render_pdfs", 480),
}


def classify(bench: Bench) -> Iterator[Row]:
    count = bench.size(FILES, len(bench.scans))
    folder = bench.repeated(bench.scans, count)
    usual = partial(classified, bench, folder)
    ours, worst, decoding = bench.best(
        usual, partial(usual, "-m", _never_settled(bench)), partial(python, PEER, "decode", folder)
    )
    bench.kept["classify"] = folder, ours / count
    row = partial(Row, f"`classify`, {count} JPEGs", ours / count, "page")
    yield row("only decoding, with OpenCV", decoding / count, "time", 2, 1.5)
    fewer = bench.size(FILES // 2)
    loop = float(python(PEER, "timm_loop", bench.repeated(bench.scans, fewer)))
    yield row("timm's EfficientNet-B0 in a loop", loop / fewer, "speed", 2, 3)
    yield Row("`classify`, reading every patch", worst / count, "page", "only decoding", decoding / count)


def _never_settled(bench: Bench) -> str:
    """The bundled model as it works on its hardest pages."""
    model, path = paleotype.load(), bench.folder() / "model.onnx"
    view = replace(model.info.view, first_inputs=None)
    path.write_bytes(described(model.content, replace(model.info, view=view)))
    return str(path)


def ocrd(bench: Bench) -> Iterator[Row]:
    if "classify" not in bench.kept:
        next(classify(bench))
    installed, count = bench.folder(), bench.size(4)
    python("-m", "pip", "install", "--no-deps", "--target", installed, OCRD)
    loop = float(python(PEER, "ocrd", bench.repeated(bench.scans, count), installed))
    _, ours = bench.kept["classify"]
    yield Row("`classify`", ours, "page", "`ocrd-typegroups-classifier`", loop / count, "speed", 200, 400)


def one_page(bench: Bench) -> Iterator[Row]:
    """The mean over the scans."""
    scans = bench.scans[: bench.size(7)]
    each = (partial(python, *PALEOTYPE, "classify", scan) for scan in scans)
    importing, *ours = bench.best(partial(python, "-c", "import timm"), *each)
    yield Row(
        "`classify`, one page", sum(ours) / len(ours), "", "`import timm`", importing, "time", 1 / 4, 1 / 6
    )


def formats(bench: Bench) -> Iterator[Row]:
    for suffix, (name, options, peer, megapixels) in FORMATS.items():
        for scan, size in bench.extremes:
            file = bench.folder() / f"page{suffix}"
            with Image.open(scan) as image:
                image.convert("RGB").save(file, **options)
                count = bench.size(max(round(1e6 * megapixels / image.width / image.height / 2), 1) * 2, 2)
            folder = bench.repeated([file], count)
            ours, bare = bench.best(
                partial(classified, bench, folder), partial(python, PEER, peer, folder), runs=2
            )
            yield Row(
                f"`classify`, {count} × {name} of {size}", ours / count, "page", "only decoding", bare / count
            )


def classified(bench: Bench, folder: Path, *options: str) -> None:
    python(*PALEOTYPE, "classify", folder, "-o", bench.folder() / "pages.csv", *options)
