"""Memory and time of `paleotype classify` on many small pages, and its memory on one huge scan. Linux only.

    python benchmarks/archive.py [--only pages|scan] [-m MODEL] [--pages 10000 100000] [--workers N]

Fails if the larger archive takes over 1.2 times the memory or 1.1 times the time a page, or if the
315-megapixel scan takes over 2 GB. Memory is the sum of the peaks of the command and all its workers.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyvips

from paleotype.parallel import Executor
from paleotype.synthesis.collections import render_collection
from paleotype.synthesis.fonts import default_faces

MOST_MEMORY_GROWTH, MOST_SLOWDOWN, MOST_BYTES = 1.2, 1.1, 2e9
PAGES_A_FOLDER = 200
HUGE_WIDTH, HUGE_HEIGHT = 15_000, 21_000
HUGE_FILES = {
    "baseline.jpg": {},
    "progressive.jpg": {"interlace": True},
    "plain.tif": {},
    "lzw.tif": {"compression": "lzw"},
    "colour.png": {"compression": 1},
}


def rendered(folder: Path, height: int, pages: int) -> list[Path]:
    render_collection(folder, default_faces(), books=1, pages=pages, height=height, executor=Executor(1))
    return sorted(folder.rglob("*.jpg"))


def measure(source: Path, pages: int, options: list[str]) -> tuple[float, int]:
    """Seconds and peak bytes of one run, which must answer for every page."""
    output = source.with_name(f"{source.name}.csv")
    command = [sys.executable, "-m", "paleotype", "classify", str(source), "-o", str(output), *options]
    peaks, started = {}, time.perf_counter()
    run = psutil.Popen(command)
    while run.poll() is None:
        with suppress(psutil.Error, OSError):
            for process in [run, *run.children(recursive=True)]:
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                    peaks[process.pid] = int(peak[1]) * 1024
        with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            run.wait(0.1)
    seconds = time.perf_counter() - started
    if run.returncode or output.read_bytes().count(b"\n") != pages + 1:
        sys.exit(f"classify did not answer for every page of {source}")
    return seconds, sum(peaks.values())


def many_pages(folder: Path, sizes: list[int], options: list[str]) -> bool:
    originals = rendered(folder / "small", height=320, pages=10)
    figures = []
    for size in sizes:
        for number in range(size):
            book = folder / str(size) / f"{number // PAGES_A_FOLDER:05}"
            book.mkdir(parents=True, exist_ok=True)
            os.link(originals[number % len(originals)], book / f"{number:07}.jpg")
        seconds, peak = measure(folder / str(size), size, options)
        figures.append((seconds / size, peak))
        print(f"{size:>9,} pages  {1000 * seconds / size:6.2f} ms a page  {peak / 1e6:5.0f} MB", flush=True)
    slowdown, growth = (large / small for small, large in zip(figures[0], figures[-1], strict=True))
    print(f"time a page × {slowdown:.2f}, memory × {growth:.2f}")
    return slowdown <= MOST_SLOWDOWN and growth <= MOST_MEMORY_GROWTH


def huge_scan(folder: Path, options: list[str]) -> bool:
    page = pyvips.Image.new_from_file(str(rendered(folder / "page", height=1400, pages=1)[0])).colourspace(
        "srgb"
    )
    huge = page.resize(HUGE_WIDTH / page.width, vscale=HUGE_HEIGHT / page.height, kernel="nearest")
    peaks = []
    for name, settings in HUGE_FILES.items():
        huge.write_to_file(str(folder / name), **settings)
        seconds, peak = measure(folder / name, 1, options)
        (folder / name).unlink()
        peaks.append(peak)
        print(
            f"{huge.width:,} × {huge.height:,} {name:<16} {seconds:5.1f} s  {peak / 1e6:5.0f} MB", flush=True
        )
    return max(peaks) <= MOST_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=["pages", "scan"])
    parser.add_argument("-m", "--model")
    parser.add_argument("--pages", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--workers")
    given = parser.parse_args()
    options = [f"--{name}={value}" for name in ("model", "workers") if (value := getattr(given, name))]
    with tempfile.TemporaryDirectory() as folder:
        pages_pass = given.only == "scan" or many_pages(Path(folder), given.pages, options)
        scan_passes = given.only == "pages" or huge_scan(Path(folder), options)
    sys.exit(0 if pages_pass and scan_passes else 1)


if __name__ == "__main__":
    main()
