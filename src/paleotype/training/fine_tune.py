"""What a model takes over from the one that it starts from: its shape, classes, taxonomy and calibration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from paleotype.config.loading import load_model_config, model_config_path, stored_config
from paleotype.config.schema import DEFAULT_MODELS, ModelConfig
from paleotype.console import listed
from paleotype.errors import PaleotypeError
from paleotype.files import cache_folder, write_atomically
from paleotype.inference.calibration import Calibration, TreeCalibration
from paleotype.inference.decision import DecisionRule
from paleotype.inference.model_file import ModelInfo, model_path
from paleotype.inference.predictor import Model
from paleotype.taxonomy import Node, Taxonomy


def config_from(
    parent: Model, model: str | None, profile: str, settings: Mapping[str, object]
) -> ModelConfig:
    """Take the view and network of `parent`, and the rest from `model` or else the config that trained it."""
    stored = parent.info.config
    if stored.get("classifier"):
        raise PaleotypeError("The starting model is a classical model, which has no weights to start from.")
    # A copy named by its content, so that `-o` may name the same file, and a resumed run finds the same one.
    copy = cache_folder() / "starts" / f"{parent.identity[:12]}.onnx"
    write_atomically(copy, parent.content)
    name = model or _config_of(stored["name"], stored["view"]["name"])
    base = load_model_config(name, profile)
    if base.classifier:
        raise PaleotypeError(f"{model} is a classical model, which starts from nothing. Leave out --from.")
    network = asdict(stored_config(stored).network) | {
        "start": str(copy),
        "pretrained": True,
        "towers": asdict(base.network)["towers"],
    }
    inherited = {"view": asdict(parent.info.view), "network": network}
    return load_model_config(name, profile, inherited | dict(settings))


def starting_info(config: ModelConfig) -> ModelInfo | None:
    """Describe the model that this config starts from, if it starts from one."""
    return Model(model_path(config.starts_from), threads=1).info if config.starts_from else None


def extended_model(config: ModelConfig) -> ModelInfo | None:
    """Describe the starting model if its classes are kept, which takes two linear probes of one shape."""
    if config.trainer != "probe" or not (config.probe and config.probe.keep_classes):
        return None
    parent = starting_info(config)
    if parent is None or (theirs := stored_config(parent.config)).trainer != "probe":
        return None
    return parent if replace(theirs.network, start=None) == replace(config.network, start=None) else None


def merged_taxonomy(parent: ModelInfo | None, own: Sequence[Node]) -> Taxonomy:
    """Add a collection's new names to the starting model's tree, from which they take missing codes."""
    nodes, given = {node.name: node for node in parent.taxonomy} if parent else {}, Taxonomy(own)
    inherits = bool(nodes)
    for name in (name for node in own for name in given.lineage(node.name) if name not in nodes):
        node = given[name]
        if inherits and (above := nodes.get(node.parent or "")):
            node = Node(
                name, node.parent, node.iso15924 or above.iso15924, node.production or above.production
            )
        nodes[name] = node
    return Taxonomy(nodes.values())


def kept_calibration(parent: ModelInfo, info: ModelInfo, taught: Sequence[str]) -> Calibration:
    """Choose between the calibration in `info`, fitted on the `taught` classes, and the starting model's.

    A linear probe that has only been added to gives its old classes much the same logits, so its
    thresholds still hold. In any other case, nothing is known of the classes that the collection lacks.
    """
    own, old = info.calibration, parent.calibration
    lacking = sorted(set(parent.heads[0].classes) - set(taught))
    if not lacking:
        return own
    if not parent.is_linear_probe or bool(parent.taxonomy) != bool(info.taxonomy):
        return replace(own, unproven=sorted({*own.unproven, *lacking}))
    rule, known = DecisionRule(info), {*parent.heads[0].classes, *(node.name for node in parent.taxonomy)}
    options = rule.hierarchy.options if rule.hierarchy else []

    def with_new_options(tree: TreeCalibration) -> TreeCalibration:
        if not tree.coefficients:
            return tree
        usual = np.mean(list(tree.coefficients.values()), axis=0).tolist()
        return replace(
            tree, coefficients={option: tree.coefficients.get(option, usual) for option in options}
        )

    return replace(
        old,
        pages=with_new_options(old.pages),
        lines=with_new_options(old.lines),
        unproven=sorted({*old.unproven, *(name for name in own.unproven if name not in known)}),
        head_temperatures=own.head_temperatures,
    )


def dropped_class_notes(config: ModelConfig, classes: Sequence[str]) -> Iterator[str]:
    """Name the starting model's classes that this model does not have."""
    parent = starting_info(config)
    # One that has seen no page was only pretrained, and its classes are no loss.
    if parent and parent.seen and (dropped := sorted(set(parent.heads[0].classes) - set(classes))):
        yield (
            f"The new model lacks these classes of the starting model: {listed(dropped, 20)}. "
            "Only a linear probe such as patchnet can keep classes without pages of them."
        )


def _config_of(name: str, view: str) -> str:
    try:
        model_config_path(name)
    except PaleotypeError:
        return DEFAULT_MODELS["glyphs" if view == "glyph" else "pages"]
    return name
