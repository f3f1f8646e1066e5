"""Whether a sweep that starts from no augmentation finds a strength that helps on books it never saw.

    python benchmarks/augmentation_sweep.py COLLECTION [--trials N] [--model NAME] [--other OTHER_SCANS]

The best trial's strength and strength 0 are trained again, and compared on the test books and on their
degraded copies. OTHER_SCANS is a collection from other sources; its books of the same classes are scored too.
The study and the plots go to the working folder.
"""

import argparse
import tempfile
from itertools import chain
from pathlib import Path
from statistics import fmean

from paleotype.config.loading import load_model_config, parse_settings
from paleotype.config.schema import DEFAULT_MODEL, ModelConfig, SplitConfig
from paleotype.config.space import STRENGTH, Dimension, Settings
from paleotype.data.loading import open_collection
from paleotype.data.splits import split_collection
from paleotype.evaluation.degraded import degraded_outcomes
from paleotype.evaluation.evaluate import evaluate
from paleotype.evaluation.leaks import unseen
from paleotype.evaluation.log_loss import log_loss_by_book, loss_difference
from paleotype.evaluation.metrics import Outcome
from paleotype.training.train import train
from paleotype.tuning.sweep import sweep


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--other", type=Path)
    given = parser.parse_args()

    def configure(settings: Settings) -> ModelConfig:
        return load_model_config(
            given.model, overrides={STRENGTH: 0.0, **parse_settings(given.set), **settings}
        )

    collection = split_collection(open_collection(given.collection), SplitConfig(), seed=0)
    swept = sweep(collection, configure, {STRENGTH: Dimension(0, 1)}, given.trials, output=Path("sweep"))
    print(swept.verdict.sentence, flush=True)

    def outcomes(settings: Settings) -> dict[str, list[Outcome]]:
        with tempfile.TemporaryDirectory() as folder:
            model = train(collection, configure(settings), Path(folder, "model.onnx")).model
        test = collection.part("test")
        scored = {
            "test books": evaluate(model, test).outcomes,
            "their degraded copies": [*chain(*degraded_outcomes(model, test.items).values())],
        }
        if given.other:
            other = unseen(open_collection(given.other), set(model.info.seen))
            known = other.having(item for item in other.items if item.label in model.classes)
            scored["other scans"] = evaluate(model, known).outcomes
        return scored

    plain, best = outcomes({}), outcomes(swept.verdict.best.settings)
    for name in plain:
        difference = loss_difference(best[name], plain[name])
        before, after = (
            f"{fmean(outcome.correct for outcome in scored):.1%}, log loss {log_loss_by_book(scored):.3f}"
            for scored in (plain[name], best[name])
        )
        gain = difference.interval
        print(
            f"{name} ({difference.books} books): from {before} to {after}; "
            f"gain {gain.value:+.3f}, 95% interval {gain.low:+.3f} to {gain.high:+.3f}"
        )


if __name__ == "__main__":
    main()
