"""The hash in a study's name, by which the same sweep finds its study again and a changed one does not."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from paleotype.config.schema import ModelConfig
from paleotype.config.space import Space
from paleotype.data.collection import Collection
from paleotype.evaluation import degraded
from paleotype.files import file_digest, value_digest
from paleotype.inference.model_file import model_path
from paleotype.tuning.objective import Objective

# How configs have changed since the first release. List a new key here, with its default, and the
# studies of configs that do not use it keep their names.
ADDED: dict[str, Any] = {"probe": None, "route_precision": None, "view.isolate": False, "view.version": 2}
RETIRED = {"passes": 1, "ridge": 0.0, "ridge_share": 0.5}  # from `schedule`
FIRST_VIEWS = 1  # their version


def study_key(collection: Collection, config: ModelConfig, space: Space, objective: Objective) -> str:
    """Hash all that a trial's score depends on."""
    weights = model_path(config.starts_from) if config.starts_from else Path(config.network.weights or "")
    measure = [objective, degraded.VERSION] if objective == "log-loss" else [objective]
    start = file_digest(weights) if weights.is_file() else None
    return value_digest([first_release_key(collection, config, space), measure, start, config.view.version])


def first_release_key(collection: Collection, config: ModelConfig, space: Space) -> str:
    """Hash a sweep as the first release did, whose only objective was accuracy."""
    settings = asdict(config)
    for key, default in ADDED.items():
        section, _, name = key.rpartition(".")
        keys = settings[section] if section else settings
        if keys.get(name, default) == default:
            keys.pop(name, None)
    settings["schedule"] = RETIRED | settings["schedule"]
    searched = {key: asdict(dimension) for key, dimension in space.items()}
    return value_digest([collection.digest, collection.split_digest, settings, FIRST_VIEWS, searched])
