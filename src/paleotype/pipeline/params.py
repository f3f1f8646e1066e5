"""`params.yaml`: reading it, suiting it to a collection, and turning it into a plan for each model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from annotated_types import Ge, MinLen
from ruamel.yaml import YAML, YAMLError

from paleotype.config.loading import (
    flatten,
    load_model_config,
    model_config_path,
    read_yaml,
    table_path,
    validate,
)
from paleotype.config.schema import AUTO, DEFAULT_PROFILE, ModelConfig, Section, SplitConfig
from paleotype.config.space import STRENGTH, Settings, read_space
from paleotype.console import listed
from paleotype.data.collection import Collection
from paleotype.data.kinds import kind_of
from paleotype.errors import PaleotypeError
from paleotype.files import atomic_write, file_digest, write_atomically
from paleotype.inference.model_file import model_path
from paleotype.pipeline.paths import PARAMS, files_of

STYLED = "glyphs with font, bold and italic"
MODELS = {
    "pages": ["patchnet", "lpq-svm", "baseline", "efficientnet", "vgg"],
    "snippets": ["patchnet", "lpq-svm", "lpq-knn", "lpq-forest", "lpq-vote", "lpq-mlp"],
    "glyphs": ["glyphnet", "glyph"],
    STYLED: ["branched", "glyphnet"],
}


@dataclass(frozen=True)
class SweepParams(Section):
    models: tuple[str, ...]
    trials: Annotated[int, Ge(0)]
    space: str


@dataclass(frozen=True)
class Params(Section):
    models: Annotated[tuple[str, ...], MinLen(1)]
    profile: Literal["full", "quick", "sample"]
    seed: Annotated[int, Ge(0)]
    split: SplitConfig
    sweep: SweepParams
    folds: Annotated[int, Ge(0)] = 0
    strength: Any = AUTO  # checked with each model's config
    overrides: dict[str, dict[str, Any] | None] = field(default_factory=dict)

    def settings(self, model: str) -> dict[str, Any]:
        """A model's own value wins over the common one, unless it is `auto`."""
        common = {"seed": self.seed, STRENGTH: self.strength}
        own = flatten(self.overrides.get(model) or {})
        return common | {key: value for key, value in own.items() if value != AUTO or key not in common}


def read_params() -> Params:
    params = validate(Params, read_yaml(PARAMS), PARAMS.name)
    for model in (*params.models, *params.overrides, *params.sweep.models):
        if model_config_path(model).stem != model:
            raise PaleotypeError(
                f"{PARAMS.name}: put {model} in configs/models, and name it without its suffix."
            )
    return params


def configure() -> Iterator[str]:
    params = read_params()
    for model in params.models:
        files, settings = files_of(model), params.settings(model)
        config = load_model_config(model, params.profile, settings)
        write_yaml(files.config, asdict(config), remark=_table_digests(config) + _start_digest(config))
        write_yaml(files.view, asdict(config.view))
        plan: dict[str, Any] = {}
        if params.sweep.trials and model in params.sweep.models:
            space = read_space(Path(params.sweep.space), partial(planned_config, model))
            open_keys = sorted(key for key, value in settings.items() if value == AUTO)
            if fixed := [key for key in space if key not in open_keys]:
                yield f"{model}: the sweep leaves out {listed(fixed)}, not being `auto` in {PARAMS.name}."
            if searched := {key: asdict(space[key]) for key in space if key in open_keys}:
                # The config is here too, so that a change to it runs the sweep again.
                plan = {"trials": params.sweep.trials, "space": searched, "open_keys": open_keys}
                plan["config"] = asdict(config)
        write_yaml(files.sweep, plan)


def _table_digests(config: ModelConfig) -> str:
    """So that an edit to a table by class trains its model again."""
    tables = {name: table_path(name, head) for name, head in config.heads.items() if head.table}
    for path in tables.values():
        if not path.resolve().is_relative_to(Path("configs", "models").resolve()):
            raise PaleotypeError(
                f"{path} lies outside configs/models, where DVC sees no change. Move it there."
            )
    return "".join(f"# table of {name}: {file_digest(path)}\n" for name, path in tables.items())


def _start_digest(config: ModelConfig) -> str:
    return f"# start: {file_digest(model_path(config.starts_from))}\n" if config.starts_from else ""


def planned_config(model: str, changes: Settings) -> ModelConfig:
    path = files_of(model).config
    return load_model_config(path, read_yaml(path)["profile"], changes)


def write_yaml(path: Path, content: dict[str, Any], remark: str = "") -> None:
    plain = json.loads(json.dumps(content))  # JSON makes lists of tuples
    write_atomically(path, remark + yaml.safe_dump(plain))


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
        with atomic_write(PARAMS) as partial:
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


def fitting_models(collection: Collection) -> tuple[str, list[str]]:
    """What the collection holds, in words, and the models for that."""
    kind: str = kind_of(collection)
    values = ({item.columns.get(name) for item in collection.items} for name in ("font", "bold", "italic"))
    if kind == "glyphs" and all(len(set(filter(None, found))) > 1 for found in values):
        kind = STYLED
    return kind, MODELS[kind]
