"""A hierarchical softmax: a page's class as a chain of choices down the taxonomy, starting with its route.

A model is often sure of the group and unsure of the class. One softmax over all classes cannot say that,
so each choice has temperatures of its own.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from paleotype.taxonomy import Taxonomy

ROUTES = ""  # the name of the first choice; each other is named for the node whose children it is among


class Hierarchy:
    """The choices that lead to each of a model's classes.

    Arrays by option hold the options of all choices end to end. With `additive`, a group's logit is the
    sum of its classes', as suits a least-squares fit. Otherwise it is their log-sum-exp.
    """

    def __init__(self, taxonomy: Taxonomy, classes: Sequence[str], additive: bool) -> None:
        self.additive = additive
        paths = [_path(taxonomy, name) for name in classes]
        options: dict[str, set[str]] = {}
        for choice, option in (step for path in paths for step in path):
            options.setdefault(choice, set()).add(option)
        self.choices = sorted(choice for choice in options if len(options[choice]) > 1 or choice == ROUTES)
        steps = [(choice, option) for choice in self.choices for option in sorted(options[choice])]
        self.options = [f"{choice}>{option}" for choice, option in steps]
        self.members = np.array([[step in path for path in paths] for step in steps], float)  # by class
        self.choice_of = np.array([self.choices.index(choice) for choice, _ in steps])
        self._starts = np.searchsorted(self.choice_of, range(len(self.choices)))
        self._families = {
            name: place
            for place, (choice, name) in enumerate(steps)
            if name != choice and taxonomy.level(name) == "family"
        }
        self._written_routes = [
            place
            for place, (choice, name) in enumerate(steps)
            if choice == ROUTES and taxonomy.is_writing(name)
        ]

    def option_logits(self, logits: NDArray) -> NDArray:
        """Turn logits by class into logits by option."""
        if self.additive:
            return logits @ self.members.T
        highest = logits.max(axis=-1, keepdims=True)
        return highest + np.log(np.exp(logits.astype(float) - highest) @ self.members.T + 1e-300)

    def route_logits(self, logits: NDArray) -> NDArray:
        """Turn logits by class into those of the routes that are writing."""
        return self.option_logits(logits)[..., self._written_routes]

    def family_logits(self, logits: NDArray) -> dict[str, float]:
        """Turn a page's logits by class into the logit of each family."""
        by_option = self.option_logits(logits).tolist()
        return {name: by_option[place] for name, place in self._families.items()}

    def option_log_probabilities(self, scaled_logits: NDArray) -> NDArray:
        """Apply a log-softmax within each choice."""
        return (
            scaled_logits - np.logaddexp.reduceat(scaled_logits, self._starts, axis=-1)[..., self.choice_of]
        )

    def by_choice(self, values: NDArray) -> NDArray:
        """Sum values by option within each choice."""
        return np.add.reduceat(values, self._starts, axis=-1)

    def probabilities(self, logits: NDArray, temperatures: NDArray) -> NDArray:
        """Return each class's probability, given a temperature for each option."""
        scaled = self.option_logits(logits) / temperatures
        return np.exp(self.option_log_probabilities(scaled) @ self.members)


def _path(taxonomy: Taxonomy, name: str) -> list[tuple[str, str]]:
    """Each choice on the way to a class, with the option taken. A class may be an inner node too."""
    lineage = taxonomy.lineage(name)
    below = lineage[lineage.index(taxonomy.route(name) or name) :]
    return list(zip([ROUTES, *below], [*below, name], strict=True))
