"""The figures of the bundled model, on books, sources and classes that a model of its config has not seen.

    python benchmarks/library.py CORPUS [--seeds 2 3] [--parts books sources classes tesseract]

CORPUS is a label table with the columns `source` and `kind` (page or line), and a taxonomy beside it.
No threshold is fitted on the books that it is scored on.
"""

import argparse
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from paleotype.config.loading import load_model_config
from paleotype.config.schema import ModelConfig, SplitConfig
from paleotype.data.cache import prepare
from paleotype.data.collection import Collection, Item
from paleotype.data.loading import open_collection
from paleotype.data.splits import fold_collection
from paleotype.evaluation.calibration import calibrate, examine, outcomes_of
from paleotype.evaluation.metrics import Outcome, score
from paleotype.io.decoding import read_scan
from paleotype.parallel import Executor
from paleotype.taxonomy import Taxonomy
from paleotype.training.train import cross_validate, uncalibrated_model
from paleotype.training.trainers import fit_all, training_jobs

FOLDS, NO_VALIDATION = 5, SplitConfig(validation=0)
TESSERACT_STRIDE = 8  # it takes over a second a page
TESSERACT_SCRIPTS = {"Fraktur": "latin", "Hangul": "korean", "Katakana": "japanese", "Hiragana": "japanese"}


def of_kind(outcomes: Sequence[Outcome], kind: str) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.item.columns["kind"] == kind]


def show(name: str, share: float, precision: float | None, pages: int) -> None:
    print(
        f"  {name}: {share:.1%} of {pages}" + ("" if precision is None else f", {precision:.1%} right"),
        flush=True,
    )


def show_routes(name: str, outcomes: Sequence[Outcome]) -> None:
    """The share counts only the pages whose safe route is the right one."""
    route = score(outcomes).by_level["route"]
    show(name, route.safe_share * (route.safe_precision or 0), route.safe_precision, route.pages)


def by_book(corpus: Collection, config: ModelConfig, executor: Executor) -> list[Outcome]:
    outcomes = cross_validate(corpus, config, FOLDS, NO_VALIDATION, executor).outcomes
    pages = of_kind(outcomes, "page")
    scores = score(pages)
    print(f"Five folds by book, seed {config.seed}\n  best guess right: {scores.accuracy:.1%}")
    show_routes("pages with a safe route", pages)
    show_routes("lines with a safe route", of_kind(outcomes, "line"))
    family = scores.by_level["family"]
    show("Latin hands with a safe family", family.safe_share, family.safe_precision, family.pages)
    for name, branch in scores.by_branch.items():
        show(f"{name}, safe", branch.safe_share, branch.safe_precision, branch.pages)
        show(f"{name}, ok", branch.ok_share, branch.ok_precision, branch.pages)
    show(
        "pages said to be mixed", np.mean([bool(o.prediction.second_label) for o in pages]), None, len(pages)
    )
    return outcomes


def by_class(outcomes: Sequence[Outcome]) -> None:
    print("| Class | Books | Images | Best guess right | Safe route | `ok` |\n|---|---|---|---|---|---|")
    for label in sorted({outcome.item.label for outcome in outcomes}):
        own = [outcome for outcome in outcomes if outcome.item.label == label]
        scores = score(own)
        route = scores.by_level["route"]
        shares = (
            scores.accuracy,
            route.safe_share * (route.safe_precision or 0),
            scores.ok_share * (scores.ok_precision or 0),
        )
        pages = len({outcome.item.key for outcome in own})
        print(f"| `{label}` | {scores.books} | {pages} |", *(f"{share:.0%} |" for share in shares))


def by_source(corpus: Collection, config: ModelConfig, executor: Executor) -> None:
    taxonomy, sources = Taxonomy(corpus.taxonomy), defaultdict(set)
    for item in corpus.items:
        sources[taxonomy.route(item.label)].add(item.columns["source"])
    outcomes = cross_validate(corpus, config, FOLDS, NO_VALIDATION, executor, "source").outcomes
    print(f"Five folds by source, seed {config.seed}")
    varied = [o for o in of_kind(outcomes, "page") if len(sources[taxonomy.route(o.item.label)]) >= 3]
    show_routes("pages with a safe route, where it has three sources", varied)


