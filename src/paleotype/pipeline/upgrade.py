"""`paleotype upgrade`: bring a project of version 0.1 up to date, and keep the user's edits."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from paleotype.config.loading import flatten, has_effect, load_model_config, read_yaml
from paleotype.config.schema import AUTO, PROFILES, ModelConfig
from paleotype.console import counted, listed
from paleotype.errors import PaleotypeError
from paleotype.files import project_template, write_atomically
from paleotype.outputs import RECORD
from paleotype.pipeline.params import Params, read_params
from paleotype.pipeline.paths import PARAMS, PIPELINE, PROJECT_FORMAT
from paleotype.pipeline.project import suit_this_machine
from paleotype.pipeline.yaml_editing import editing_yaml

BACKUP = Path("before-upgrade")
NEW_FILES = ("outputs/version.txt", "outputs/starting-weights.txt", "outputs/validations", "outputs/models")
# The linear probe used to be the last step of a schedule.
PROBE_KEYS = {"ridge": "penalty", "class_balance": "class_balance", "turned": "orientation"}
REMOVED_KEYS = ("schedule.passes", "schedule.ridge_share")
OLD_LOADER, LOADER = "paleotype.workflows.serving", "paleotype.service.mlflow_model"


def upgrade(folder: Path) -> Iterator[str]:
    """Upgrade the project, or the MLflow models, in a folder. Yields a sentence for each change."""
    with chdir(folder):
        if not PIPELINE.is_file() and not Path("mlruns").is_dir():
            raise PaleotypeError(f"{folder} has no {PIPELINE} and no mlruns/. Give a project's folder.")
        done = False
        for step in (_settings, _pipeline, _logged_models) if PIPELINE.is_file() else (_logged_models,):
            for sentence in step():
                done = True
                yield sentence
    yield f"Done. The earlier files are in {folder / BACKUP}." if done else "There is nothing to upgrade."


def _settings() -> Iterator[str]:
    with _editing(PARAMS) as written:
        if written.get("folds") and flatten(written).get("split.by") == "page" and written["folds"] != AUTO:
            written["folds"] = 0
            yield f"{PARAMS}: set folds to 0, as folds hold out whole books and the split is by page."
    params = read_params()
    for path in sorted(Path("configs", "models").glob("*.yaml")):
        if flatten(read_yaml(path)).get("schedule.ridge"):
            yield from _as_probe(path, params)
    with _editing(PARAMS) as written:
        for model, keys in (written.get("overrides") or {}).items():
            config = _config(model, params, params.profile)
            if keys and (dropped := _converted(keys, config)):
                yield f"{PARAMS}: took out {listed(dropped, 20)}, which no longer have an effect on {model}."
    swept = [_config(model, params, params.profile) for model in params.sweep.models]
    if swept and (space := Path(params.sweep.space)).is_file():
        with _editing(space) as keys:
            idle = [key for key in keys if not any(_still_works(key, config) for config in swept)]
            if params.sweep.trials and 0 < len(idle) < len(keys):
                _prune(keys, idle.__contains__)
                yield f"{space}: took out {listed(idle)}, which no longer has an effect on the models swept."


def _as_probe(path: Path, params: Params) -> Iterator[str]:
    configs = [_config(path.stem, params, profile) for profile in PROFILES]
    if all(config.trainer == "probe" for config in configs):
        with _editing(path) as written:
            for keys in (written, *(written.get("profiles") or {}).values()):
                _converted(keys, configs[0])
            _prune(written, lambda key: False)
        yield f"{path}: its `schedule` became a `probe` section, as a linear probe is fitted in one step."


def _config(model: str, params: Params, profile: str) -> ModelConfig:
    return load_model_config(model, profile, params.settings(model))


def _converted(keys: Any, config: ModelConfig) -> list[str]:
    """Move a probe's keys out of `schedule`, take out those with no effect, and list what was taken out."""
    flat, moved = flatten(keys), []
    for old, new in PROBE_KEYS.items() if config.trainer == "probe" else ():
        if (value := flat.get(f"schedule.{old}", AUTO)) != AUTO:
            keys.setdefault("probe", {})[new] = bool(value) if old == "turned" else value
            moved.append(f"schedule.{old}")
    return [key for key in _prune(keys, lambda key: not _still_works(key, config)) if key not in moved]


def _still_works(key: str, config: ModelConfig) -> bool:
    return key not in REMOVED_KEYS and has_effect(key, config)


def _prune(keys: Any, is_idle: Callable[[str], bool], prefix: str = "") -> list[str]:
    """Delete the idle dotted keys and any section that is left empty, and list those keys."""
    removed: list[str] = []
    for key, value in list(keys.items()):
        name = f"{prefix}{key}"
        if is_idle(name):
            removed += flatten({name: keys.pop(key)})
        elif isinstance(value, dict):
            removed += _prune(value, is_idle, f"{name}.")
            if not value and (removed or name.startswith("profiles")):
                del keys[key]
    return removed


def _pipeline() -> Iterator[str]:
    """Give each stage the new dependencies and outputs that it has in the package's own `dvc.yaml`."""
    template, marker = read_yaml(project_template() / PIPELINE)["stages"], {"project_format": PROJECT_FORMAT}
    with _editing(PIPELINE) as written:
        if marker not in written.setdefault("vars", []):
            written["vars"].append(marker)
            for name, stage in written["stages"].items():
                own, model = (each.get("do", each) for each in (stage, template.get(name, {})))
                for part in ("deps", "outs"):
                    for entry in model.get(part, ()):
                        path = entry if isinstance(entry, str) else next(iter(entry))
                        if path.startswith(NEW_FILES) and entry not in own.setdefault(part, []):
                            own[part].append(entry)
            with Path(".gitignore").open("a") as ignored:
                ignored.write(f"\n{RECORD}\n")
            yield f"{PIPELINE}: stages now follow paleotype's version, so `dvc repro` will train again."
    yield from suit_this_machine()


def _logged_models() -> Iterator[str]:
    """Name a loader that exists both in this paleotype and in the copy of the old one beside each model."""
    described = Path("mlruns").glob("*/*/artifacts/model/MLmodel")
    old = [path for path in described if OLD_LOADER.encode() in path.read_bytes()]
    for path in old:
        loader = path.parent.joinpath("code", *LOADER.split(".")).with_suffix(".py")
        write_atomically(loader.with_name("__init__.py"), "")
        write_atomically(loader, f"from {OLD_LOADER} import _load_pyfunc\n")
        _back_up(path)
        write_atomically(path, path.read_bytes().replace(OLD_LOADER.encode(), LOADER.encode()))
    if old:
        yield f"mlruns/: {counted(len(old), 'model')} can now be loaded by MLflow beside this paleotype too."


@contextmanager
def _editing(path: Path) -> Iterator[Any]:
    with editing_yaml(path) as content:
        yield content
        with editing_yaml(path) as original:
            if content != original:
                _back_up(path)


def _back_up(path: Path) -> None:
    copy = BACKUP / path.relative_to(path.anchor)
    if not copy.exists():
        write_atomically(BACKUP / ".gitignore", "*\n")
        write_atomically(BACKUP / ".dvcignore", "*\n")  # or DVC would find the stages of the old dvc.yaml
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
