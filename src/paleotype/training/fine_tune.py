"""What a model takes over from the one that it starts from: its shape, and what it has already seen."""

from collections.abc import Mapping
from dataclasses import asdict

from paleotype.config.loading import load_model_config, model_config_path
from paleotype.config.schema import DEFAULT_MODELS, ModelConfig
from paleotype.errors import PaleotypeError
from paleotype.files import cache_folder, write_atomically
from paleotype.inference.predictor import Model


def config_from(
    parent: Model, model: str | None, profile: str, settings: Mapping[str, object]
) -> ModelConfig:
    """The view and network of `parent`; the rest from the config `model`, or else the one that trained it."""
    stored = parent.info.config
    if stored.get("classifier"):
        raise PaleotypeError("The starting model is a classical model, which has no weights to start from.")
    # A copy named by its content, so that `-o` may name the same file, and a resumed run finds the same one.
    copy = cache_folder() / "starts" / f"{parent.identity}.onnx"
    write_atomically(copy, parent.content)
    name = model or _config_of(stored["name"], stored["view"]["name"])
    base = load_model_config(name, profile)
    if base.classifier:
        raise PaleotypeError(f"{model} is a classical model, which starts from nothing. Leave out --from.")
    network = stored["network"] | {
        "start": str(copy),
        "pretrained": True,
        "towers": asdict(base.network)["towers"],
    }
    inherited = {"view": stored["view"] | {"version": parent.info.view.version}, "network": network}
    return load_model_config(name, profile, inherited | dict(settings))


def _config_of(name: str, view: str) -> str:
    try:
        model_config_path(name)
    except PaleotypeError:
        return DEFAULT_MODELS["glyphs" if view == "glyph" else "pages"]
    return name
