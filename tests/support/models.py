"""Small real models for tests."""

from dataclasses import replace

from paleotype.config.loading import load_model_config

TINY = {
    "network": {"name": "convnet", "blocks": [[4], [8], [8]], "pooling": "covariance", "pretrained": False},
    "view": {"size": 64, "inputs": 4, "training_inputs": 4},
    "schedule": {"steps": 6, "checks": 3, "batch_size": 8, "learning_rate": 0.003, "label_smoothing": 0.1},
}


def probe_config(**overrides):
    """The default model with all its real parts, reading fewer and smaller patches."""
    view = {"size": 64, "inputs": 6, "first_inputs": 3, "training_inputs": 6}
    return load_model_config("patchnet", "sample", {"view": view} | overrides)


def tiny_config(**overrides):
    """A small network for Lightning. Overrides are dotted keys."""
    return load_model_config("patchnet", "sample", TINY | overrides)


def tiny_model(path, classes=("italic", "roman", "sans"), seed=0, seen=()):
    """An untrained network in a real model file. Its answers depend on the pixels, and are all `ok`."""
    import torch

    from paleotype.evaluation.leaks import marks_of
    from paleotype.evaluation.targets import heads_for
    from paleotype.inference.calibration import Calibration
    from paleotype.inference.predictor import Model
    from paleotype.networks.network import Network
    from paleotype.training.export import export
    from paleotype.training.metadata import described

    config = tiny_config()
    torch.manual_seed(seed)
    network = Network(config.network, config.view.size, {"label": len(classes)})
    content = export(network, config, heads_for(config, list(classes)))
    marks = sorted(set().union(*map(marks_of, seen)))
    info = replace(Model(content, 1).info, calibration=Calibration(threshold=0.0), seen=marks)
    path.write_bytes(described(content, info))
    return path
