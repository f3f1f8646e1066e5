"""The `champion` alias: which registered model holds it, and when it moves."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from paleotype.console import counted
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.evaluate import evaluate
from paleotype.evaluation.leaks import unseen
from paleotype.evaluation.log_loss import log_loss_by_book, loss_difference
from paleotype.evaluation.metrics import Outcome
from paleotype.explain.exemplars import short_name
from paleotype.explain.explanation import Explanation, explain
from paleotype.explain.subject import Subject, read_page
from paleotype.inference.model_file import mark
from paleotype.inference.predictor import Model
from paleotype.outputs import RECORD
from paleotype.parallel import Executor
from paleotype.tracking import Experiment, Registry, Run
from paleotype.workspace import dvc_experiment

EXPLANATION = "explanation"  # a folder of the run's artifacts
EXPLAINED_PARTS = ["map", "occlusion", "features", "typical"]  # those that take seconds with any model
SEARCHED_PAGES = 32
TIE, NEAR_TIE = 1e-6, 0.1  # of log loss


@dataclass(frozen=True)
class Contender:
    """A trained model, its answers for the validation pages, and the collection that it learned from."""

    model: Model
    validation: Sequence[Outcome]
    collection: Collection

    @property
    def name(self) -> str:
        """Return the name of the model's config."""
        return self.model.info.config["name"]

    @property
    def out_of_fold(self) -> bool:
        """Tell whether the validation answers come from cross-validation."""
        return bool(self.model.info.provenance.get("folds"))

    @property
    def held_out(self) -> list[Outcome]:
        """Return the validation answers for books of which no page was trained on."""
        trained = set() if self.out_of_fold else {item.group for item in self.collection.part("train").items}
        return [outcome for outcome in self.validation if outcome.item.group not in trained]

    @property
    def labels(self) -> dict[str, str]:
        """Return the labels that the model learned, by the `mark` of each page."""
        return {mark(item.key): item.label for item in self.collection.part("train", "val").items}


def register(experiment: Experiment, run: Run, contender: Contender) -> str:
    """Make the run's model a version of the collection's registered model, and return its number."""
    with experiment.store.locked():
        return Registry(experiment).register(run, contender.model, contender.held_out, contender.labels)


def challenge(
    experiment: Experiment,
    version: str,
    contender: Contender,
    executor: Executor,
    *,
    recommended: bool = False,
) -> str:
    """Give a registered version the alias if it beats the holder, and say what happened.

    A model that a comparison has `recommended` takes the alias unless the holder is clearly better.
    """
    registry = Registry(experiment)
    with experiment.store.locked():
        holder = registry.champion()
        if holder == version:
            return f"{contender.name} stays the champion."
        wins, reason = _contest(registry, holder, contender, executor, recommended)
        if wins:
            registry.crown(version)
    if run := experiment.find(registry.run_id(version)):
        run.log_tags({"champion": reason})
        if wins:
            log_explanation(run, contender, executor)
    return f"{reason}."


def _contest(
    registry: Registry, holder: str | None, contender: Contender, executor: Executor, recommended: bool
) -> tuple[bool, str]:
    name = contender.name
    if dvc_experiment():
        return False, "A DVC experiment never takes the alias champion"
    if 2 * len(contender.held_out) <= len(contender.validation):
        return False, f"Without validation books of its own, {name} cannot be champion"
    if holder is None:
        return True, f"{name} is the first champion"
    rival = f"the earlier {registry.model_name(holder)}"
    stays = f"T{rival[1:]} stays champion"
    try:
        ours, theirs = _shared_outcomes(registry, holder, contender, executor)
        outdated = _outdated(registry.labels(holder), contender.labels)
    except PaleotypeError as error:  # no reason to lose a model that has just been trained
        return False, f"{stays}, unchallenged: {str(error).rstrip('.')}"
    if not ours:
        if recommended:
            return True, f"{name} is the new champion"
        return False, f"{stays}: the two have too few validation books in common"

    if any(outcome.prediction.label and not outcome.prediction.probabilities for outcome in theirs):
        # Version 0.1 registered the holder and kept no probabilities, so only right answers can count.
        own, other = (f"{counted(sum(o.correct for o in each), 'page')} right" for each in (ours, theirs))
        ours, theirs = _as_certain(ours), _as_certain(theirs)
    else:
        own, other = (f"a log loss of {log_loss_by_book(each):.2f}" for each in (ours, theirs))
    difference = loss_difference(ours, theirs)
    assert difference is not None
    unit = "validation book" if contender.collection.has_books else "validation page"
    result = f"{name} has {own} and {rival} {other}, on the same {counted(difference.books, unit)}"
    if recommended and difference.interval.verdict != "worse":
        return True, f"{name} is the new champion"
    if difference.interval.value > TIE:
        return True, f"{name} is the new champion: {result}"
    # Otherwise a model of the labels that the user has just corrected could stay for good.
    if outdated and difference.interval.value > -NEAR_TIE:
        return True, f"{name} is the new champion: {result}, and labels have changed since that was trained"
    return False, f"{stays}: {result}"


def _as_certain(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [
        Outcome(each.item, replace(each.prediction, probabilities={each.prediction.label or "": 1.0}))
        for each in outcomes
    ]


def _shared_outcomes(
    registry: Registry, holder: str, contender: Contender, executor: Executor
) -> tuple[list[Outcome], list[Outcome]]:
    """Give both models' answers for the pages that neither was trained on; none if those are too few."""
    answers, held_out = registry.answers(holder), contender.held_out
    enough = min(len(answers), len(held_out)) / 2
    # Out-of-fold answers can cover the holder's test books as well, and those must not be asked about.
    if not contender.out_of_fold or contender.collection.part("test"):
        model = registry.model(holder)
        new = unseen(contender.collection.having(outcome.item for outcome in held_out), set(model.info.seen))
        for outcome in evaluate(model, new, executor).outcomes if new else ():
            answers[mark(outcome.item.key)] = outcome.prediction
    ours = [outcome for outcome in held_out if mark(outcome.item.key) in answers]
    if len(ours) < enough:
        return [], []
    return ours, [Outcome(outcome.item, answers[mark(outcome.item.key)]) for outcome in ours]


def _outdated(learned: Mapping[str, str], now: Mapping[str, str]) -> bool:
    """Tell whether a page has been relabelled, or a class added."""
    relabelled = any(now.get(page, label) != label for page, label in learned.items())
    return relabelled or not set(now.values()) <= set(learned.values())


def log_explanation(run: Run, contender: Contender, executor: Executor) -> None:
    """Store an explanation of the model's answer for one validation page. No test page is looked at."""
    model = contender.model
    answered = (outcome.item for outcome in contender.held_out if outcome.prediction.label)
    items = sorted(answered, key=lambda item: item.label)
    if not items:
        return
    searched = contender.collection.having(items[:: math.ceil(len(items) / SEARCHED_PAGES)])
    try:
        page = read_page(model, items[0].ref, short_name(items[0]))
        subject = Subject(model, model.info.heads[0], page)
        with tempfile.TemporaryDirectory() as folder:
            explanation = Explanation(subject, collection=searched, count=4, executor=executor)
            explain(explanation, EXPLAINED_PARTS, Path(folder), contender.name)
            Path(folder, RECORD).unlink()
            run.log_folder(Path(folder), EXPLANATION)
    except Exception as error:  # no picture is worth a failed stage, whose model DVC would not keep
        run.log_notes([f"The champion could not be explained: {error}"])
