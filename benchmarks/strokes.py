"""Stroke primitives on unseen images of known characters, and on characters left out whole.

    python benchmarks/strokes.py DEVANAGARI STROKES.csv --model strokes

DEVANAGARI has train/ and test/ class folders. Each of three models is trained without a third of the
characters, and their answers are scored together.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from paleotype.config.loading import load_model_config
from paleotype.data.class_table import read_class_table, targets_by_class
from paleotype.data.reading import read_collection
from paleotype.evaluation.evaluate import evaluate
from paleotype.evaluation.head_scores import head_scores, in_words
from paleotype.parallel import Executor
from paleotype.training.job import representatives
from paleotype.training.train import train

FOLDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--model", default="strokes")
    parser.add_argument("--images", type=int, default=30, help="test images of each character")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    config = load_model_config(given.model, overrides={"heads.strokes.table": str(given.table)})
    executor = Executor(given.workers)
    collection = read_collection(given.collection)
    characters = sorted(targets_by_class(read_class_table(given.table).rows, collection.classes))
    labelled = collection.having(item for item in collection.items if item.label in characters)
    asked = labelled.having(representatives(labelled.part("test").items, given.images * len(characters)))
    outcomes = {"known characters": [], "characters left out": []}
    for fold in range(FOLDS):
        left_out = characters[fold::FOLDS]
        known = [item for item in labelled.part("train").items if item.label not in left_out]
        with TemporaryDirectory() as folder:
            trained = train(replace(labelled, items=known), config, Path(folder, "m.onnx"), executor=executor)
        for outcome in evaluate(trained.model, asked, executor).outcomes:
            outcomes["characters left out" if outcome.item.label in left_out else "known characters"].append(
                outcome
            )
    for name, own in outcomes.items():
        print(f"{name}, {len(own)} answers: {in_words(head_scores(own)['strokes'])}")


if __name__ == "__main__":
    main()
