"""An explanation of one page, among the artifacts of a champion's run."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

from paleotype.collection.items import Collection
from paleotype.evaluation.outcomes import Outcome
from paleotype.explain.exemplars import short_name
from paleotype.explain.subject import Subject, read_page
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.tracking import Run
from paleotype.workflows.explaining import Explanation, explain

EXPLANATION = "explanation"  # a folder of the run's artifacts
EXPLAINED_PARTS = ["map", "occlusion", "features", "typical"]  # those that take seconds with any model
SEARCHED_PAGES = 32


def log_explanation(
    run: Run, model: Model, validation: Sequence[Outcome], collection: Collection, executor: Executor
) -> None:
    """Of one validation page. Test pages are never looked at."""
    items = sorted((each.item for each in validation if each.prediction.label), key=lambda item: item.label)
    if not items:
        return
    searched = collection.having(items[:: math.ceil(len(items) / SEARCHED_PAGES)])
    try:
        page = read_page(model, items[0].path, items[0].page, short_name(items[0]))
        subject = Subject(model, model.info.heads[0], page)
        with tempfile.TemporaryDirectory() as folder:
            explanation = Explanation(subject, collection=searched, count=4, executor=executor)
            explain(explanation, EXPLAINED_PARTS, Path(folder), model.info.config["name"])
            run.log_folder(Path(folder), EXPLANATION)
    except Exception as error:  # no picture is worth a failed stage, whose model DVC would not keep
        run.log_notes([f"The champion could not be explained: {error}"])
