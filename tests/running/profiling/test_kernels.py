"""Each kernel of ONNX Runtime leads to the nodes whose work it does."""

import numpy as np
import pytest
from onnx import numpy_helper

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.running.inputs.generating import Generator
from onnx_doctor.running.profiling.attribution import Tags
from onnx_doctor.running.profiling.kernels import _kernels, _nested, trace
from onnx_doctor.running.runner import Runner
from onnx_doctor.running.runtimes import PLAIN, USUAL
from onnx_doctor.storage.reader import open_model
from tests.models import parse

GELU = """
    [{0}div] {0}a = Div({1}, root) [{0}erf] {0}b = Erf({0}a) [{0}add] {0}c = Add({0}b, one)
    [{0}mul] {0}d = Mul({1}, {0}c) [{0}half] {2} = Mul({0}d, half)
"""
NUMBERS = "<float root = {1.4142135}, float one = {1}, float half = {0.5}>"


def traced(text, runtime=USUAL, feed=None, threads=1, **shapes):
    proto = parse(text)
    for name, shape in shapes.items():
        weight = np.random.default_rng(len(proto.graph.initializer)).normal(size=shape).astype("float32")
        proto.graph.initializer.append(numpy_helper.from_array(weight, name))
    analysis = analyse(open_model(proto))
    with Runner() as runner:
        feed = Generator(analysis).samples()[0].feed | (feed or {})
        return trace(runner, (analysis, runtime, feed), threads)


def work(text, **keywords):
    kernels = traced(text, **keywords).kernels
    assert all(kernel.nodes for kernel in kernels)
    return sorted(sorted(node.name for node in kernel.nodes) for kernel in kernels if not kernel.is_added)


def test_a_fused_kernel_has_all_its_nodes_and_no_folded_one():
    text = """main (float[4, 8] x) => (float[4, 8] y) {
        [folded] v = Neg(w) [product] a = MatMul(x, v) [bias] c = Add(a, b) [relu] d = Relu(c) [last] y = Sin(d)
    }"""
    assert work(text, w=(8, 8), b=(8,)) == [["bias", "product", "relu"], ["last"]]
    assert len(work(text, runtime=PLAIN, w=(8, 8), b=(8,))) == 5


def test_a_product_that_the_runtime_puts_between_reshapes():
    text = """main (float[2, 4, 8] x) => (float[2, 4, 8] y) {
        [product] a = MatMul(x, w) [bias] y = Add(a, b)
    }"""
    assert work(text, w=(8, 8), b=(8,)) == [["bias", "product"]]


def test_a_file_that_is_not_sorted():
    nodes = GELU.format("g", "x", "y").split("[")[:0:-1]
    found = work(f"main (float[4] x) => (float[4] y) {NUMBERS} {{ [{'['.join(nodes)} }}")
    assert found == [["gadd", "gdiv", "gerf", "ghalf", "gmul"]]


def test_nodes_between_values_in_the_runtimes_own_layout():
    text = f"""main (float[1, 16, 8, 8] x) => (float[1, 16, 8, 8] y) {NUMBERS} {{
        [first] p = Conv(x, u) [relu] q = Relu(p)
        [second] r = Conv(q, v) [sum] s = Add(r, q) [again] t = Relu(s)
        {GELU.format("g", "t", "z")}
        [third] y = Conv(z, w)
    }}"""
    found = work(text, **dict.fromkeys("uvw", (16, 16, 1, 1)))
    assert ["first", "relu"] in found and ["third"] in found
    assert ["gadd", "gdiv", "gerf", "ghalf", "gmul"] in found
    assert sum(map(len, found)) == 11


def test_a_merged_duplicate_is_not_charged_to_its_reader():
    text = """main (float[4] x) => (float[4] y, float[4] z) {
        [one] a = Sin(x) [two] b = Sin(x) [left] y = Cos(a) [right] z = Exp(b)
    }"""
    assert work(text) in ([["left"], ["one"], ["right"]], [["left"], ["right"], ["two"]])


@pytest.mark.parametrize(("condition", "taken"), [(True, "t"), (False, "e")])
def test_kernels_of_one_name_in_both_branches(condition, taken):
    text = f"""main (float[4] x, bool flag) => (float[4] y) {NUMBERS} {{
        [choice] y = If(flag) <
            then_branch = yes () => (float[4] r) {{ {GELU.format("t", "x", "s")} [tlast] r = Sin(s) }},
            else_branch = no () => (float[4] r) {{ {GELU.format("e", "x", "s")} [elast] r = Cos(s) }}
        >
    }}"""
    names = [name for nodes in work(text, feed={"flag": np.array(condition)}) for name in nodes]
    assert {name[0] for name in names if name != "choice"} == {taken}
    assert len(names) == 7


def test_a_loop_body_without_names_counts_its_trips():
    text = """main (float[4] x) => (float[4] y) <int64 trips = {5}, bool go = {1}> {
        y = Loop(trips, go, x) <body = step (int64 i, bool c, float[4] a) => (bool d, float[4] b) {
            d = Identity(c) b = Sin(a)
        }>
    }"""
    kernels = {kernel.op_type: kernel for kernel in traced(text).kernels}
    assert (kernels["Loop"].calls, kernels["Sin"].calls) == (1, 5)
    assert [node.location for node in kernels["Sin"].nodes] == ["graph:node/0(Loop):body:node/1(Sin)"]


def test_an_inlined_function_leads_to_its_body():
    text = """main (float[4] x) => (float[4] y) { a = local.wave(x) y = local.wave(a) }
    <domain: "local", opset_import: ["": 21]> wave (p) => (r) { [sin] q = Sin(p) [cos] r = Cos(q) }"""
    assert work(text) == [["cos"], ["cos"], ["sin"], ["sin"]]


def test_an_expanded_operator_leads_to_its_node():
    text = "main (float[4] x, float[9] w) => (float[4] y, float[9] z) { [one] y = Mish(x) [two] z = Mish(w) }"
    kernels = traced(text).kernels
    assert len([each for each in kernels if each.nodes[0].name == "one"]) * 2 == len(kernels)


def test_added_casts_lead_to_the_nodes_that_they_serve():
    kernels = traced("main (float16[4] x) => (float16[4] y) { [erf] y = Erf(x) }").kernels
    assert {node.name for kernel in kernels for node in kernel.nodes} == {"erf"}
    assert all(kernel.is_added == (kernel.op_type == "Cast") for kernel in kernels)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_threads_are_read_from_the_profile(threads):
    assert traced("main (float[4] x) => (float[4] y) { y = Sin(x) }", threads=threads).threads == threads


def test_time_in_a_subgraph_counts_once():
    def kernel(name, start, length):
        arguments = {"op_name": name, "provider": ""}
        return {"cat": "Node", "name": f"{name}_kernel_time", "ts": start, "dur": length, "args": arguments}

    def span(name, start, length):
        return {"cat": "Session", "name": name, "ts": start, "dur": length}

    events = [kernel("Shape", 0, 0), kernel("Sin", 2, 70), span("pass", 2, 80), kernel("If", 0, 90)]
    events += [span("pass", 0, 95), span("model_run", 0, 99)]
    tags = Tags(open_model(parse("main (float[4] x) => (float[4] y) { y = Sin(x) }")))
    found = {each.op_type: round(each.seconds * 1e6) for each in _kernels(_nested(events), [], {}, tags)}
    assert found == {"Shape": 0, "Sin": 70, "If": 10}
