"""A sweep's search space: config keys, each with a range or with choices."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from paleotype.config.loading import flatten, read_yaml, require_effect, validate
from paleotype.config.schema import ModelConfig, Section
from paleotype.errors import PaleotypeError

STRENGTH = "augmentation.strength"
FAMILIES = ("augmentation.geometry", "augmentation.ink", "augmentation.noise")

Settings = Mapping[str, Any]  # by dotted key
Configure = Callable[[Settings], ModelConfig]  # the default config with these settings laid over it


@dataclass(frozen=True)
class Dimension(Section):
    """The values that a sweep may give one key: a range, or a list of choices."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    integer: bool = False  # follows from the key
    choices: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        if self.choices and (self.low, self.high) == (None, None):
            return
        if self.choices or self.low is None or self.high is None or self.low >= self.high:
            raise ValueError("give either `low` and a greater `high`, or `choices`.")
        if self.log and self.low <= 0:
            raise ValueError("with `log`, `low` must be above 0.")

    def holds(self, value: Any) -> bool:
        """Tell whether the value is in the range or among the choices."""
        if self.low is None or self.high is None:
            return value in self.choices
        return isinstance(value, int | float) and self.low <= value <= self.high


Space = dict[str, Dimension]


def read_space(path: Path, configure: Configure) -> Space:
    """Read a search space. Every end of a range and every choice is checked now, not hours into the sweep."""
    space = {}
    for key, given in read_yaml(path).items():
        if key in ("name", "profile", "seed"):
            raise PaleotypeError(f"{path.name}: `{key}` cannot be swept. Take it out.")
        dimension = validate(Dimension, given, f"{path.name}, {key}")
        try:
            for value in dimension.choices or (dimension.low, dimension.high):
                config = configure({key: value})
        except PaleotypeError as error:
            raise PaleotypeError(f"{path.name} does not fit {error}") from None
        require_effect([key], config)
        space[key] = replace(dimension, integer=isinstance(values_of(config)[key], int))
    if not space:
        raise PaleotypeError(f"{path.name} names no key. Add one, as in `{STRENGTH}: {{low: 0, high: 1}}`.")
    return space


def values_of(config: ModelConfig) -> dict[str, Any]:
    """Return the value in force for each dotted key, as YAML would give it."""
    values = {key: _plain(value) for key, value in flatten(asdict(config)).items()}
    return values | {family: values[STRENGTH] for family in FAMILIES if values[family] is None}


def without_augmentation(config: ModelConfig) -> dict[str, float]:
    """Return the settings that turn all augmentation off."""
    given = flatten(asdict(config))
    return {key: 0.0 for key in (STRENGTH, *FAMILIES) if given[key] is not None}


def _plain(value: object) -> object:
    return [_plain(inner) for inner in value] if isinstance(value, tuple) else value
