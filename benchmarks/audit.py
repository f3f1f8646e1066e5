"""Time the audit of rendered collections of two sizes, with nothing cached.

    python benchmarks/audit.py [--pages 2000 20000] [--workers N]

One page in a hundred is planted again in another book, turned, cropped and recompressed. Fails if a page
takes over 1.5 times as long in the larger collection, or if any two different pages are joined.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from PIL import Image

from paleotype.parallel import Executor
from paleotype.synthesis.collections import render_collection
from paleotype.synthesis.fonts import default_faces

PAGES_A_BOOK = 20
HEIGHT = 320
MOST_SLOWDOWN = 1.5


def plant_copies(folder: Path) -> set[frozenset[str]]:
    pairs = set()
    for number, original in enumerate(sorted(folder.rglob("*.jpg"))[::100]):
        copy = original.parents[1] / f"planted-{number}" / "01.jpg"
        copy.parent.mkdir()
        with Image.open(original) as page:
            turned = page.rotate(2, Image.Resampling.BICUBIC, fillcolor=220)
            turned.crop((8, 12, page.width - 8, page.height - 12)).save(copy, quality=60)
        pairs.add(frozenset(path.relative_to(folder).as_posix() for path in (original, copy)))
    return pairs


def clusters(duplicates: Path) -> set[frozenset[str]]:
    paths = defaultdict(set)
    with duplicates.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            paths[row["cluster"]].add(row["path"])
    return set(map(frozenset, paths.values()))


def measure(pages: int, workers: int | None) -> tuple[float, int]:
    """Seconds a page, and the number of false clusters."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, report = Path(scratch, "pages"), Path(scratch, "report")
        books = max(1, pages // (PAGES_A_BOOK * len(default_faces())))
        count = render_collection(
            folder, books=books, pages=PAGES_A_BOOK, height=HEIGHT, executor=Executor(workers)
        )
        planted = plant_copies(folder)
        command = [sys.executable, "-m", "paleotype", "audit", str(folder), "-o", str(report)]
        started = time.perf_counter()
        subprocess.run(
            command + ([f"--workers={workers}"] if workers else []),
            env=os.environ | {"PALEOTYPE_CACHE": str(Path(scratch, "cache"))},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        seconds = time.perf_counter() - started
        found = clusters(report / "duplicates.csv")
    print(
        f"{count:,} pages: {seconds:.1f} s; {len(found & planted)} of {len(planted)} planted copies found, "
        f"{len(found - planted)} false clusters",
        flush=True,
    )
    return seconds / count, len(found - planted)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs=2, default=[2000, 20000])
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    small, large = (measure(pages, arguments.workers) for pages in arguments.pages)
    slowdown = large[0] / small[0]
    print(f"A page takes {slowdown:.2f} times as long in the larger collection (limit {MOST_SLOWDOWN}).")
    return int(slowdown > MOST_SLOWDOWN or small[1] + large[1] > 0)


if __name__ == "__main__":
    sys.exit(main())
