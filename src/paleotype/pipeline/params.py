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

from paleotype.config.loading import (
    flatten,
    load_model_config,
    model_config_path,
    read_yaml,
    require_effect,
    table_path,
    validate,
)
from paleotype.config.schema import AUTO, DEFAULT_PROFILE, ModelConfig, Section, SplitConfig
from paleotype.config.space import STRENGTH, Settings, read_space
from paleotype.console import listed
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.files import file_digest, write_atomically
from paleotype.inference.model_file import model_path
from paleotype.pipeline.paths import PARAMS, files_of
from paleotype.pipeline.yaml_editing import editing_yaml

STYLED = "glyphs with font, bold and italic"
MODELS = {
    "pages": ["patchnet", "lpq-svm", "vgg-patches", "baseline", "efficientnet", "vgg"],
    "snippets": ["patchnet", "lpq-svm", "lpq-knn", "lpq-forest", "lpq-vote", "lpq-mlp"],
    "glyphs": ["glyphnet", "glyph"],
    STYLED: ["branched", "glyphnet"],
}


@dataclass(frozen=True)
class SweepParams(Section):
    """The `sweep` section of `params.yaml`."""

    models: tuple[str, ...]
    trials: Annotated[int, Ge(0)]
    space: str


@dataclass(frozen=True)
class Params(Section):
    """The keys of `params.yaml`."""

    models: Annotated[tuple[str, ...], MinLen(1)]
    profile: Literal["full", "quick", "sample"]
    seed: Annotated[int, Ge(0)]
    split: SplitConfig
    sweep: SweepParams
    folds: Annotated[int, Ge(0)] | Literal["auto"] = 0
    strength: Any = AUTO  # checked with each model's config
    overrides: dict[str, dict[str, Any] | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.folds == 1:
            raise ValueError("`folds` cannot be 1. Give 0, `auto`, or a number from 2 up.")
        if self.folds not in (0, AUTO) and self.split.by == "page":
            raise ValueError("`folds` holds out whole books. Set `folds: 0`, or `split.by: book`.")

    def settings(self, model: str) -> dict[str, Any]:
        """Return the keys to lay over a model's config. Its own value beats the common one, unless `auto`."""
        common = {"seed": self.seed, STRENGTH: self.strength}
        own = flatten(self.overrides.get(model) or {})
        return common | {key: value for key, value in own.items() if value != AUTO or key not in common}


def read_params() -> Params:
    """Read and check `params.yaml`."""
    params = validate(Params, read_yaml(PARAMS), PARAMS.name)
    for model in (*params.models, *params.overrides, *params.sweep.models):
        if model_config_path(model).stem != model:
            raise PaleotypeError(
                f"{PARAMS.name}: put {model} in configs/models, and name it without its suffix."
            )
    return params


def configure() -> Iterator[str]:
    """Write each model's config, view and sweep plan, and yield any remarks."""
    params = read_params()
    for model in params.models:
        files, settings = files_of(model), params.settings(model)
        config = load_model_config(model, params.profile, {"name": model} | settings)
        own = flatten(params.overrides.get(model) or {})
        require_effect((key for key in own if own[key] != AUTO), config)
        digests = _table_digests(config) + weights_digest(config)
        write_yaml(files.config, asdict(config), remark=digests)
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
        write_yaml(files.sweep, plan, remark=digests if plan else "")


def _table_digests(config: ModelConfig) -> str:
    """Give a comment for each head's table by class, so that an edit to it trains the model again."""
    tables = {name: table_path(name, head) for name, head in config.heads.items() if head.table}
    for path in tables.values():
        if not path.resolve().is_relative_to(Path("configs", "models").resolve()):
            raise PaleotypeError(
                f"{path} lies outside configs/models, where DVC sees no change. Move it there."
            )
    return "".join(f"# table of {name}: {file_digest(path)}\n" for name, path in tables.items())


def weights_digest(config: ModelConfig) -> str:
    """Return a comment with the hash of the file that the network starts from; nothing if there is none."""
    if config.starts_from:
        return f"# start: {file_digest(model_path(config.starts_from))}\n"
    weights = config.network.weights if config.network.pretrained and not config.classifier else None
    if weights and not Path(weights).is_file():
        raise PaleotypeError(f"{config.name} takes its weights from {weights}, which does not exist.")
    return f"# weights: {file_digest(Path(weights))}\n" if weights else ""


def starting_weights() -> str:
    """List the hashes of all the files that the models start from."""
    params = read_params()
    configs = (load_model_config(model, params.profile, params.settings(model)) for model in params.models)
    return "".join(sorted(set(map(weights_digest, configs))))


def planned_config(model: str, changes: Settings) -> ModelConfig:
    """Return the config that the `configure` stage wrote for a model, with `changes` laid over it."""
    path = files_of(model).config
    return load_model_config(path, read_yaml(path)["profile"], changes)


def write_yaml(path: Path, content: dict[str, Any], remark: str = "") -> None:
    """Write a YAML file that starts with the comment lines in `remark`."""
    plain = json.loads(json.dumps(content))  # JSON makes lists of tuples
    write_atomically(path, remark + yaml.safe_dump(plain))


@contextmanager
def editing_params() -> Iterator[Any]:
    """Give `params.yaml` to be edited, and save it with its comments. A mistake in it is raised first."""
    read_params()
    with editing_yaml(PARAMS) as params:
        yield params


def leave_sample_profile(params: Any) -> Iterator[str]:
    """Change the settings that suit only the sample, and yield a sentence if there were any."""
    if params["profile"] == "sample":
        params["profile"] = DEFAULT_PROFILE
        params["sweep"]["trials"] = 0
        yield f"Set profile: {DEFAULT_PROFILE} and sweep.trials: 0 in {PARAMS}, to suit real scans."


def choose_models(params: Any, collection: Collection) -> str:
    """Set the models that suit the collection, unless the user has edited the list, and say which."""
    kind, models = fitting_models(collection)
    if params["models"] not in MODELS.values():
        return f"It holds {kind}, which suit {', '.join(models)}. {PARAMS} keeps the models that it has."
    if params["models"] != models:
        params["models"][:] = models
        params["sweep"]["models"][:] = models[:1]
    return f"It holds {kind}, so {PARAMS} compares {', '.join(models)}."


def fitting_models(collection: Collection) -> tuple[str, list[str]]:
    """Return what the collection holds, in words, and the models for that."""
    from paleotype.data.kinds import kind_of  # the first stage reads the params, and must start quickly

    kind: str = kind_of(collection)
    values = ({item.columns.get(name) for item in collection.items} for name in ("font", "bold", "italic"))
    if kind == "glyphs" and all(len(set(filter(None, found))) > 1 for found in values):
        kind = STYLED
    return kind, MODELS[kind]