def without_classes(corpus: Collection, config: ModelConfig, executor: Executor) -> None:
    """Each fold's model also goes without a fifth of the classes, and so does its calibration."""
    taxonomy = Taxonomy(corpus.taxonomy)
    in_tree_order = sorted(corpus.classes, key=taxonomy.lineage)  # so that neighbours are left out apart
    groups = [set(in_tree_order[fold::FOLDS]) for fold in range(FOLDS)]
    folds = fold_collection(corpus, FOLDS, NO_VALIDATION, config.seed)
    parts = [
        fold.having(item for item in fold.items if item.label not in group)
        for fold, group in zip(folds, groups, strict=True)
    ]
    with training_jobs(parts, config, prepare(corpus, config.view, executor)) as jobs:
        models = list(map(uncalibrated_model, jobs, fit_all(jobs, None, executor)))
    known = [examine(model, part.part("test"), executor) for model, part in zip(models, parts, strict=True)]
    wrong = defaultdict(list)
    for model, group in zip(models, groups, strict=True):
        others = [page for fold in known for page in fold if page.item.label not in group]
        info = replace(model.info, calibration=calibrate(others, model.info, config))
        unknown = (item for item in corpus.items if item.label in group and item.columns["kind"] == "page")
        for outcome in outcomes_of(examine(model, corpus.having(unknown), executor), info):
            safe, label = outcome.prediction.safe_label, outcome.item.label
            wrong[label].append(bool(safe) and not taxonomy.covers(safe, label))
    print(f"A fifth of the classes left out in turn, seed {config.seed}")
    every = [mark for marks in wrong.values() for mark in marks]
    show("pages with a wrong safe label", np.mean(every), None, len(every))
    print(f"  the mean over the classes: {np.mean([np.mean(marks) for marks in wrong.values()]):.1%}")
    print(
        "  "
        + ", ".join(f"{label} {sum(marks)} of {len(marks)}" for label, marks in wrong.items() if any(marks))
    )


def tesseract_script(item: Item) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        cv2.imwrite(path := str(Path(folder, "page.png")), read_scan(item.ref).pixels)
        done = subprocess.run(
            ["tesseract", path, "-", "--psm", "0"], capture_output=True, text=True, check=False
        )
    found = re.search(r"Script: (\w+)", done.stdout)
    return found and TESSERACT_SCRIPTS.get(found[1], found[1].lower())


def beside_tesseract(outcomes: Sequence[Outcome], workers: int) -> None:
    taxonomy = outcomes[0].taxonomy
    written = (o for o in of_kind(outcomes, "page") if taxonomy[o.item.label].iso15924 not in (None, "Zxxx"))
    pages = sorted(written, key=lambda outcome: outcome.item.name)[::TESSERACT_STRIDE]
    truth = [taxonomy.lineage(outcome.item.label)[0] for outcome in pages]
    ours = [(safe := outcome.prediction.safe_label) and taxonomy.lineage(safe)[0] for outcome in pages]
    with ThreadPoolExecutor(workers) as threads:
        theirs = list(threads.map(tesseract_script, (outcome.item for outcome in pages)))
    print("The writing system of every eighth written page")
    for name, answers in (("paleotype", ours), ("Tesseract", theirs)):
        right = [answer == system for answer, system in zip(answers, truth, strict=True) if answer]
        show(f"{name} names rightly", sum(right) / len(pages), np.mean(right), len(pages))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3])
    parser.add_argument("--parts", nargs="+", default=["books", "sources", "classes", "tesseract"])
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    executor = Executor(given.workers)
    corpus = open_collection(given.corpus, executor)
    configs = [load_model_config("library", overrides={"seed": seed}) for seed in given.seeds]
    if "books" in given.parts:
        runs = [by_book(corpus, config, executor) for config in configs]
        by_class([outcome for run in runs for outcome in run])
        if "tesseract" in given.parts:
            beside_tesseract(runs[0], given.workers)
    for config in configs:
        if "sources" in given.parts:
            by_source(corpus, config, executor)
        if "classes" in given.parts:
            without_classes(corpus, config, executor)


if __name__ == "__main__":
    main()
