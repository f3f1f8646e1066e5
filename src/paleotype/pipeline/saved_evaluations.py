"""Evaluations as JSON files, for handing from one stage to the next.

A file names its pages as the manifests do, so it stays valid when the project's folder moves.
"""

import json
from dataclasses import asdict, fields, replace
from pathlib import Path

from paleotype.data.collection import Collection
from paleotype.evaluation.evaluate import Evaluation
from paleotype.evaluation.metrics import Outcome
from paleotype.files import write_atomically
from paleotype.inference.prediction import HeadPrediction, Prediction
from paleotype.taxonomy import Taxonomy


def save_evaluation(evaluation: Evaluation, path: Path) -> None:
    """Write a model's answers and costs."""
    stored = {field.name: getattr(evaluation, field.name) for field in fields(evaluation)}
    stored["outcomes"] = [
        {
            "name": outcome.item.name,
            "targets": outcome.item.targets,
            "prediction": asdict(replace(outcome.prediction, path=None, page=outcome.item.page)),
        }
        for outcome in evaluation.outcomes
    ]
    write_atomically(path, json.dumps(stored))


def load_evaluation(path: Path, pages: Collection, taxonomy: Taxonomy) -> Evaluation:
    """Read what `save_evaluation` wrote about some of these pages. `taxonomy` is the model's."""
    stored = json.loads(path.read_bytes())
    items = {(item.name, item.page): item for item in pages.items}
    outcomes = []
    for record in stored["outcomes"]:
        answer = record["prediction"]
        item = replace(items[record["name"], answer["page"]], targets=record["targets"])
        heads = {
            name: HeadPrediction(**own | {"labels": tuple(own["labels"])})
            for name, own in answer["heads"].items()
        }
        outcomes.append(
            Outcome(item, Prediction(**answer | {"path": item.ref.name, "heads": heads}), taxonomy)
        )
    return Evaluation(**stored | {"outcomes": outcomes, "notes": tuple(stored["notes"])})
