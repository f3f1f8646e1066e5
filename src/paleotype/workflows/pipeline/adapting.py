"""Editing `params.yaml` to suit the collection that is brought in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML, YAMLError

from paleotype.collection.items import Collection
from paleotype.config.schema import DEFAULT_PROFILE
from paleotype.errors import PaleotypeError
from paleotype.files import whole_file
from paleotype.workflows.pipeline.layout import PARAMS
from paleotype.workflows.pipeline.model_sets import MODELS, fitting_models
from paleotype.workflows.pipeline.planning import read_params


@contextmanager
def editing_params() -> Iterator[Any]:
    """A mistake in the file is named before the block runs."""
    read_params()
    yaml = YAML()  # keeps the comments
    yaml.width = 200
    try:
        params = yaml.load(PARAMS)
    except YAMLError as error:  # like DVC, it refuses a key that is given twice
        raise PaleotypeError(f"{PARAMS} is not valid YAML: {' '.join(str(error).split())}") from None
    yield params
    if params != yaml.load(PARAMS):
        with whole_file(PARAMS) as partial:
            yaml.dump(params, partial)


def leave_sample_profile(params: Any) -> Iterator[str]:
    if params["profile"] == "sample":
        params["profile"] = DEFAULT_PROFILE
        params["sweep"]["trials"] = 0
        yield f"Set profile: {DEFAULT_PROFILE} and sweep.trials: 0 in {PARAMS}, to suit real scans."


def choose_models(params: Any, collection: Collection) -> str:
    """A list that the user has edited stays."""
    kind, models = fitting_models(collection)
    if params["models"] not in MODELS.values():
        return f"It holds {kind}, which suit {', '.join(models)}. {PARAMS} keeps the models that it has."
    if params["models"] != models:
        params["models"][:] = models
        params["sweep"]["models"][:] = models[:1]
    return f"It holds {kind}, so {PARAMS} compares {', '.join(models)}."
