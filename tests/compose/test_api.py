"""The functions can stand in for those of onnx.compose."""

import inspect
import random

import numpy as np
import onnx.compose
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor import compose
from tests.compose.running import X, assert_identical, names, run, unary

SEEDS = range(60)


@pytest.mark.parametrize("name", compose.__all__)
def test_names_and_defaults_are_onnx_s(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (compose, onnx.compose))
    assert [(p.name, p.kind, p.default) for p in ours.values()] == [
        (p.name, p.kind, p.default) for p in theirs.values()
    ]


def plain_model(rng, stem):
    def typed(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [2, 3])

    inputs = [f"{stem}_in{index}" for index in range(rng.randint(1, 3))]
    weights = [
        numpy_helper.from_array(X * rng.random(), f"{stem}_w{index}") for index in range(rng.randint(0, 2))
    ]
    known, nodes = inputs + names(weights), []
    for index in range(rng.randint(3, 9)):
        op_type, arity = rng.choice([("Add", 2), ("Mul", 2), ("Sub", 2), ("Relu", 1), ("Tanh", 1)])
        name = rng.choice(["", f"{stem}_n{index}"])
        nodes.append(helper.make_node(op_type, rng.choices(known, k=arity), [f"{stem}_v{index}"], name))
        known.append(f"{stem}_v{index}")
    results = rng.sample(known[-len(nodes) :], 3)
    outputs, inner = results[: (count := rng.randint(1, 3))], results[count:]
    graph = helper.make_graph(
        nodes,
        stem,
        [*map(typed, inputs)],
        [*map(typed, outputs)],
        weights,
        f"About {stem}",
        [*map(typed, inner)],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def random_pair(seed):
    rng = random.Random(seed)
    a, b = plain_model(rng, "a"), plain_model(rng, "b")
    targets = rng.sample(names(b.graph.input), rng.randint(0, len(b.graph.input)))
    return rng, a, b, [(rng.choice(names(a.graph.output)), target) for target in targets]


@pytest.mark.parametrize("seed", SEEDS)
def test_merging_plain_graphs_agrees_with_onnx(seed):
    rng, a, b, io_map = random_pair(seed)
    options = {
        "prefix1": rng.choice([None, "p/"]),
        "prefix2": rng.choice([None, "q/"]),
        "name": rng.choice([None, "m"]),
    }
    models = [module.merge_models(a, b, io_map, **options) for module in (compose, onnx.compose)]
    graphs = [module.merge_graphs(a.graph, b.graph, io_map, **options) for module in (compose, onnx.compose)]
    for graph in (*graphs, *(model.graph for model in models)):
        graph.value_info.sort(key=lambda entry: entry.name)
    assert (models[0], graphs[0]) == (models[1], graphs[1])
    ours, theirs = (module.check_overlapping_names(a.graph, a.graph) for module in (compose, onnx.compose))
    assert [(kind, sorted(found)) for kind, found in ours] == [
        (kind, sorted(found)) for kind, found in theirs
    ]


@pytest.mark.parametrize("seed", SEEDS[:25])
def test_choosing_outputs_agrees_with_onnx(seed):
    rng, a, b, io_map = random_pair(seed)
    outputs = [rng.choice(names(b.graph.output)), *rng.sample(names(a.graph.output), 1)]
    ours, theirs = (module.merge_models(a, b, io_map, outputs=outputs) for module in (compose, onnx.compose))
    assert (ours.graph.input, ours.graph.output) == (theirs.graph.input, theirs.graph.output)
    feeds = {name: X + np.float32(index) for index, name in enumerate(names(ours.graph.input))}
    assert_identical([*run(ours, **feeds).values()], [*run(theirs, **feeds).values()])


@pytest.mark.parametrize("seed", SEEDS)
def test_prefixing_and_expanding_plain_graphs_agree_with_onnx(seed):
    rng, model, *_ = random_pair(seed)
    switches, maps = [rng.random() < 0.6 for _ in range(6)], ({}, {})
    assert compose.add_prefix(model, "p_", *switches) == onnx.compose.add_prefix(model, "p_", *switches)
    for module, name_map in zip((compose, onnx.compose), maps, strict=True):
        module.add_prefix_graph(model.graph, "p_", *switches, name_map=name_map)
    assert maps[0] == maps[1]
    axis = rng.randint(-3, 2)
    expected = onnx.compose.expand_out_dim(model, axis)
    # An output that other nodes read keeps its declaration, which onnx drops.
    read = {name for node in model.graph.node for name in node.input}
    for port, unsqueeze in zip(
        model.graph.output, expected.graph.node[len(model.graph.node) + 1 :], strict=True
    ):
        if port.name in read:
            expected.graph.value_info.add(name=unsqueeze.input[0], type=port.type)
    assert compose.expand_out_dim(model, axis) == expected


def test_arguments_change_only_with_inplace():
    a, b = unary("Relu", "x", "y"), unary("Neg", "x", "y")
    before = a.SerializeToString(), b.SerializeToString()
    compose.merge_models(a, b, [("y", "x")], prefix2="b_")
    compose.merge_graphs(a.graph, b.graph, [("y", "x")], prefix1="a_")
    compose.add_prefix(a, "p"), compose.add_prefix_graph(a.graph, "p")
    compose.expand_out_dim(a, 0), compose.expand_out_dim_graph(a.graph, 0)
    assert (a.SerializeToString(), b.SerializeToString()) == before
    node, graph = a.graph.node[0], a.graph
    assert compose.add_prefix(a, "p", inplace=True) is a
    assert compose.add_prefix_graph(graph, "q", inplace=True) is graph
    assert node.input == ["qpx"]
    assert compose.expand_out_dim(a, 0, inplace=True) is a
    assert compose.expand_out_dim_graph(graph, 0, inplace=True) is graph
    assert run(a, qpx=X)["qpy"].shape == (1, 1, 2, 3)


def test_a_model_for_a_graph_is_a_type_error():
    with pytest.raises(TypeError, match="graph must be a GraphProto, not ModelProto"):
        compose.add_prefix_graph(unary("Relu", "x", "y"), "p")
