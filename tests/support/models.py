"""Small real models for tests."""

from dataclasses import replace

from paleotype.config.loading import load_model_config

TINY = {
    "network": {"name": "convnet", "blocks": [[4], [8], [8]], "pooling": "covariance", "pretrained": False},
    "view": {"size": 64, "inputs": 4, "training_inputs": 4},
    "schedule": {"steps": 6, "checks": 3, "batch_size": 8, "turned": 0, "ridge": 0},
}


def tiny_config(**overrides):
    """Overrides are dotted keys, as in `tiny_config(**{"schedule.steps": 2})`."""
    return load_model_config("patchnet", "sample", TINY | overrides)


def tiny_model(path, classes=("italic", "roman", "sans"), seed=0, seen=()):
    """An untrained network in a real model file. Its answers depend on the pixels, and are all `ok`."""
    import torch

    from paleotype.evaluation.leaks import marks_of
    from paleotype.evaluation.targets import heads_for
    from paleotype.inference.model_file import Calibration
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
