"""Whether a page of a long PDF costs as much as one of a short PDF.

    python benchmarks/long_pdf.py [--pages 200 2000] [--height 320] [-m MODEL] [--workers N]

Times `paleotype classify` on each PDF, and decoding alone, which leaves out the command's start.
Small pages show a cost that grows with the book most plainly. Fails above 1.2 times the time a page.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pypdfium2 as pdfium

from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.parallel import Executor
from paleotype.synthesis.collections import render_collection
from paleotype.synthesis.fonts import default_faces

MOST_SLOWDOWN = 1.2


def bind(scans: list[Path], pages: int, path: Path) -> Path:
    """Make a PDF in which each page has a JPEG of its own."""
    with pdfium.PdfDocument.new() as document:
        for number in range(pages):
            picture = pdfium.PdfImage.new(document)
            picture.load_jpeg(scans[number % len(scans)], inline=True)
            picture.set_matrix(pdfium.PdfMatrix().scale(*picture.get_px_size()))
            sheet = document.new_page(*picture.get_px_size())
            sheet.insert_obj(picture)
            sheet.gen_content()
            sheet.close()
        document.save(path)
    return path


def measure(book: Path, pages: int, options: list[str]) -> tuple[float, float]:
    """Return the seconds a page of the command, and the processor's seconds a page of decoding."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "paleotype", "classify", str(book), "--format=csv", *options]
    rows = subprocess.run(command, capture_output=True, check=True).stdout
    classifying, started = time.perf_counter() - started, time.process_time()
    if rows.count(b"\n") != pages + 1:
        sys.exit(f"classify did not answer for every page of {book}")
    for page in range(1, pages + 1):
        read_scan(file_page(book, page))
    return classifying / pages, (time.process_time() - started) / pages


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pages", type=int, nargs=2, default=[200, 2000])
    parser.add_argument("--height", type=int, default=320)
    parser.add_argument("-m", "--model")
    parser.add_argument("--workers")
    given = parser.parse_args()
    options = [f"--{name}={value}" for name in ("model", "workers") if (value := getattr(given, name))]
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "scans")
        render_collection(
            folder, default_faces(), books=1, pages=1, height=given.height, executor=Executor(1)
        )
        scans = sorted(folder.rglob("*.jpg"))
        read_scan(file_page(bind(scans, 1, Path(scratch, "first.pdf"))))  # loads the decoder
        for pages in given.pages:
            figures.append(measure(bind(scans, pages, Path(scratch, f"{pages}.pdf")), pages, options))
            print(
                "{:>6,} pages  classify {:6.2f} ms  decoding {:5.2f} ms".format(
                    pages, *(1000 * each for each in figures[-1])
                )
            )
    slowdowns = [long / short for short, long in zip(*figures, strict=True)]
    print("time a page: classify × {:.2f}, decoding × {:.2f}".format(*slowdowns))
    sys.exit(max(slowdowns) > MOST_SLOWDOWN)


if __name__ == "__main__":
    main()
