"""Registering a model, and its contest with the holder of the `champion` alias."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from paleotype.console import counted
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.evaluate import evaluate
from paleotype.evaluation.leaks import unseen
from paleotype.evaluation.metrics import Outcome
from paleotype.explain.exemplars import short_name
from paleotype.explain.explanation import Explanation, explain
from paleotype.explain.subject import Subject, read_page
from paleotype.inference.model_file import mark
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.tracking import CHAMPION, Experiment, Registry, Run
from paleotype.workspace import dvc_experiment

EXPLANATION = "explanation"  # a folder of the run's artifacts
EXPLAINED_PARTS = ["map", "occlusion", "features", "typical"]  # those that take seconds with any model
SEARCHED_PAGES = 32


def register(
    experiment: Experiment,
    run: Run,
    model: Model,
    validation: Sequence[Outcome],
    collection: Collection,
    executor: Executor,
) -> str:
    """Make the run's model a version of the collection's, and say what became of the alias."""
    out_of_fold = bool(model.info.provenance["folds"])
    trained_books = set() if out_of_fold else {item.group for item in collection.part("train").items}
    fair = [outcome for outcome in validation if outcome.item.group not in trained_books]
    answers = {mark(outcome.item.key): outcome.prediction.label for outcome in fair}
    registry = Registry(experiment)
    with experiment.store.locked():
        tags = {key: model.info.config[key] for key in ("name", "profile")}
        version = registry.register(run, tags, answers, _labels(collection))
        if dvc_experiment():
            wins, reason = False, "A DVC experiment never takes the alias champion"
        elif 2 * len(fair) <= len(validation):
            wins, reason = False, "Without validation books of its own it cannot be champion"
        elif holder := registry.champion():
            try:
                wins, reason = _contest(registry, holder, fair, collection, not out_of_fold, executor)
            except PaleotypeError as error:  # no reason to lose a model that has just been trained
                wins, reason = False, f"The champion stays, unchallenged: {str(error).rstrip('.')}"
        else:
            wins, reason = True, "It is the first champion"
        if wins:
            registry.crown(version)
    run.log_tags({"champion": reason})
    if wins:
        log_explanation(run, model, fair, collection, executor)
    return f"Registered as models:/{registry.name}/{version}. {reason}."


def champion_address(collection: Collection) -> str | None:
    registry = Registry(Experiment(collection))
    return f"models:/{registry.name}@{CHAMPION}" if registry.champion() else None


def _contest(
    registry: Registry,
    holder: str,
    challenger: Sequence[Outcome],
    collection: Collection,
    ask_holder: bool,
    executor: Executor,
) -> tuple[bool, str]:
    """On the challenger's validation books, less those that the holder was trained on."""
    answers = registry.answers(holder)
    enough = min(len(answers), len(challenger)) / 2
    # Out-of-fold answers cover the holder's test books as well, and those must not be asked about.
    if ask_holder:
        model = Model(registry.model_file(holder), 1)
        new = unseen(collection.having(outcome.item for outcome in challenger), set(model.info.seen))
        for outcome in evaluate(model, new, executor).outcomes if new else ():
            answers[mark(outcome.item.key)] = outcome.prediction.label
    shared = [outcome for outcome in challenger if mark(outcome.item.key) in answers]
    if not shared or len(shared) < enough:
        return False, f"Version {holder} stays champion: the two have too few validation books in common"
    own = sum(outcome.correct for outcome in shared)
    other = sum(answers[mark(outcome.item.key)] == outcome.item.label for outcome in shared)
    result = (
        f"{own} right to version {holder}'s {other}, of the same {counted(len(shared), 'validation page')}"
    )
    # Ties are common on a few books, and would keep a model of the labels that the user has just mended.
    if own == other and _outdated(registry.labels(holder), _labels(collection)):
        return True, f"It is the new champion: {result}, and labels have changed since that was trained"
    return own > other, f"{'It is the new champion' if own > other else 'The champion stays'}: {result}"


def _labels(collection: Collection) -> dict[str, str]:
    return {mark(item.key): item.label for item in collection.part("train", "val").items}


def _outdated(learned: Mapping[str, str], now: Mapping[str, str]) -> bool:
    """Whether a page has been relabelled, or a class added."""
    relabelled = any(now.get(page, label) != label for page, label in learned.items())
    return relabelled or not set(now.values()) <= set(learned.values())


def log_explanation(
    run: Run, model: Model, validation: Sequence[Outcome], collection: Collection, executor: Executor
) -> None:
    """Of one validation page. Test pages are never looked at."""
    items = sorted((each.item for each in validation if each.prediction.label), key=lambda item: item.label)
    if not items:
        return
    searched = collection.having(items[:: math.ceil(len(items) / SEARCHED_PAGES)])
    try:
        page = read_page(model, items[0].ref, short_name(items[0]))
        subject = Subject(model, model.info.heads[0], page)
        with tempfile.TemporaryDirectory() as folder:
            explanation = Explanation(subject, collection=searched, count=4, executor=executor)
            explain(explanation, EXPLAINED_PARTS, Path(folder), model.info.config["name"])
            run.log_folder(Path(folder), EXPLANATION)
    except Exception as error:  # no picture is worth a failed stage, whose model DVC would not keep
        run.log_notes([f"The champion could not be explained: {error}"])
