"""Time `paleotype classify` with the bundled model beside bare decoding and a plain timm loop.

    python benchmarks/classify.py FOLDER_OF_JPEGS [--files 350]

The JPEGs are repeated to make up the number. Each contender is a whole process on all cores.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path


def decode(folder: Path) -> None:
    import cv2

    cv2.setNumThreads(1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(
            pool.map(
                lambda path: cv2.imread(path, cv2.IMREAD_REDUCED_GRAYSCALE_2).shape, folder.rglob("*.jpg")
            )
        )


def timm_loop(folder: Path) -> None:
    import timm
    import torch
    from torchvision.datasets import ImageFolder

    network = timm.create_model("efficientnet_b0").eval()
    pages = ImageFolder(folder, timm.data.create_transform(224))
    with torch.inference_mode():
        for images, _ in torch.utils.data.DataLoader(pages, 16, num_workers=os.cpu_count() or 1):
            network(images)


PEERS = {"decode": decode, "timm": timm_loop}


def seconds(*arguments: object, runs: int = 1) -> float:
    """The least of the runs."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=350)
    parser.add_argument("--peer", choices=PEERS, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.peer:
        PEERS[given.peer](given.folder)
        return

    scans = sorted(given.folder.resolve().rglob("*.jpg"))
    classify = ("-m", "paleotype", "classify")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pages").mkdir()
        for number, scan in enumerate(islice(cycle(scans), given.files)):
            Path(folder, "pages", f"{number}.jpg").symlink_to(scan)
        times = {"classify": seconds(*classify, folder, runs=2)}
        times |= {peer: seconds(__file__, folder, "--peer", peer, runs=2) for peer in PEERS}
    for name, spent in times.items():
        print(f"{name:<22} {spent:6.2f} s  {given.files / spent:6.1f} pages a second")
    print(f"{'classify, one page':<22} {seconds(*classify, scans[0], runs=3):6.2f} s")
    print(f"{'import timm':<22} {seconds('-c', 'import timm', runs=3):6.2f} s")


if __name__ == "__main__":
    main()
