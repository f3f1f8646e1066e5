"""From a network to a model file, and back."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass

from paleotype.config.loading import stored_config
from paleotype.config.schema import ModelConfig
from paleotype.errors import PaleotypeError
from paleotype.inference.model_file import (
    EMBEDDING,
    INPUT,
    Head,
    ModelInfo,
    model_path,
    parse_info,
)
from paleotype.networks.network import Network
from paleotype.training.metadata import described, info_for


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=FutureWarning), ExitStack() as restore:
        for logger in map(logging.getLogger, ("torch.onnx", "onnxscript", "onnx_ir")):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield


def export(network: Network, config: ModelConfig, heads: list[Head]) -> bytes:
    """Make a model file of a network. It is not calibrated."""
    return described(export_graph(network, config, heads), info_for(config, heads))


@_quiet_exporter()
def export_graph(network: Network, config: ModelConfig, heads: list[Head]) -> bytes:
    """Export a network to ONNX, keeping every weight under its torch name."""
    example = torch.zeros(2, config.view.size, config.view.size, dtype=torch.uint8)
    program = torch.onnx.export(
        network.to(memory_format=torch.contiguous_format).eval(),
        (example,),
        input_names=[INPUT],
        output_names=[*(head.name for head in heads), EMBEDDING],
        dynamic_shapes=({0: torch.export.Dim("inputs")},),
        opset_version=18,
        optimize=False,  # it would fold batch norm into the convolutions, and lose the weights
        verbose=False,
    )
    assert program is not None
    onnxscript.optimizer.inline(program.model)
    onnxscript.optimizer.fold_constants(
        program.model, should_fold=lambda node: False if any(map(_is_weight, node.inputs)) else None
    )
    onnxscript.optimizer.remove_unused_nodes(program.model)
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with this machine's paths
    return onnx_ir.to_proto(program.model).SerializeToString()


def with_weights(graph: bytes, weights: Mapping[str, torch.Tensor]) -> bytes:
    """Return an exported graph with these weights replaced or added, far quicker than a new export."""
    model = onnx.load_from_string(graph)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for name, weight in weights.items():
        (stored[name] if name in stored else model.graph.initializer.add()).CopyFrom(
            onnx.numpy_helper.from_array(weight.contiguous().numpy(), name)
        )
    return model.SerializeToString()


def _is_weight(value: onnx_ir.Value | None) -> bool:
    return value is not None and value.is_initializer() and "." in (value.name or "")


def stored_weights(content: bytes) -> tuple[ModelInfo, dict[str, torch.Tensor]]:
    """Return a model file's description, and its weights under their torch names."""
    model = onnx.load_from_string(content)
    info = parse_info({entry.key: entry.value for entry in model.metadata_props}, "The model")
    return info, {
        each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in model.graph.initializer
    }


def rebuild(content: bytes) -> Network:
    """Return the torch network of a model file. Nothing is downloaded."""
    info, stored = stored_weights(content)
    config = stored_config(info.config)
    heads = {head.name: len(head.classes) for head in info.heads}
    network = Network(replace(config.network, pretrained=False), config.view.size, heads)
    for name, weight in network.state_dict().items():
        if weight.is_floating_point():
            weight.copy_(stored[name])
    return network.eval()


@torch.no_grad()
def start_from(model: str, network: Network, classes: list[str]) -> tuple[torch.Tensor, torch.Tensor] | None:
    """Copy a model file's trunk into a network and, if the two are alike up to their heads, each known class.

    Returns the label head's weights and biases, with zeros for new classes; None if it took none.
    """
    info, stored = stored_weights(model_path(model).read_bytes())
    own = {name: weight for name, weight in network.state_dict().items() if weight.is_floating_point()}
    shared = {name: weight for name, weight in own.items() if not name.startswith("heads.")}
    unlike = [name for name in shared if name not in stored or stored[name].shape != shared[name].shape]
    if any(name.startswith("trunk.") for name in unlike):
        raise PaleotypeError(
            f"This network's layers are not those of {model}, so it cannot start from it. "
            "Set network.start=null, or leave the network as it was."
        )
    for name, weight in shared.items():
        if not unlike or name.startswith("trunk."):
            weight.copy_(stored[name])

    head, rows, theirs = network.heads[0], stored.get("heads.0.weight"), info.heads[0].classes
    known = [(place, theirs.index(name)) for place, name in enumerate(classes) if name in theirs]
    if unlike or not known or rows is None or not isinstance(head, torch.nn.Linear):
        return None
    if rows.shape[1] != head.in_features:
        return None
    head.weight.zero_()
    head.bias.zero_()
    for place, source in known:
        head.weight[place], head.bias[place] = rows[source], stored["heads.0.bias"][source]
    return head.weight.clone(), head.bias.clone()
