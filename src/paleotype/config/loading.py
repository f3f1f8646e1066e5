"""Reading configs, laying a profile and overrides over them, and checking the result."""

import dataclasses
import difflib
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from paleotype.config.schema import AUTO, DEFAULT_PROFILE, PROFILES, HeadConfig, ModelConfig
from paleotype.errors import PaleotypeError
from paleotype.files import project_template

T = TypeVar("T")
RELEASED_PENALTY = "schedule.ridge"  # the first release's name for `probe.penalty`
USUAL_VIEWS = {
    "patches": "patchnet",
    "page": "baseline",
    "crops": "vgg",
    "glyph": "glyphnet",
}  # in these configs


def load_model_config(
    model: str | Path, profile: str = DEFAULT_PROFILE, overrides: Mapping[str, object] | None = None
) -> ModelConfig:
    """Read a config by name or path, lay its profile and then the overrides over it, and check the result."""
    path = model_config_path(model)
    settings = read_yaml(path)
    profiles = settings.pop("profiles", None) or {}
    if not isinstance(profiles, dict) or not all(isinstance(keys, dict) for keys in profiles.values()):
        raise PaleotypeError(f"{path.name}: `profiles` must give each profile its keys and values.")
    for name in [*profiles, profile]:
        if name not in PROFILES:
            raise PaleotypeError(f"{path.name}: there is no profile `{name}`.{_suggestion(name, PROFILES)}")
    chosen = {key: value for key, value in flatten(overrides or {}).items() if value != AUTO}
    own = flatten(settings) | flatten(profiles.get(profile, {}))
    config = _config_of(path.stem, _with_view(own, chosen.get("view.name")), chosen, {"profile": profile})
    # A released config has `schedule.ridge`, and a plan that the pipeline wrote has every key.
    if "probe.penalty" in own and "profile" not in own:
        require_effect(own, _config_of(path.stem, own))
    return config


def stored_config(settings: Mapping[str, object]) -> ModelConfig:
    """Read the config in a model file's description, of whichever release."""
    return _config_of(str(settings["name"]), settings)


def _with_view(settings: dict[str, Any], view: object) -> dict[str, Any]:
    """Another view comes with its usual settings, since a size or a count means something else in each."""
    if view == settings.get("view.name") or str(view) not in USUAL_VIEWS:
        return settings
    usual = read_yaml(project_template() / "configs" / "models" / f"{USUAL_VIEWS[str(view)]}.yaml")["view"]
    return {key: value for key, value in settings.items() if not key.startswith("view.")} | {"view": usual}


def _config_of(name: str, *layers: Mapping[str, object]) -> ModelConfig:
    merged: dict[str, Any] = {"name": name}
    for layer in layers:
        for key, value in flatten(layer).items():
            _put(merged, key.split("."), value)
        _upgrade(merged)
    _drop_null_heads(merged)
    return validate(ModelConfig, merged, f"model {name}")


def _upgrade(settings: dict[str, Any]) -> None:
    """In configs of the first release, the linear probe was a last step of the schedule."""
    schedule = settings.get("schedule")
    if isinstance(schedule, dict):
        for key in ("passes", "ridge_share"):
            schedule.pop(key, None)
        if "ridge" in schedule:
            penalty = schedule.pop("ridge")
            settings["probe"] = {**(settings.get("probe") or {}), "penalty": penalty} if penalty else None


def model_config_path(model: str | Path) -> Path:
    """A file, or a name from the project's `configs/models` or else the package's."""
    if Path(model).suffix.lower() in (".yaml", ".yml"):
        return Path(model)
    folders = (project_template() / "configs" / "models", Path("configs", "models"))
    known = {path.stem: path for folder in folders for path in folder.glob("*.yaml")}
    if str(model) not in known:
        raise PaleotypeError(f"There is no model config `{model}`.{_suggestion(str(model), known)}")
    return known[str(model)]


