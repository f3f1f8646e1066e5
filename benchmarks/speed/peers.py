"""The baselines that are programs of their own: `python peers.py NAME PATH...`. None imports paleotype.

Those that print a number give the seconds of their loop, without start-up.
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def decode(folder: Path) -> None:
    import cv2

    cv2.setNumThreads(1)
    files = [path for path in folder.rglob("*.*") if path.suffix != ".csv"]
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda path: cv2.imread(path, cv2.IMREAD_REDUCED_GRAYSCALE_2).shape, files))


def render_pdfs(folder: Path) -> None:
    with ProcessPoolExecutor(CORES) as pool:  # PDFium is not thread-safe
        list(pool.map(_render_pdf, folder.rglob("*.pdf")))


def _render_pdf(path: Path) -> None:
    import pypdfium2

    for page in pypdfium2.PdfDocument(path):
        page.render(scale=0.5, grayscale=True)  # the benchmark's PDFs have a pixel to a point


def timm_loop(folder: Path) -> None:
    import timm
    import torch
    from torchvision.datasets import ImageFolder

    network = timm.create_model("efficientnet_b0").eval()
    pages = ImageFolder(folder, timm.data.create_transform(224))
    started = time.perf_counter()
    with torch.inference_mode():
        for images, _ in torch.utils.data.DataLoader(pages, 8, num_workers=CORES):
            network(images)
    print(time.perf_counter() - started)


def ocrd(folder: Path, installed: Path) -> None:
    """As its processor reads a page by default."""
    sys.path.insert(0, str(installed))
    from ocrd_typegroups_classifier.typegroups_classifier import TypegroupsClassifier
    from PIL import Image

    classifier = TypegroupsClassifier.load(str(next(installed.rglob("densenet121.tgc"))))
    started = time.perf_counter()
    for path in folder.rglob("*.jpg"):
        classifier.run(Image.open(path).convert("RGB"), stride=112)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
