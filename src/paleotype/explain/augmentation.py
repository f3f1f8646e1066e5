"""The panel that shows what augmentation does to a page's inputs."""

from dataclasses import replace

from paleotype.config.loading import stored_config
from paleotype.explain.panels import Panel, Tile, TileRow
from paleotype.explain.subject import Subject
from paleotype.training.augmentation import Augmenter
from paleotype.views.inputs import cut_inputs

STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0)


def augmented_panels(subject: Subject, count: int) -> list[Panel]:
    """Show `count` training inputs of the page at each strength of augmentation."""
    view, trained = subject.model.info.view, stored_config(subject.model.info.config).augmentation
    inputs = cut_inputs(subject.page.scan, view, training=True).pixels
    configs = {
        f"strength {strength:g}": replace(trained, strength=strength, geometry=None, ink=None, noise=None)
        for strength in STRENGTHS
    }
    if trained not in configs.values():
        configs["its own strengths"] = trained
    rows = []
    for name, config in configs.items():
        augment = Augmenter(config, view.size)
        tiles = [Tile(augment(inputs[column % len(inputs)], column)) for column in range(count)]
        rows.append(TileRow(tiles, f"{name}, as the model was trained" if config == trained else name))
    caption = f"Each column is one {subject.noun}, distorted by the model's own augmentation."
    return [Panel("augmented", "What training would show the model", caption, rows)]
