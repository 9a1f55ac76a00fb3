"""Scan, SequenceMap, Loop and If, held against onnx.checker and ONNX Runtime."""

import numpy as np
import pytest

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.stats import model_statistics
from onnx_doctor.storage.reader import open_model
from tests.contracts import runs_on
from tests.models import checker_accepts, found, parse, session

SCAN = """g (float[3] s, float[5,3] x) => (float[?] y, float[?,?] z) {
    y, z = Scan(s, x) <num_scan_inputs = 1, body = b (float[3] a, float[3] e) => (r, o) {
        r = Add(a, e)  o = Neg(e) }> }"""
PAIRED = (
    SCAN.replace("(s, x) <num_scan_inputs = 1", "(s, x, t) <num_scan_inputs = 2, scan_input_axes = [0, -1]")
    .replace("float[3] e)", "float[3] e, float[3] f)")
    .replace("float[5,3] x", "float[5,3] x, float[3,5] t")
    .replace("Neg(e)", "Neg(f)")
)
BATCHED = """<ir_version: 4, opset_import: ["": 8]>
g (float[2,3] s, float[2,5,3] x) => (float[?,?] y, float[?,?,?] z) {
    y, z = Scan("", s, x) <num_scan_inputs = 1, body = b (float[3] a, float[3] e) => (r, o) {
        r = Add(a, e)  o = Neg(e) }> }"""
MAP = """g (float[5,3] x, float[3] w) => (float[?,?] y) {
    rows = SplitToSequence(x)
    sums = SequenceMap(rows, w) <body = b (float[1,3] a, float[3] e) => (float[?,?] r) { r = Add(a, e) }>
    y = ConcatFromSequence<axis = 0>(sums) }"""
LOOP = """g (float[3] x) => (float[?] y, float[?,?] z) <int64 n = {2}, bool go = {1}> {
    y, z = Loop(n, go, x) <body = b (int64 i, bool c, v) => (d, w, o) {
        d = Identity(c)  w = Neg(v)  o = Abs(v) }> }"""
SEQUENCE = """g (float[5] x) => (float[?] y) <int64[2] parts = {2, 3}, int64 at = {0}> {
    s = SplitToSequence(x, parts)  t = SequenceInsert(s, x)  u = SequenceErase(t, at)
    y = ConcatFromSequence<axis = 0>(u) }"""
IF = """g (bool c, float[3] x) => (float[?] y) {
    y = If(c) <then_branch = t () => (a) { a = Neg(x) }, else_branch = e () => (b) { b = Abs(x) }> }"""


def ones(model):
    dtypes = {1: np.float32, 9: bool}
    types = {port.name: port.type.tensor_type for port in model.graph.input}
    return {
        name: np.ones([dim.dim_value for dim in each.shape.dim], dtypes[each.elem_type])
        for name, each in types.items()
    }


def is_refused(model):
    if not checker_accepts(model):
        return True
    try:
        runtime = session(model)
    except Exception:  # noqa: BLE001 (the runtime's exceptions share no base class)
        return True
    return not runs_on(runtime, ones(model))


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        (SCAN, "[3] [5,3]"),
        (SCAN.replace("= 1,", "= 1, scan_output_axes = [-1], scan_input_directions = [1],"), "[3] [3,5]"),
        (PAIRED, "[3] [5,3]"),
        (BATCHED, "[2,3] [2,5,3]"),
        (MAP, "[?,3]"),
        (SEQUENCE, "[8]"),
        (
            SEQUENCE.replace(
                "u = SequenceErase(t, at)", "k = ArgMin<keepdims = 0>(x) u = SequenceErase(t, k)"
            ),
            "[?]",
        ),
        (LOOP, "[3] [2,3]"),
        (LOOP.replace("go = {1}", "go = {0}"), "[3] "),
    ],
    ids=["scan", "axes", "paired", "batched", "map", "sequence", "erased anywhere", "loop", "idle loop"],
)
def test_outputs_match_a_real_run(text, shapes):
    model = parse(text)
    outputs = analyse(open_model(model)).main.outputs
    assert found(model, "error") == []
    assert " ".join(str(info).removeprefix("float32") for info in outputs) == shapes
    for info, real in zip(outputs, session(model).run(None, ones(model)), strict=True):
        pairs = zip(info.shape or (), real.shape, strict=False)
        assert all(ours == size for ours, size in pairs if isinstance(ours, int))


BROKEN = [
    (SCAN, "num_scan_inputs = 1", "num_scan_inputs = 3", "body-signature-mismatch"),
    (SCAN, ", float[3] e) => (r, o) {", ") => (r, o) { e = Neg(a)", "body-signature-mismatch"),
    (SCAN, "= 1,", "= 1, scan_input_directions = [2],", "invalid-attribute-value"),
    (SCAN, "= 1,", "= 1, scan_output_axes = [0, 0],", "invalid-attribute-value"),
    (SCAN, "= 1,", "= 1, scan_input_axes = [2],", "axis-out-of-range"),
    (SCAN, "= 1,", "= 1, scan_output_axes = [2],", "axis-out-of-range"),
    (SCAN, "Add(a, e)", "Concat<axis = 0>(a, e)", "dimension-mismatch"),
    (SCAN, "Add(a, e)", "Cast<to = 7>(a)", "body-type-mismatch"),
    (PAIRED, "float[3,5] t", "float[3,4] t", "dimension-mismatch"),
    (MAP, "(rows, w)", "(rows)", "body-signature-mismatch"),
    (MAP, "Add(a, e)", "MatMul(e, a)", "dimension-mismatch"),
    (LOOP, "(n, go, x)", "(n, go, x, x, x)", "body-signature-mismatch"),
    (LOOP, "Abs(v)", "SequenceConstruct(v)", "body-type-mismatch"),
    (LOOP, "Identity(c)", "Cast<to = 1>(c)", "body-type-mismatch"),
    (LOOP, "int64 n = {2}", "int64[2] n = {2, 2}", "element-count-mismatch"),
    (
        LOOP,
        "go, x) <body = b (int64 i, bool c,",
        '"", x) <body = b (int64 i, c,',
        "body-signature-mismatch",
    ),
    (SEQUENCE, "SequenceInsert(s, x)", "SequenceInsert(s, at)", "operand-types-differ"),
    (SEQUENCE, "at = {0}", "at = {3}", "index-out-of-range"),
    (IF, "Abs(x)", "Cast<to = 7>(x)", "body-type-mismatch"),
    (IF, "bool c", "bool[2] c", "element-count-mismatch"),
]


@pytest.mark.parametrize(("text", "old", "new", "rule"), BROKEN, ids=[row[2] for row in BROKEN])
def test_what_the_real_tools_refuse_is_one_error(text, old, new, rule):
    model = parse(text.replace(old, new))
    assert is_refused(model)
    assert found(model, "error") == [rule]


def test_a_branch_that_the_caller_of_a_function_passes_in_is_not_followed():
    model = parse("""g (bool c, float[3] x) => (float[?] y) {
        y = local.Pick<way = w () => (float[1] a) { a = Constant<value_floats = [1.0]>() }>(c, x) }
    <domain: "local", opset_import: ["": 21]> Pick <way> (c, x) => (y) {
        y = If(c) <then_branch: graph = @way, else_branch = e () => (float[3] b) { b = Neg(x) }> }""")
    assert session(model).run(None, ones(model))[0].shape == (1,)
    assert found(model, "error") == []
    assert model_statistics(model)["peak_activation_bytes"] is None
