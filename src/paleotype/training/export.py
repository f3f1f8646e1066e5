"""From a network to a model file, and back."""

import logging
import warnings
from dataclasses import replace

import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass

from paleotype.config.loading import validate
from paleotype.config.schema import ModelConfig
from paleotype.inference.model_file import (
    EMBEDDING,
    INPUT,
    Head,
    ModelInfo,
    parse_info,
)
from paleotype.networks.network import Network
from paleotype.training.metadata import described, info_for

for _name in ("torch.onnx", "onnxscript", "onnx_ir"):
    logging.getLogger(_name).setLevel(logging.ERROR)


def export(network: Network, config: ModelConfig, heads: list[Head]) -> bytes:
    """A model file that is not yet calibrated."""
    example = torch.zeros(2, config.view.size, config.view.size, dtype=torch.uint8)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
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

    return described(onnx_ir.to_proto(program.model).SerializeToString(), info_for(config, heads))


def _is_weight(value: onnx_ir.Value | None) -> bool:
    return value is not None and value.is_initializer() and "." in (value.name or "")


def stored_weights(content: bytes) -> tuple[ModelInfo, dict[str, torch.Tensor]]:
    """A model file's description, and its weights under their torch names."""
    model = onnx.load_from_string(content)
    info = parse_info({entry.key: entry.value for entry in model.metadata_props}, "The model")
    return info, {
        each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in model.graph.initializer
    }


def rebuild(content: bytes) -> Network:
    """The torch network of a model file, with nothing downloaded."""
    info, stored = stored_weights(content)
    config = validate(ModelConfig, info.config, "the model file")
    heads = {head.name: len(head.classes) for head in info.heads}
    network = Network(replace(config.network, pretrained=False), config.view.size, heads)
    for name, weight in network.state_dict().items():
        if weight.is_floating_point():
            weight.copy_(stored[name])
    return network.eval()