def table_path(name: str, head: HeadConfig) -> Path:
    """Find a head's table, as it is named or else in `configs/models`."""
    places = (Path(head.table or ""), Path("configs", "models", head.table or ""))
    if path := next((place for place in places if place.is_file()), None):
        return path
    raise PaleotypeError(
        f"The head `{name}` takes its targets from {head.table}, which does not exist. "
        f"Put it in configs/models, or set heads.{name}.table=FILE."
    )


def parse_settings(settings: Iterable[str]) -> dict[str, object]:
    """Read each KEY=VALUE of `--set`, with its value as YAML."""
    parsed = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise PaleotypeError(f"--set {setting} has no value. Write KEY=VALUE, as in schedule.steps=500.")
        parsed[key.strip()] = _parse(value, f"--set {setting}")
    return parsed


def has_effect(key: str, config: ModelConfig) -> bool:
    """Tell whether a dotted key changes anything about this model."""
    return key == RELEASED_PENALTY or {key, key.partition(".")[0]}.isdisjoint(config.unused)


def require_effect(keys: Iterable[str], config: ModelConfig) -> None:
    """Raise if any of these dotted keys changes nothing about this model."""
    for key in keys:
        if not has_effect(key, config):
            remedy = "Leave it out."
            if config.trainer == "probe" and key.startswith("schedule"):
                remedy = (
                    "Its heads are fitted in one step: leave it out, or tune its trunk with network.frozen=0."
                )
            raise PaleotypeError(f"`{key}` has no effect on {config.name}. {remedy}")


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML file that holds keys and values."""
    content = _parse(path.read_bytes(), str(path))
    if not isinstance(content, dict):
        raise PaleotypeError(f"{path} must hold keys and their values, as in `key: value`.")
    return content


def flatten(settings: Mapping[str, object], prefix: str = "") -> dict[str, Any]:
    """Turn nested settings into dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def validate(kind: type[T], data: object, source: str) -> T:
    """Build a settings dataclass from plain data, or name the key that is wrong."""
    try:
        return pydantic.TypeAdapter(kind).validate_python(data)
    except pydantic.ValidationError as error:
        # A misspelt key also makes a required one missing; the spelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "unexpected_keyword_argument")
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "unexpected_keyword_argument":
            problem = f"unknown key `{key}`.{_suggestion(key, _keys(kind))}"
        elif fault["type"] == "missing":
            problem = f"`{key}` is missing."
        elif fault["type"] == "value_error":
            problem = str(fault["ctx"]["error"])
        else:
            problem = f"`{key}` cannot be {fault['input']!r}. {fault['msg']}."
        raise PaleotypeError(f"{source}: {problem}") from None


def _parse(text: str | bytes, source: str) -> object:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise PaleotypeError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


def _put(settings: dict[str, Any], path: list[str], value: object) -> None:
    for key in path[:-1]:
        if not isinstance(settings.get(key), dict):
            settings[key] = {}
        settings = settings[key]
    settings[path[-1]] = value


def _drop_null_heads(settings: dict[str, Any]) -> None:
    """`heads.bold: null` takes a head out, with its tower."""
    heads, network = settings.get("heads"), settings.get("network")
    for name in [name for name in heads if heads[name] is None] if isinstance(heads, dict) else ():
        del settings["heads"][name]
        if isinstance(network, dict) and isinstance(network.get("towers"), dict):
            network["towers"].pop(name, None)


def _keys(kind: Any) -> list[str]:
    if not dataclasses.is_dataclass(kind):
        return [key for inner in typing.get_args(kind) for key in _keys(inner)]
    fields = typing.get_type_hints(kind)
    return [*fields, *(f"{name}.{key}" for name, inner in fields.items() for key in _keys(inner))]


def _suggestion(wrong: str, known: Iterable[str]) -> str:
    def likeness(name: str) -> float:
        # `strength` should find `augmentation.strength`.
        return max(difflib.SequenceMatcher(None, wrong, part).ratio() for part in (name, name.split(".")[-1]))

    nearest = max(known, key=likeness, default=None)
    return f" Did you mean `{nearest}`?" if nearest else ""
