"""Starting a network from the weights in a model file."""

import torch

from paleotype.errors import PaleotypeError
from paleotype.inference.model_file import model_path
from paleotype.networks.network import Network
from paleotype.training.export import stored_weights


@torch.no_grad()
def start_from(model: str, network: Network, classes: list[str]) -> torch.Tensor | None:
    """Takes the trunk and, where the two networks are alike up to their heads, each class of the same name.

    Gives the label head's weights, with zeros for new classes; None if it took none.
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
    for place, source in known:
        head.weight[place], head.bias[place] = rows[source], stored["heads.0.bias"][source]
    return head.weight.clone()
