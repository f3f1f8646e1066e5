"""What `train --from` gains where few books are labelled.

    python benchmarks/starting.py COLLECTION

Of every 19 books, 11 train a first model, 4 stand for the user's own, and 4 are scored.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import paleotype
from paleotype.config.loading import load_model_config
from paleotype.data.loading import open_collection
from paleotype.evaluation.evaluate import evaluate
from paleotype.evaluation.metrics import Scores
from paleotype.training.fine_tune import config_from
from paleotype.training.train import train

TURNS = "OFFTFOFFTFOFFTFOFTF"  # first, own, test


def show(name: str, scores: Scores) -> None:
    print(f"{name}: accuracy {scores.accuracy:.1%}, macro-F1 {scores.macro_f1:.2f}", flush=True)


def main() -> None:
    whole = open_collection(Path(sys.argv[1]))
    books = sorted({(item.label, item.book) for item in whole.items})
    role = {book: TURNS[place % len(TURNS)] for place, (_, book) in enumerate(books)}
    first, own, test = (
        whole.having(replace(item, split="train") for item in whole.items if role[item.book] == letter)
        for letter in "FOT"
    )
    with tempfile.TemporaryDirectory() as folder:
        parent, child = Path(folder, "first.onnx"), Path(folder, "own.onnx")
        model = train(first, load_model_config("patchnet"), parent).model
        show("the first model alone", evaluate(model, test).scores)
        for name, config in {
            "from ImageNet": load_model_config("patchnet", overrides={"network.start": None}),
            "from letters (the default)": load_model_config("patchnet"),
            "from the first model": config_from(paleotype.load(parent), None, "quick", {}),
        }.items():
            show(name, evaluate(train(own, config, child).model, test).scores)


if __name__ == "__main__":
    main()
