"""Fitting a model's temperatures and thresholds on books that it has not seen."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from paleotype.config.schema import ModelConfig
from paleotype.console import progress
from paleotype.data.collection import Collection, Item
from paleotype.evaluation.metrics import Outcome
from paleotype.evaluation.targets import with_targets
from paleotype.evaluation.temperatures import fit_head_temperature, fit_temperatures, fit_tree_temperatures
from paleotype.evaluation.thresholds import (
    PRECISIONS,
    ScoredAnswer,
    precision_curve,
)
from paleotype.inference.calibration import Calibration, PrecisionCurve, TreeCalibration
from paleotype.inference.decision import DecisionRule, ThresholdKey
from paleotype.inference.evidence import Evidence
from paleotype.inference.model_file import LABEL, ORIENTATION, ModelInfo
from paleotype.inference.predictor import Model
from paleotype.io.decoding import read_scan
from paleotype.parallel import Executor
from paleotype.taxonomy import LEVELS, Taxonomy
from paleotype.views.inputs import Inputs
from paleotype.views.lines import as_line

# The share of unseen pages that count as familiar. With a taxonomy, distance also lowers confidence.
FAMILIAR_SHARE, FAMILIAR_SHARE_IN_TREE = 0.97, 0.99
# The share of a family's right answers that is given up, so that an unknown hand does not get its name.
WEAK_SHARE, FEWEST_LOGITS = 0.04, 15
FEWEST_BOOKS = 3  # held out, for a name ever to be safe

Cases = Sequence[tuple[Item, Evidence]]


@dataclass(frozen=True)
class Examined:
    """What an uncalibrated model made of a held-out page."""

    item: Item
    evidence: Evidence | None  # None for a blank page
    line: Evidence | None = None  # of one line imitated from the page
    turned: Evidence | None = None  # of a turned copy, where the model has no head to notice a turn


def examine(model: Model, collection: Collection, executor: Executor) -> list[Examined]:
    """Run a model on held-out pages, from their files and through its exported graph, as `classify` would."""
    pages = executor.map(partial(_examine, model), with_targets(collection.items, model.other_heads))
    return list(progress(pages, "scoring", len(collection)))


def calibrate(pages: Sequence[Examined], info: ModelInfo, config: ModelConfig) -> Calibration:
    """Fit temperatures, the limit of the familiar, and thresholds that keep the config's precision."""
    rule = DecisionRule(info)
    cases = [(page.item, page.evidence) for page in pages if page.evidence]
    imitated = [(page.item, page.line) for page in pages if page.line]
    calibration = Calibration(
        target_precision=config.target_precision,
        route_precision=config.route_precision if rule.hierarchy else None,
        head_temperatures=_head_temperatures(cases, info),
        unproven=_unproven_names([page.item for page in pages], rule.taxonomy, rule.classes)
        if rule.hierarchy
        else [],
    )
    known = [case for case in cases if case[0].label in rule.classes]
    if not known:
        return calibration
    lines = [case for case in (*known, *imitated) if case[1].is_line and case[0].label in rule.classes]
    if rule.hierarchy:
        whole = [case for case in known if not case[1].is_line]
        calibration = replace(calibration, pages=_fit_tree(whole, rule), lines=_fit_tree(lines, rule))
    else:
        calibration = _fit_flat(calibration, known, lines, rule)
        cases = known

    rule = DecisionRule(replace(info, calibration=calibration))
    curves = _curves([*cases, *imitated], [(page.item, page.turned) for page in pages if page.turned], rule)
    # Pages come before lines. A model of snippets has only the one curve.
    threshold = curves[0].threshold(config.target_precision) if curves and not rule.hierarchy else None
    calibration = replace(calibration, curves=curves, threshold=threshold)
    if not rule.hierarchy:
        return calibration
    least_logits = _least_logits(whole, DecisionRule(replace(info, calibration=calibration)))
    return replace(calibration, pages=replace(calibration.pages, least_logits=least_logits))


def outcomes_of(pages: Sequence[Examined], info: ModelInfo) -> list[Outcome]:
    """Judge examined pages by the calibration in `info`."""
    rule = DecisionRule(info)
    return [
        Outcome(
            page.item,
            replace(rule.predict(page.evidence), path=page.item.ref.name, page=page.item.page),
            rule.taxonomy,
        )
        for page in pages
    ]


def out_of_fold_outcomes(
    folds: Sequence[Sequence[Examined]], info: ModelInfo, fit: Callable[[Sequence[Examined]], Calibration]
) -> list[Outcome]:
    """Judge each fold with a calibration from the others, so that no threshold is scored on its own books."""
    outcomes = []
    for fold in folds:
        others = [page for other in folds if other is not fold for page in other]
        outcomes += outcomes_of(fold, replace(info, calibration=fit(others)))
    return outcomes


def _examine(model: Model, item: Item) -> Examined:
    scan, view, seed = read_scan(item.ref, model.long_side), model.info.view, zlib.crc32(item.key.encode())
    _, evidence, inputs = model.inspect(scan)
    if not evidence or evidence.is_line or not model.taxonomy.is_writing(item.label):
        return Examined(item, evidence)
    line = turned = None
    if view.name == "patches":
        pixels = as_line(inputs.pixels, view, seed)
        line = model.score_inputs(Inputs(pixels, inputs.boxes[: len(pixels)], is_line=True))[0]
    reads_pages = view.name != "glyph" and view.region not in ("line", "whole")
    if reads_pages and all(head.name != ORIENTATION for head in model.info.heads):
        turned = model.examine(scan.turned(1 + seed % 3))
    return Examined(item, evidence, line, turned)


