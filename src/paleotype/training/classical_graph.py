"""One ONNX graph from fitted scikit-learn models, with logits and an embedding as a network has."""

import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import onnx
from onnx import helper
from skl2onnx import to_onnx
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from paleotype.inference.model_file import EMBEDDING, INPUT, LABEL

OPSETS = {"": 18, "ai.onnx.ml": 3, "com.microsoft": 1}
IR_VERSION = 10
FLOOR = 0.01  # under a probability's logarithm, as neighbours and trees give exact zeros
TIE_BREAK = 0.25  # of a vote: three of these never outweigh one


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are names of values, or constants. Gives the name of the result."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def convert(self, fitted: Any, source: str) -> str:
        """Gives the name of its last output: the transformed features, or the scores."""
        options: dict[str, object] = {"zipmap": False} if hasattr(fitted, "classes_") else {}
        if isinstance(fitted, KNeighborsClassifier):
            options["optim"] = "cdist"  # one operator, in place of a loop over the training pages
        example = np.zeros((1, fitted.n_features_in_), np.float32)
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about skl2onnx's own code
            model = to_onnx(fitted, example, options=options or None, target_opset=OPSETS)
        graph = onnx.compose.add_prefix_graph(model.graph, f"part{len(self.nodes)}_")
        self.nodes += [helper.make_node("Identity", [source], [graph.input[0].name]), *graph.node]
        self.constants += graph.initializer
        return graph.output[-1].name

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(onnx.numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def classical_graph(scaler: Any, members: Sequence[Any], classes: int) -> bytes:
    """Several members vote."""
    graph = _Graph()
    scaled = graph.convert(scaler, INPUT)
    each = [_scores(graph, member, scaled) for member in members]
    scores = each[0]
    if len(each) > 1:
        votes = [graph.add("Hardmax", own) for own in each]
        leanings = [graph.add("Mul", graph.add("Softmax", own), TIE_BREAK) for own in each]
        scores = graph.add("Log", graph.add("Sum", *votes, *leanings))
    # A class that this fold's training pages lack scores below every other.
    spread = np.eye(classes)[members[0].classes_]
    scores = graph.add("Gemm", scores, spread, 100 * (spread.sum(axis=0) - 1))
    graph.nodes += [helper.make_node("Identity", [scores], [LABEL])]
    graph.nodes += [helper.make_node("Identity", [scaled], [EMBEDDING])]

    def table(name: str, width: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["inputs", width])

    inputs = [table(INPUT, scaler.n_features_in_)]
    outputs = [table(LABEL, classes), table(EMBEDDING, members[0].n_features_in_)]
    return helper.make_model(
        helper.make_graph(graph.nodes, "classical", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
    ).SerializeToString()


def _scores(graph: _Graph, member: Any, source: str) -> str:
    converted = graph.convert(member, source)
    if not isinstance(member, SVC):
        return graph.add("Log", graph.add("Add", converted, FLOOR))
    classes = len(member.classes_)
    if classes == 2:
        return graph.add("Neg", converted)  # the runtime gives the one margin to the other class
    # An SVM gives a margin for each pair of classes. A class scores its worst against any other.
    pair = {both: place for place, both in enumerate(combinations(range(classes), 2))}
    rivals = [[(own, other) for other in range(classes) if other != own] for own in range(classes)]
    places = [[pair[min(both), max(both)] for both in row] for row in rivals]
    signs = [[1.0 if own < other else -1.0 for own, other in row] for row in rivals]
    margins = graph.add("Mul", graph.add("Gather", converted, places, axis=1), signs)
    return graph.add("ReduceMin", margins, [2], keepdims=0)
