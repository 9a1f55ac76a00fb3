import numpy as np
import onnx

from onnx_doctor import edit
from tests.compose.running import BRANCHING, X, dims, names, run
from tests.editing.comparing import assert_refused
from tests.models import parse


def test_a_port_takes_its_name_from_inner_values_at_any_depth(out):
    edit(parse(BRANCHING), out, rename={"x": "t", "y": "sum"})
    for condition in (True, False):
        wanted = run(parse(BRANCHING), x=X, c=np.array(condition))["y"]
        assert run(out, t=X, c=np.array(condition))["sum"].tolist() == wanted.tolist()


def test_ports_can_swap_names_and_not_share_one(out):
    assert_refused(edit, parse(BRANCHING), out, "would both be called 'c'", rename={"x": "c"})
    assert_refused(edit, parse(BRANCHING), out, "no input or output named 't'", rename={"t": "u"})
    assert_refused(edit, parse(BRANCHING), out, "is empty", rename={"x": ""})
    edit(parse(BRANCHING), out, rename={"x": "c", "c": "x"})
    assert names(onnx.load(out).graph.input) == ["c", "x"]
    assert run(out, c=X, x=np.array(False))["y"].tolist() == (2 * X).tolist()


def test_a_dimension_is_renamed_in_expressions_too(out):
    model = parse('g (float[s0] x) => (float["2*s0"] y) { y = Concat<axis = 0>(x, x) }')
    edit(model, out, rename_dims={"s0": "seq"})
    graph = onnx.load(out).graph
    assert (dims(graph.input[0]), dims(graph.output[0])) == (["seq"], ["2*seq"])


def test_one_name_is_given_only_to_equal_sizes(out):
    model = parse("g (float[N] x) => (float[A] y, float[B] z) { y = Neg(x)  z = Concat<axis = 0>(x, x) }")
    assert_refused(edit, model, out, "two sizes", rename_dims={"B": "N"})
    edit(model, out, rename_dims={"A": "N"})
    assert dims(onnx.load(out).graph.output[0]) == ["N"]