def _head_temperatures(cases: Cases, info: ModelInfo) -> dict[str, float]:
    label, *others = info.heads
    scored: dict[str, list[tuple[Mapping[str, float], NDArray]]] = {
        head.name: [
            (item.targets[head.name], found.others[head])
            for item, found in cases
            if head.name in item.targets
        ]
        for head in others
    }
    if label.gives_shares:
        scored[LABEL] = [(item.weights, evidence.logits) for item, evidence in cases]
    return {
        head.name: fit_head_temperature(head, scored[head.name])
        for head in info.heads
        if scored.get(head.name)
    }


def _fit_flat(calibration: Calibration, cases: Cases, lines: Cases, rule: DecisionRule) -> Calibration:
    spreads = [evidence.spread for _, evidence in cases if evidence.spread]
    usual_spread = float(np.mean(spreads)) if spreads else None
    calibration = replace(
        calibration,
        usual_spread=usual_spread,
        farthest=_farthest(cases, FAMILIAR_SHARE),
        lines=TreeCalibration(farthest=_farthest(lines, FAMILIAR_SHARE)),
    )
    if rule.head.gives_shares:
        return calibration
    logits = np.array([evidence.tempered(usual_spread) for _, evidence in cases])
    temperatures = fit_temperatures(logits, _truth(cases, rule), _books(cases))
    return replace(calibration, temperatures=dict(zip(rule.classes, temperatures.tolist(), strict=True)))


def _fit_tree(cases: Cases, rule: DecisionRule) -> TreeCalibration:
    if not cases or not rule.hierarchy:
        return TreeCalibration()
    columns = zip(*(evidence.measures for _, evidence in cases), strict=True)
    usual = [float(np.median([value for value in column if value] or [0])) for column in columns]
    coefficients = fit_tree_temperatures(
        rule.hierarchy,
        np.array([evidence.pooled for _, evidence in cases]),
        np.array([evidence.quality(usual) for _, evidence in cases]),
        _truth(cases, rule),
        _books(cases),
    )
    by_option = dict(zip(rule.hierarchy.options, coefficients.tolist(), strict=True))
    return TreeCalibration(usual, by_option, _farthest(cases, FAMILIAR_SHARE_IN_TREE))


def _least_logits(cases: Cases, rule: DecisionRule) -> dict[str, float]:
    """How low each family's logit goes where that family is safe and right."""
    found = defaultdict(list)
    for item, evidence in cases:
        safe = rule.predict(evidence).safe_label
        if rule.hierarchy and safe and rule.taxonomy.covers(safe, item.label):
            for name, logit in rule.hierarchy.family_logits(evidence.pooled).items():
                if rule.taxonomy.covers(name, safe):
                    found[name].append(logit)
    return {
        name: float(np.quantile(logits, WEAK_SHARE))
        for name, logits in sorted(found.items())
        if len(logits) >= FEWEST_LOGITS
    }


def _unproven_names(items: Sequence[Item], taxonomy: Taxonomy, classes: Sequence[str]) -> list[str]:
    """Names with too few books, and those whose every rival has, so that nothing shows how they differ."""
    books = defaultdict(set)
    for item in items:
        for name in taxonomy.lineage(item.label):
            books[name].add(item.group)

    def is_proven(name: str) -> bool:
        rivals = [] if taxonomy.level(name) == "route" else taxonomy.siblings(name)
        strongest_rival = max((len(books[rival]) for rival in rivals), default=FEWEST_BOOKS)
        return min(len(books[name]), strongest_rival) >= FEWEST_BOOKS

    return sorted({name for label in classes for name in taxonomy.lineage(label) if not is_proven(name)})


def _answers(cases: Cases, rule: DecisionRule) -> dict[ThresholdKey, list[ScoredAnswer]]:
    answers = defaultdict(list)
    for item, evidence in cases:
        by_key: dict[ThresholdKey, dict[str, float]] = defaultdict(dict)
        for name, confidence in (
            [] if rule.strangeness(evidence) else rule.candidates(rule.probabilities(evidence))
        ):
            by_key[rule.threshold_key(name, evidence.is_line)][name] = confidence
        for key, chances in by_key.items():
            wrong = (chances[name] for name in chances if not rule.taxonomy.covers(name, item.label))
            answers[key].append(ScoredAnswer(max(chances.values()), max(wrong, default=-1), item.group))
    return answers


def _curves(cases: Cases, turned: Cases, rule: DecisionRule) -> list[PrecisionCurve]:
    """Each branch keeps the promise by itself, so easy print does not pay for wrong manuscripts."""
    answers, on_turned = _answers(cases, rule), _answers(turned, rule)
    targets = sorted({*PRECISIONS, *filter(None, map(rule.calibration.target, LEVELS))})
    curves = []
    for key, own in sorted(answers.items()):
        # To prove 99% takes more books than a branch has, so the routes of all branches prove it together.
        shared = [each for other in answers if other[:2] == key[:2] for each in answers[other]]
        # A model that cannot notice a turn must be surer than it ever was of a wrong name for a turned page.
        floor = max((answer.wrong_confidence for answer in on_turned.get(key, ())), default=-1)
        points = precision_curve(own, targets, shared if key[1] == "route" else None, floor)
        curves.append(PrecisionCurve(*key, points))
    return curves


def _farthest(cases: Cases, share: float) -> float | None:
    distances = [evidence.distance for _, evidence in cases]
    return float(np.quantile(distances, share, method="higher")) if cases else None


def _truth(cases: Cases, rule: DecisionRule) -> NDArray:
    return np.array([rule.classes.index(item.label) for item, _ in cases])


def _books(cases: Cases) -> NDArray:
    return np.array([item.group for item, _ in cases])
