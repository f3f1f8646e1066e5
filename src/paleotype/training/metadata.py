"""Writing a model's description into its graph."""

from dataclasses import asdict, replace
from pathlib import Path

import onnx

from paleotype.config.schema import ModelConfig
from paleotype.inference.model_file import (
    CHECKSUM_KEY,
    CHECKSUM_LENGTH,
    METADATA_KEY,
    Head,
    ModelInfo,
    checksum,
)
from paleotype.taxonomy import Taxonomy

SHARE_INPUTS = 48  # the least to read from a page for its shares to be good to a tenth


def info_for(config: ModelConfig, heads: list[Head], taxonomy: Taxonomy = Taxonomy()) -> ModelInfo:
    """Describe a model that is not yet calibrated."""
    # The paths of local files are of no use elsewhere.
    start = config.network.start
    portable = replace(
        config,
        network=replace(config.network, weights=None, start=start and Path(start).name),
        heads={
            name: replace(head, table=head.table and Path(head.table).name)
            for name, head in config.heads.items()
        },
    )
    view = config.view
    if view.name in ("patches", "crops") and any(head.gives_shares for head in heads):
        view = replace(view, inputs=max(view.inputs, SHARE_INPUTS), first_inputs=None)
    return ModelInfo(
        view,
        view.version,
        heads,
        asdict(portable),
        taxonomy=list(taxonomy.nodes.values()),
        is_linear_probe=config.trainer == "probe",
    )


def described(content: bytes, info: ModelInfo) -> bytes:
    """Make a model file of a graph, by writing its description and checksum into it."""
    model = onnx.load_from_string(content)
    onnx.helper.set_model_props(model, {METADATA_KEY: info.to_json(), CHECKSUM_KEY: "0" * CHECKSUM_LENGTH})
    unsigned = model.SerializeToString()
    return unsigned[:-CHECKSUM_LENGTH] + checksum(unsigned)
