"""Asking onnx once for all sizes of a node gives what asking it at every size gives."""

import random

import pytest
from onnx import TensorProto, ValueInfoProto, defs, helper

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference import evaluator, node
from onnx_doctor.analysis.inference.disagreements import AGREED_AT_ALL_SIZES
from onnx_doctor.model.build import index_model

SIZES = (0, 1, 1, 1, 2, 2, 2, 2, 3, "n", "m", None)


def like_nodes(op_type, rng):
    """A few nodes that differ only in the sizes of their operands."""
    opset = rng.choice([6, 9, 11, 13, 18, 21] if defs.has(op_type, 6) else [13, 21])
    schema, rank = defs.get_schema(op_type, opset), rng.randrange(4)
    axis = rng.randrange(-rank, rank + 1)
    pads = [rng.randrange(-2, 3) for _ in range(2 * rank)] or [0]
    values = {"axis": axis, "axes": [axis], "pads": pads, "to": TensorProto.INT32}
    attributes = {name: value for name, value in values.items() if name in schema.attributes}
    stored = [
        helper.make_tensor(name, TensorProto.INT64, [len(values[name])], values[name])
        for name in ("axes", "pads")
    ]
    formals = schema.inputs[: 2 if AGREED_AT_ALL_SIZES[op_type] else 3]
    formals *= 2 if schema.max_input > 9 else 1
    ranks = [rank if rng.random() < 0.8 else rng.randrange(rank + 1) for _ in formals]
    nodes, ports = [], []
    for index in range(8):
        names = [each.name if each.name in values else f"x{index}_{at}" for at, each in enumerate(formals)]
        shape = rng.choices(SIZES, k=rank)
        for name, formal, own in zip(names, formals, ranks, strict=True):
            dtype = next(each for each in ("float", "int64", "bool") if f"tensor({each})" in formal.types)
            sizes = [size if rng.random() < 0.7 else rng.choice(SIZES) for size in shape[rank - own :]]
            if name not in values:
                ports.append(helper.make_tensor_value_info(name, getattr(TensorProto, dtype.upper()), sizes))
        nodes.append(helper.make_node(op_type, names, [f"y{index}"], **attributes))
    outputs = [ValueInfoProto(name=each.output[0]) for each in nodes]
    graph = helper.make_graph(nodes, "g", ports, outputs, stored)
    return index_model(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]))


def outcome(model):
    run = evaluator.Evaluation(model, Bindings())
    clauses = {requirement.clause for requirement in run.main.requirements}
    return run.main.outputs, run.main.faults, clauses, run.disputed, list(run.disagreeing)


@pytest.mark.parametrize("op_type", AGREED_AT_ALL_SIZES)
def test_the_shortcut_changes_nothing(op_type, monkeypatch):
    models = [like_nodes(op_type, random.Random(seed)) for seed in range(12)]
    asked, ask = [], node.ask_onnx
    monkeypatch.setattr(node, "ask_onnx", lambda *arguments: asked.append(1) or ask(*arguments))
    quick, questions = [outcome(model) for model in models], len(asked)
    monkeypatch.setattr(evaluator, "form_of", lambda *_: None)
    assert quick == [outcome(model) for model in models]
    assert questions < len(asked) - questions
