"""How often a comparison on 100 pages of 25 books recommends a model that is best on the other books.

python benchmarks/recommendation.py COLLECTION [--model NAME]... [--collections 20]
"""

import os
import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas

import paleotype
from paleotype.data.collection import Collection, Item
from paleotype.data.reading import read_collection

CLASSES, BOOKS, PAGES = 5, 5, 4  # 100 pages
CLOSE = 0.02


def table_of(items: Iterable[Item]) -> pandas.DataFrame:
    return pandas.DataFrame(
        {"path": item.ref.identity, "label": item.label, "book": item.book} for item in items
    )


def drawn(collection: Collection, seed: int) -> tuple[pandas.DataFrame, pandas.DataFrame]:
    """A small collection, and every page of the other books in its classes."""
    books = defaultdict(lambda: defaultdict(list))
    for item in collection.items:
        books[item.label][item.book].append(item)
    long_enough = {
        label: sorted(b for b in own if len(own[b]) >= PAGES) for label, own in sorted(books.items())
    }
    draw = random.Random(seed)
    labels = draw.sample([label for label, own in long_enough.items() if len(own) > BOOKS], CLASSES)
    chosen = [(label, book) for label in labels for book in draw.sample(long_enough[label], BOOKS)]
    small = [item for label, book in chosen for item in draw.sample(books[label][book], PAGES)]
    used = {book for _, book in chosen}
    return table_of(small), table_of(i for i in collection.items if i.label in labels and i.book not in used)


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--model", "models", multiple=True, default=["patchnet", "lpq-svm"])
@click.option("--collections", default=20)
@click.option("--first-seed", default=1)
@click.option("--workers", type=int)
def main(source: Path, models: list[str], collections: int, first_seed: int, workers: int | None) -> None:
    collection, close, recommended = read_collection(source), 0, Counter()
    with TemporaryDirectory() as scratch:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        for seed in range(first_seed, first_seed + collections):
            small, others = drawn(collection, seed)
            compared = paleotype.compare(small, models, Path(scratch, "report"), seed=seed, workers=workers)
            accuracy = {
                name: paleotype.evaluate(others, model, degraded=False, workers=workers).accuracy
                for name, model in compared.models.items()
            }
            close += accuracy[compared.recommended] >= max(accuracy.values()) - CLOSE
            recommended[compared.recommended] += 1
            scores = ", ".join(f"{name} {value:.1%}" for name, value in accuracy.items())
            print(f"{seed}: {compared.recommended}; on {len(others)} other pages: {scores}", flush=True)
    print(f"Within two points of the best in {close} of {collections}. Recommended: {dict(recommended)}")


if __name__ == "__main__":
    main()
