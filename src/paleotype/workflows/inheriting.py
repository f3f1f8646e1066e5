"""What a model takes over from the one that it starts from: its shape, and what it has already seen."""

from collections.abc import Mapping
from dataclasses import asdict

from paleotype.collection.items import Collection, Item
from paleotype.config.loading import load_model_config, model_config_path
from paleotype.config.schema import DEFAULT_MODELS, ModelConfig
from paleotype.errors import PaleotypeError
from paleotype.evaluation.outcomes import unseen
from paleotype.files import cache_folder, write_whole
from paleotype.inference.model_file import model_path
from paleotype.inference.predictor import Model
from paleotype.workflows.locating import open_model


def config_from(start: str, model: str | None, profile: str, settings: Mapping[str, object]) -> ModelConfig:
    """The view and network of `start`; the rest from the config `model`, or else the one that trained it."""
    parent = open_model(start, threads=1)
    stored = parent.info.config
    if stored.get("classifier"):
        raise PaleotypeError(f"{start} is a classical model, which has no weights to start from.")
    # A copy named by its content, so that `-o` may name the same file, and a resumed run finds the same one.
    copy = cache_folder() / "starts" / f"{parent.identity}.onnx"
    write_whole(copy, parent.content)
    name = model or _config_of(stored["name"], stored["view"]["name"])
    base = load_model_config(name, profile)
    if base.classifier:
        raise PaleotypeError(f"{model} is a classical model, which starts from nothing. Leave out --from.")
    network = stored["network"] | {
        "start": str(copy),
        "pretrained": True,
        "towers": asdict(base.network)["towers"],
    }
    inherited = {"view": stored["view"], "network": network}
    return load_model_config(name, profile, inherited | dict(settings))


def already_seen(config: ModelConfig) -> set[str]:
    """The marks of the pages and books that the starting weights were learned from."""
    start = config.starts_from
    return set(Model(model_path(start), threads=1).info.seen) if start else set()


def validation_pages(collection: Collection, config: ModelConfig) -> list[Item]:
    """Those that the starting weights have not seen, in an order that is the same on every machine."""
    new = unseen(collection.part("val"), already_seen(config))
    return sorted(new.items, key=lambda item: (item.key, item.label, item.book or ""))


def _config_of(name: str, view: str) -> str:
    try:
        model_config_path(name)
    except PaleotypeError:
        return DEFAULT_MODELS["glyphs" if view == "glyph" else "pages"]
    return name
