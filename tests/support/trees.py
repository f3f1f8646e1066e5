"""A small taxonomy, and made-up evidence on it, with no image or network behind them."""

from dataclasses import replace

import numpy as np

from paleotype.config.schema import ViewConfig
from paleotype.heads import Head
from paleotype.inference.calibration import Calibration, PrecisionCurve
from paleotype.inference.decision import DecisionRule
from paleotype.inference.evidence import Evidence
from paleotype.inference.model_file import ModelInfo
from paleotype.taxonomy import LEVELS, UNWRITTEN, Node

NODES = [
    Node("latin", None, "Latn"),
    Node("hand", "latin", "Latn", "handwritten"),
    Node("gothic", "hand", "Latn", "handwritten"),
    Node("textualis", "gothic", "Latn", "handwritten"),
    Node("cursiva", "gothic", "Latn", "handwritten"),
    Node("caroline", "hand", "Latn", "handwritten"),
    Node("print", "latin", "Latn", "printed"),
    Node("fraktur", "print", "Latf", "printed"),
    Node("roman", "print", "Latn", "printed"),
    Node("greek", None, "Grek"),
    Node("greek-hand", "greek", "Grek", "handwritten"),
    Node("greek-print", "greek", "Grek", "printed"),
    Node("no-text", None, "Zxxx"),
    Node("blank", "no-text", "Zxxx"),
    Node("picture", "no-text", "Zxxx"),
]
CLASSES = sorted({node.name for node in NODES} - {node.parent for node in NODES})


def model_info(classes=CLASSES, calibration=None, nodes=NODES, head=Head):
    view, heads = ViewConfig("patches", 96), [head("label", list(classes))]
    return ModelInfo(view, 2, heads, {}, calibration or Calibration(), taxonomy=nodes, is_linear_probe=True)


def tree_rule(line_threshold=0.9, unproven=(), **options):
    """Pages need 0.9 at the usual precision and 0.999 for 99%."""
    curves = [
        PrecisionCurve(is_line, level, branch, [[0.95, line_threshold if is_line else 0.9], [0.99, 0.999]])
        for is_line in (False, True)
        for level in LEVELS
        for branch in ("", "hand", "print", UNWRITTEN)
    ]
    calibration = Calibration(target_precision=0.95, curves=curves, unproven=list(unproven))
    return DecisionRule(model_info(calibration=calibration), **options)


def logits(**by_class):
    return np.array([by_class.get(name.replace("-", "_"), 0.0) for name in CLASSES], float)


def page(**by_class):
    return Evidence(logits(**by_class)[None], 1.0)


def line(**by_class):
    return replace(page(**by_class), is_line=True)
