"""The API's arguments, checked and turned into collections, configs and splits."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from paleotype.config.loading import (
    flatten,
    has_effect,
    load_model_config,
    read_yaml,
    require_effect,
    validate,
)
from paleotype.config.schema import DEFAULT_MODELS, ModelConfig, SplitConfig
from paleotype.config.space import Space, read_space
from paleotype.console import say
from paleotype.data.collection import Collection
from paleotype.data.kinds import kind_of
from paleotype.data.loading import open_collection, read_collections
from paleotype.errors import PaleotypeError
from paleotype.files import project_template
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.workspace import DATA_POINTER, project_root

if TYPE_CHECKING:
    from pandas import DataFrame

OneCollection: TypeAlias = "str | os.PathLike[str] | DataFrame"
Collections: TypeAlias = "OneCollection | Sequence[OneCollection] | Mapping[str, OneCollection]"
Settings: TypeAlias = Mapping[str, Any]  # config keys, dotted or nested


def as_input(given: Collections) -> Any:
    """Return the same collections with a `Path` for each file or folder."""
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser()
    if isinstance(given, Mapping):
        return {prefix: as_input(each) for prefix, each in given.items()}
    if isinstance(given, Sequence):
        return [as_input(each) for each in given]
    if not hasattr(given, "columns"):
        raise PaleotypeError(
            f"A {type(given).__name__} is not a collection. Give a folder, a label table or a DataFrame."
        )
    return given


def paths_in(given: Collections) -> list[Path]:
    """List the files and folders among the collections."""
    inputs = as_input(given)
    parts = inputs.values() if isinstance(inputs, dict) else inputs if isinstance(inputs, list) else [inputs]
    return [part for part in parts if isinstance(part, Path)]


def read(given: Collections, encoding: str | None) -> Collection:
    """Read the collections as one, without decoding an image."""
    return read_collections(as_input(given), encoding)


def open_checked(given: Collections, encoding: str | None, executor: Executor) -> Collection:
    """Read the collections for training: check every image, and group the near-duplicates.

    A project's own collection gets the name that the pipeline uses, so that its runs share an experiment.
    """
    collection = open_collection(as_input(given), executor, encoding)
    pointer, paths = project_root() / DATA_POINTER, paths_in(given)
    meta = read_yaml(pointer).get("meta") if pointer.is_file() and len(paths) == 1 else None
    if not isinstance(meta, dict) or "collection" not in meta:
        return collection
    folder = paths[0] if paths[0].is_dir() else paths[0].parent
    is_own = folder.resolve() == pointer.resolve().with_suffix("") or collection.name == meta.get("folder")
    return replace(collection, name=str(meta["collection"])) if is_own else collection


def split_config(**keys: object) -> SplitConfig:
    """Return the split with these keys, or raise if one is out of range."""
    return validate(SplitConfig, keys, "The split")


def check_folds(folds: int | None, folds_by: str | None) -> None:
    """Raise unless the two arguments describe a cross-validation, or none."""
    if folds and (not isinstance(folds, int) or folds < 2):
        raise PaleotypeError(f"Cross-validation cannot have {folds!r} folds. Give a number from 2 up.")
    if folds_by and not folds:
        raise PaleotypeError("--folds-by says how to cut folds. Add --folds 5.")


def training_split(
    by: str, validation: float, test: float | None, folds: int | None, folds_by: str | None
) -> SplitConfig:
    """Return the split for one training. Folds take the place of the validation books."""
    check_folds(folds, folds_by)
    if folds and by == "page":
        raise PaleotypeError("--folds calibrates by book. Leave out --split-by, or use `paleotype compare`.")
    if folds and validation not in (0, SplitConfig.validation):
        raise PaleotypeError("--folds holds out each book in turn. Leave out --validation.")
    if test is None:
        test = 0 if folds else SplitConfig.test
    return split_config(by=by, validation=0 if folds else validation, test=test)


@dataclass(frozen=True)
class ConfigChoice:
    """What the user has said about a model's config. A mistake in it is raised before any page is read."""

    model: str | os.PathLike[str] | None
    profile: str
    settings: Settings | None
    seed: int
    parent: Model | None = None  # the model to fine-tune

    def __post_init__(self) -> None:
        if self.model is not None and os.fspath(self.model).endswith(".onnx"):
            raise PaleotypeError(
                f"{self.model} is trained already. Give a config, score it with `paleotype evaluate`, "
                "or start from it with `paleotype train --from`."
            )
        if self.model or self.parent:
            require_effect(flatten(self.settings or {}), self.configure({}))

    def configure(self, changes: Settings) -> ModelConfig:
        """Return the config, with `changes` laid over the user's settings."""
        settings = {"seed": self.seed, **flatten(self.settings or {}), **changes}
        name = None if self.model is None else os.fspath(self.model)
        if self.parent:
            from paleotype.training.fine_tune import config_from

            return config_from(self.parent, name, self.profile, settings)
        assert name is not None
        return load_model_config(name, self.profile, settings)

    def for_collection(self, collection: Collection) -> ModelConfig:
        """Return the config. If the user named none, it is the default for this kind of collection."""
        if self.model or self.parent:
            return self.configure({})
        kind = kind_of(collection)
        say(f"The collection holds {kind}, so the model is {DEFAULT_MODELS[kind]}. --model chooses another.")
        return replace(self, model=DEFAULT_MODELS[kind]).configure({})

    def search_space(self, file: str | os.PathLike[str] | None) -> Space:
        """Read a sweep's search space: the file given, or else the usual one for this model."""
        classifier = self.configure({}).classifier
        usual = f"lpq-{classifier.name}.yaml" if classifier else "strength.yaml"
        path = project_template() / "configs" / "sweeps" / usual if file is None else Path(file)
        return read_space(path, self.configure)


def named_configs(
    models: Sequence[str | os.PathLike[str]], profile: str, settings: Settings | None, seed: int
) -> list[ModelConfig]:
    """Load the configs of a comparison, each under a name of its own."""
    given = [os.fspath(model) for model in ([models] if isinstance(models, str | os.PathLike) else models)]
    if not given:
        raise PaleotypeError("There is nothing to compare. Name two model configs or more.")
    configs = {
        name: ConfigChoice(name, profile, None, seed).configure(flatten(settings or {})) for name in given
    }
    for key in flatten(settings or {}):
        if not any(has_effect(key, config) for config in configs.values()):
            require_effect([key], configs[given[0]])
    names = [config.name for config in configs.values()]
    # An edited copy of a config may have kept its name.
    return [replace(c, name=name) if names.count(c.name) > 1 else c for name, c in configs.items()]
