"""A copy of a model with its functions, and the branches that one input takes, in the main graph.

Places are found among the main graph's nodes. This lets the search go on inside one that has a body.
"""

from typing import Any

import numpy as np
import onnx.inliner
from onnx import ModelProto

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.comparing.sides import ModelSide
from onnx_doctor.editing.shapes.reconciling.dead_branches import inline_branches
from onnx_doctor.model.build import copy_of, index_model
from onnx_doctor.model.index import Graph, Model, Node, Value
from onnx_doctor.running.errors import RunError
from onnx_doctor.running.inputs.samples import Feed
from onnx_doctor.running.programs import Programs
from onnx_doctor.running.runner import Runner
from onnx_doctor.running.stepping import Stepper

_TAG = "onnx_doctor.node"


def can_be_opened(node: Node) -> bool:
    return bool(node.function) or node.is_op("If")


def opened(side: ModelSide, feed: Feed) -> ModelSide:
    """It holds for this input only."""
    model = copy_of(side.model)
    for number, node in enumerate(model.nodes):
        node.proto.metadata_props.add(key=_TAG, value=str(number))
    if model.functions:
        model = index_model(_inlined(model.proto), payloads=model.payloads, snapshot=model.snapshot)
    while taken := _taken_branches(model, side.runner, feed):
        model = inline_branches(model, taken)
    result = ModelSide(side.name, analyse(model), side.runner, side.runtime)
    for node in model.graph.nodes:
        if tags := [entry.value for entry in node.proto.metadata_props if entry.key == _TAG]:
            result.originals[node] = side.model.nodes[int(tags[0])]
    return result


def _inlined(proto: ModelProto) -> ModelProto:
    try:
        return onnx.inliner.inline_local_functions(proto)
    except (RuntimeError, onnx.checker.ValidationError) as error:
        raise RunError(f"onnx cannot inline its functions: {error}") from None


def _taken_branches(model: Model, runner: Runner, feed: Feed) -> dict[Node, Graph]:
    conditions = {node: value for node in model.graph.nodes if node.is_op("If") and (value := node.inputs[0])}
    if not conditions:
        return {}
    stepper = Stepper(Programs(analyse(model)), runner, feed, conditions.values())
    known: dict[Value, Any] = {
        value: stored.values(1) for value in conditions.values() if (stored := value.constant)
    }
    known |= stepper.arrays
    known |= {value: array for value, array in stepper.trace() if value in conditions.values()}
    slots = {
        node: "then_branch" if np.all(known[value]) else "else_branch" for node, value in conditions.items()
    }
    return {node: graph for node, slot in slots.items() for graph in node.subgraphs if graph.slot == slot}
