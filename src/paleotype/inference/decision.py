"""From the evidence on a page to its answer: probabilities, a status, and the finest name that is safe."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from paleotype.console import listed
from paleotype.errors import PaleotypeError
from paleotype.heads import softmax
from paleotype.inference.evidence import PLAIN_ROUTE_MARGIN, Evidence, find_second_script
from paleotype.inference.hierarchy import Hierarchy
from paleotype.inference.model_file import BLANK, LABEL, NOT_A_CHARACTER, ModelInfo
from paleotype.inference.prediction import Prediction
from paleotype.taxonomy import UNWRITTEN, Level, Taxonomy

LEAST_SHARE = 0.1  # that a model of shares reports as a second script
ODDS_OUTSIDE = 0.1  # how much less likely a class becomes when the user's `only` leaves it out
NEIGHBOURS = 2  # lines on either side that a doubtful line may lean on

ThresholdKey = tuple[bool, Level, str]  # whether it is for lines, its level and its branch


class DecisionRule:
    """A model's calibration, put to use.

    `only` confines answers to those parts of the taxonomy. `precision` replaces the model's own targets.
    """

    def __init__(self, info: ModelInfo, only: Sequence[str] = (), precision: float | None = None) -> None:
        self.head, self.calibration = info.heads[0], info.calibration
        self.classes, self.taxonomy = self.head.classes, Taxonomy(info.taxonomy)
        is_tree = self.taxonomy and not self.head.gives_shares
        self.hierarchy = Hierarchy(self.taxonomy, self.classes, info.is_linear_probe) if is_tree else None
        self._lineages = [self.taxonomy.lineage(name) for name in self.classes]
        self._below: dict[str, list[int]] = {}  # each name's classes
        for number, lineage in enumerate(self._lineages):
            for name in lineage:
                self._below.setdefault(name, []).append(number)
        self._written = np.array([self.taxonomy.is_writing(name) for name in self.classes])
        self.only, self._allowed = tuple(only), self._classes_within(only)
        self._thresholds = self._thresholds_at(precision)

    @property
    def can_be_sure(self) -> bool:
        """Whether any answer can be safe, which takes a threshold that held-out books have proved."""
        return bool(self._thresholds)

    def predict(self, evidence: Evidence | None) -> Prediction:
        """Answer for one page. No evidence means a blank page."""
        if evidence is None:
            return self.named(Prediction("blank", message="no writing was found"), BLANK)
        probabilities = self.probabilities(evidence)
        strangeness = self.strangeness(evidence)
        prediction = self.decide(probabilities, evidence.is_line, strangeness, self._weak_families(evidence))
        if prediction.status == "blank":
            return prediction
        turn = f"read after a turn of {evidence.turned}° anticlockwise" if evidence.turned else ""
        second_label, second_share = self._second_script(evidence, probabilities)
        temperatures = self.calibration.head_temperatures
        return replace(
            prediction,
            message="; ".join(filter(None, [turn, prediction.message])),
            second_label=second_label,
            second_share=second_share,
            heads={
                head.name: head.decode(logits, temperatures.get(head.name, 1.0))
                for head, logits in evidence.others.items()
            },
        )

    def probabilities(self, evidence: Evidence) -> NDArray:
        """Return the calibrated probability of each class, with the user's `only` as a prior."""
        probabilities = self._calibrated(evidence)
        if self.only:
            probabilities *= np.where(self._allowed, 1, ODDS_OUTSIDE)
            probabilities /= probabilities.sum()
        return probabilities

    def _calibrated(self, evidence: Evidence) -> NDArray:
        calibration = self.calibration
        if self.head.gives_shares:
            return self.head.probabilities(evidence.logits, calibration.head_temperatures.get(LABEL, 1.0))
        if self.hierarchy:
            fitted = calibration.tree(evidence.is_line)
            temperatures = fitted.temperatures(evidence, self.hierarchy.options)
            return self.hierarchy.probabilities(evidence.pooled, temperatures)
        temperature = calibration.temperatures.get(self.classes[int(evidence.pooled.argmax())], 1.0)
        return softmax(evidence.tempered(calibration.usual_spread) / temperature)

    def decide(
        self, probabilities: NDArray, is_line: bool = False, strangeness: str = "", weak: Container[str] = ()
    ) -> Prediction:
        """Turn probabilities into a label, a status and a safe label, which is none of the `weak` names."""
        if not self._allowed[likeliest := probabilities.argmax()]:
            strangeness = f"it looks like {self.classes[likeliest]}, which is not in {listed(self.only)}"
        best = int(np.where(self._allowed, probabilities, -1).argmax())
        if self.classes[best] == NOT_A_CHARACTER:
            strangeness = "it does not look like a character"
        safe = None if strangeness else self._safe_name(probabilities, best, is_line, weak)
        if self.classes[best] == BLANK and safe and not self.taxonomy.is_writing(safe):
            return self.named(Prediction("blank", message="it looks like a blank leaf"), BLANK)
        unproven = "" if self.can_be_sure else "this model has no confidence that is known to be safe"
        guess = Prediction(
            "unfamiliar" if strangeness else "uncertain",
            self.classes[best],
            float(probabilities[best]),
            dict(zip(self.classes, probabilities.tolist(), strict=True)),
            strangeness or unproven,
        )
        return self.named(guess, safe)

    def named(self, prediction: Prediction, safe: str | None) -> Prediction:
        """Give a prediction its safe label, and all that follows from that."""
        if safe is None:
            return prediction
        node, status = self.taxonomy[safe], "ok" if safe == prediction.label else prediction.status
        return replace(
            prediction, status=status, safe_label=safe, iso15924=node.iso15924, production=node.production
        )

    def strangeness(self, evidence: Evidence) -> str:
        """Say why the page is out of distribution; nothing if it is not."""
        farthest = self.calibration.farthest_for(evidence.is_line)
        if farthest is not None and evidence.distance > farthest:
            return "unlike the pages that the model was trained on"
        if evidence.orientation == "mirrored":
            return "the writing looks mirrored"
        return "" if evidence.orientation == "upright" else "no way up looks like known writing"

    def second_script_inputs(self, logits: NDArray) -> NDArray[np.bool_] | None:
        """Mark the inputs of a page that are plainly in another route or, failing that, another class."""
        if not self._written[logits.mean(axis=0).argmax()]:
            return None
        tree = self.hierarchy
        found = find_second_script(tree.route_logits(logits), PLAIN_ROUTE_MARGIN) if tree else None
        return find_second_script(logits[:, self._written]) if found is None else found

    def lean_on_neighbours(self, lines: Sequence[Prediction]) -> list[Prediction]:
        """Give a doubtful line the finest name that it leans to and that is safe for its neighbours."""
        leaned = list(lines)
        for place, line in enumerate(lines):
            sides = (
                lines[max(place - NEIGHBOURS, 0) : place][::-1],
                lines[place + 1 : place + 1 + NEIGHBOURS],
            )
            nearest = (
                next((other.safe_label for other in side if self._is_routed(other)), None) for side in sides
            )
            names = [name for name in nearest if name]
            if line.status != "uncertain" or not names or line.label is None:
                continue
            chances = np.array(list(line.probabilities.values()))
            shared = [
                name
                for name in self.taxonomy.lineage(line.label)
                if chances[self._below[name]].sum() > 0.5
                and all(self.taxonomy.covers(name, n) for n in names)
            ]
            if shared and not (line.safe_label and self.taxonomy.covers(shared[-1], line.safe_label)):
                leaned[place] = self.named(replace(line, message="its neighbours agree"), shared[-1])
        return leaned

    def _is_routed(self, line: Prediction) -> bool:
        safe = line.safe_label
        return bool(safe and line.label and self.taxonomy.route(safe) and self.taxonomy.is_writing(safe))

    def candidates(self, probabilities: NDArray, best: int | None = None) -> list[tuple[str, float]]:
        """List the names from the best class's route down to it that could be safe, with probabilities."""
        lineage = self._lineages[int(probabilities.argmax()) if best is None else best]
        route = self.taxonomy.route(lineage[-1]) if self.hierarchy else None
        names = lineage[lineage.index(route or lineage[-1]) :]
        proven = takewhile(lambda name: name not in self.calibration.unproven, names)
        return [(name, float(probabilities[self._below[name]].sum())) for name in proven]

    def _safe_name(
        self, probabilities: NDArray, best: int, is_line: bool, weak: Container[str]
    ) -> str | None:
        """The last name on the way down to the best class that passes its threshold, as all before it do."""
        safe = None
        for name, confidence in self.candidates(probabilities, best):
            if name in weak or confidence < self._thresholds.get(self.threshold_key(name, is_line), math.inf):
                break
            safe = name
        # A name above the routes, such as `latin`, must pass the strictest of their thresholds.
        routes = [least for key, least in self._thresholds.items() if key[:2] == (is_line, "route")]
        for name in self._lineages[best] if routes and not safe else ():
            if not self.taxonomy.route(name) and probabilities[self._below[name]].sum() >= max(routes):
                safe = name
        return safe if safe and self._allowed[self._below[safe]].all() else None

    def _weak_families(self, evidence: Evidence) -> set[str]:
        """A softmax can be sure of an unknown hand's nearest neighbour, but that one's logit is low."""
        least = self.calibration.tree(evidence.is_line).least_logits
        logits = self.hierarchy.family_logits(evidence.pooled) if self.hierarchy and least else {}
        return {name for name, logit in logits.items() if logit < least.get(name, -math.inf)}

    def threshold_key(self, name: str, is_line: bool) -> ThresholdKey:
        """Name the threshold that this name must pass."""
        if not self.hierarchy:
            return is_line, "class", ""
        level = self.taxonomy.level(name)
        # Bindings, pictures and blanks shade into each other, and easy scripts must not pay for that.
        is_apart = level != "route" and not self.taxonomy.is_writing(name)
        return is_line, level, UNWRITTEN if is_apart else self.taxonomy.branch(name)

    def _second_script(self, evidence: Evidence, probabilities: NDArray) -> tuple[str | None, float | None]:
        if self.head.gives_shares:
            lesser = int(np.argsort(-probabilities, kind="stable")[1])
            if probabilities[lesser] >= LEAST_SHARE:
                return self.classes[lesser], float(probabilities[lesser])
        elif evidence.second_script is not None:
            alone = Evidence(evidence.logits[evidence.second_script], evidence.distance)
            return self.classes[int(self.probabilities(alone).argmax())], float(evidence.second_script.mean())
        return None, None

    def _classes_within(self, only: Sequence[str]) -> NDArray[np.bool_]:
        if unknown := [name for name in only if name not in self._below]:
            raise PaleotypeError(
                f"The model knows no {unknown[0]!r}. Choose among {listed(sorted(self._below), 100)}."
            )
        return np.array([not only or not set(only).isdisjoint(lineage) for lineage in self._lineages])

    def _thresholds_at(self, precision: float | None) -> dict[ThresholdKey, float]:
        calibration = self.calibration
        if precision is None and not calibration.curves and calibration.threshold is not None:
            return {(is_line, "class", ""): calibration.threshold for is_line in (False, True)}  # format 1
        if precision is not None and not 0 < precision < 1:
            raise PaleotypeError(f"A precision cannot be {precision}. Give a share, such as 0.99.")
        if precision is not None and not calibration.curves:
            raise PaleotypeError(
                "This model has no curve of precision to choose from. Train it again, with --folds 5."
            )
        found = {
            (curve.is_line, curve.level, curve.branch): curve.threshold(
                precision or calibration.target(curve.level)
            )
            for curve in calibration.curves
        }
        return {key: threshold for key, threshold in found.items() if threshold is not None}
