"""What it costs to teach a model like the bundled one a new class from five books.

    python benchmarks/new_class.py CORPUS [CLASS ...]

The bundled model has seen every book of the corpus, so a stand-in is trained without a fifth of the books
and without the classes. Each is then added by itself, as `paleotype train --from` adds it.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from paleotype.config.loading import load_model_config
from paleotype.config.schema import SplitConfig
from paleotype.data.loading import open_collection
from paleotype.data.splits import split_collection
from paleotype.evaluation.evaluate import evaluate
from paleotype.training.fine_tune import config_from
from paleotype.training.train import train

BOOKS = 5
CLASSES = ("kurrent", "print-italic", "praegothica", "hebrew-hand")


def main() -> None:
    corpus, classes = open_collection(Path(sys.argv[1])), sys.argv[2:] or CLASSES
    others = corpus.having(item for item in corpus.items if item.label not in classes)
    others = split_collection(others, SplitConfig(validation=0), seed=2)
    with tempfile.TemporaryDirectory() as folder:
        parent = train(others, load_model_config("library"), Path(folder, "parent.onnx")).model
        before = evaluate(parent, others.part("test")).scores
        print(f"Before: {before.accuracy:.1%} of {len(others.part('test'))} images of the other classes")
        for name in classes:
            own = [replace(item, split="train") for item in corpus.items if item.label == name]
            books = sorted({item.group for item in own})
            taught = books[:: len(books) // BOOKS][:BOOKS]
            started = time.perf_counter()
            model = train(
                corpus.having(item for item in own if item.group in taught),
                config_from(parent, None, "quick", {}),
                Path(folder, "child.onnx"),
                folds=BOOKS,
            ).model
            seconds = time.perf_counter() - started
            after = evaluate(model, others.part("test")).scores
            new = evaluate(model, corpus.having(item for item in own if item.group not in taught)).scores
            print(
                f"{name}: {seconds:.0f} s; others {after.accuracy:.1%}; its other books {new.accuracy:.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
