"""The `RUN` rules, on a real runtime. Their pages hold the plainest case of each."""

import ast
import re

import numpy as np
import pytest
from onnxruntime.transformers.onnx_model import OnnxModel

from onnx_doctor import RuleRegistry, diagnose
from onnx_doctor.running.errors import ModelError
from tests.models import parse
from tests.rule_examples import section

RULES = RuleRegistry()


def run(text, **keywords):
    """The name of the rule and of the node, for each error and warning."""
    found = diagnose(parse(text), run=True, **keywords)
    return [(each.rule.name, getattr(each.target, "name", "")) for each in found if each.severity != "info"]


def page(code, heading="Failing"):
    return section(RULES[code], heading).split("]>\n", 1)[1].split("```")[0]


def test_a_sample_that_is_treated_by_its_place():
    text = """main (float[batch,4] x) => (float[batch,4] y) <int64[1] axes = {0}, int64 zero = {0}> {
      size = Shape(x) ones = ConstantOfShape<value = float[1] {1}>(size) places = CumSum(ones, zero)
      a = Relu(x) [add] b = Add(a, places) y = Tanh(b) }"""
    assert run(text) == [("samples-interact", "add")]


@pytest.mark.parametrize(("axis", "is_found"), [("batch", True), ("time", False), ("num_nodes", False)])
def test_a_first_axis_is_a_batch_only_on_evidence(axis, is_found):
    assert bool(run(page("RUN004").replace("batch", axis))) == is_found


def test_a_loss_over_the_batch_is_no_sample_s_result():
    assert run("main (float[batch,4] x) => (float y) { y = ReduceMean<keepdims = 0>(x) }") == []


def test_a_difference_that_is_undone_later_is_not_blamed():
    text = """main (float[batch,4] x) => (float[batch,4] y) <int64[1] axes = {0}> {
      top = ReduceMax(x) shifted = Sub(x, top) p = Softmax(shifted)
      [late] m = ReduceMean(p, axes) y = Sub(p, m) }"""
    assert run(text) == [("samples-interact", "late")]


POOLING = """main (float[{0}] x, float[{0}] mask) => (float[1,1] y) <int64[1] axes = {{1}}, float low = {{-1e4}}> {{
  keep = Cast<to = 9>(mask) {1} weighed = Mul(w, x) y = ReduceSum(weighed, axes) }}"""


@pytest.mark.parametrize("shape", ["1,seq", "1,12"])
def test_padding_at_open_and_fixed_lengths(shape):
    assert run(POOLING.format(shape, "s = Where(keep, x, low) w = Softmax(s)")) == []
    late = POOLING.format(shape, "[softmax] s = Softmax(x) w = Mul(s, mask)")
    assert run(late, ignore="SIM") == [("padding-changes-output", "softmax")]


def test_a_model_for_padding_in_front_is_right():
    text = """main (float[batch,seq] x, float[batch,seq] mask) => (float[batch] y) <int64 last = {-1}, int64 one = {1}> {
      kept = Mul(x, mask) sums = CumSum(kept, one) both = Add(sums, x) y = Gather<axis = 1>(both, last) }"""
    assert run(text) == []


DECODER = """main (float[1,seq,4] x, float[1,past,4] past_key) => (float[1,seq,4] y, float[1,total,4] present_key)
  <int64[1] none = {{0}}, float low = {{-1e4}}> {{
  [join] present_key = Concat<axis = 1>({0})
  keys = Transpose<perm = [0,2,1]>(present_key) scores = MatMul(x, keys)
  size = Shape(scores) ones = ConstantOfShape<value = bool[1] {{1}}>(size)
  length = Shape<start = 1, end = 2>(past_key) offset = Squeeze({1}) seen = Trilu<upper = 0>(ones, offset)
  [mask] masked = Where({2}, scores, low) [softmax] w = Softmax(masked) y = MatMul(w, present_key) }}"""


@pytest.mark.parametrize(
    ("parts", "node"),
    [
        (("past_key, x", "length", "seen"), None),
        (("x, past_key", "length", "seen"), "join"),
        (("past_key, x", "none", "seen"), "mask"),
        (("past_key, x", "length", "ones"), "softmax"),
    ],
)
def test_a_decoder_s_cache(parts, node):
    assert run(DECODER.format(*parts)) == [("steps-differ-from-one-pass", node)] * bool(node)


def test_the_length_that_is_read_is_named_also_for_audio():
    (found,) = diagnose(parse(page("RUN007").replace("{16}", "{16000}")), select="RUN")
    assert "past the first 16,000 on axis 1" in found.message


def test_a_stated_infinity_is_blamed_only_for_a_nan():
    text = """main (float[batch,2] x) => (float[batch,2] y) <float[2] banned = {{{0}, -inf}}> {{
      masked = Add(x, banned) [last] y = {1}(masked) }}"""
    assert run(text.format(0, "Identity"), ignore="NUM") == []
    assert run(text.format("-inf", "Softmax"), ignore="NUM") == [("non-finite-output", "last")]


def test_an_overflow_is_measured_and_is_the_only_finding():
    (found,) = diagnose(parse(page("RUN002")), run=True, inputs={"x": np.full((1, 4), 2, np.float16)})
    assert "Mul reaches 120,000" in str(found)


def test_a_random_model_is_not_compared():
    assert [rule for rule, _ in run(page("RUN003"))] == ["unrepeatable-output"]


LOOKUP = "main (int64[n] ids) => (float[n] y) <float[3] table = {1, 2, 3}> { [look] y = Gather(table, ids) }"


def test_a_failure_on_given_inputs_is_an_error():
    (found,) = diagnose(parse(LOOKUP), inputs={"ids": np.array([1, 7])})
    assert (found.error_code, found.severity, found.target.name) == ("RUN001", "error", "look")
    assert "'ids' = [1,7]" in found.message
    assert diagnose(parse(LOOKUP), inputs={"ids": np.array([1, 2])}) == []


def test_inputs_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="'ids'"):
        diagnose(parse(LOOKUP), inputs={"tokens": np.array([1])})


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("main (float[batch,4] x) => (float[batch,4] y) { y = Softmax<axis = 0>(x) }", "softmax-over-batch"),
        ("main (float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }", "broadcast-mismatch"),
        ("main (float[2] x) => (float[2] y) { y = Nothing(x) }", "unregistered-op"),
    ],
)
def test_what_the_file_shows_is_reported_once(text, rule):
    assert [name for name, _ in run(text)] == [rule]
    assert diagnose(parse(text), select="RUN")


def test_float16_rules_go_by_what_is_measured():
    text = """main (float[batch,4] x) => (float[batch,4] y) <float gain = {300}> {
      [small] a = Mul(x, gain) [large] b = Mul(a, gain) [back] y = Tanh(b) }"""
    assert diagnose(parse(text), select="NUM014") == []
    (listed,) = diagnose(parse(text), select="NUM014", run=True, ignore="RUN")
    assert "node_block_list=['large', 'back']" in listed.suggestion
    text = "main (float[batch,4] x) => (float[1,1] y) { squares = Mul(x, x) y = ReduceMean(squares) }"
    assert "--run measures" in diagnose(parse(text), select="NUM014")[0].message
    assert diagnose(parse(text), select="NUM014", run=True, ignore="RUN") == []


def test_the_block_list_has_the_constant_that_holds_the_number():
    text = "main (float[2] x) => (float[2] y) { [c] e = Constant<value = float {1e6}>() [mul] y = Mul(x, e) }"
    assert "node_block_list=['c', 'mul']" in diagnose(parse(text), select="NUM014")[0].suggestion


def test_the_runtime_s_reason_has_no_source_code():
    text = (
        "[ONNXRuntimeError] : 1 : FAIL : Non-zero status code returned while running Add node. Name:'a' Status "
        "Message: /src/element_wise_ops.h:560 void onnxruntime::BroadcastIterator::Append(ptrdiff_t, ptrdiff_t) "
        "axis == 1 || axis == largest was false. Attempting to broadcast 3 by 4\n"
    )
    assert ModelError(text, is_at_load=False).reason == "Attempting to broadcast 3 by 4."


@pytest.mark.parametrize(
    ("code", "dims"),
    [("RUN004", {"batch": 1}), ("RUN007", {"time": "1..16"}), ("RUN001", {"seq": "1..2"})],
)
def test_only_the_declared_sizes_are_run(code, dims):
    assert diagnose(parse(page(code)), select="RUN", dims=dims) == []


def test_an_unrelated_finding_hides_nothing():
    assert {name for name, _ in run(page("RUN001").replace("main", '""'))} == {
        "empty-graph-name",
        "run-fails",
    }
    spare = page("RUN005").replace("mask)", "mask, float[1] spare)", 1)
    assert {name for name, _ in run(spare)} == {"unused-input", "padding-changes-output"}
    assert [name for name, _ in run(page("RUN005").replace("Mul(x, mask)", "Relu(x)"))] == ["unused-input"]


def test_the_measured_list_cures_an_overflow_across_an_idle_cast():
    text = """main (float[batch,4] x) => (float[batch,4] y) <float gain = {300}> {
      [small] a = Mul(x, gain) [large] b = Mul(a, gain) [idle] c = Cast<to = 1>(b)
      [less] d = Div(c, gain) [back] y = Div(d, gain) }"""
    (listed,) = diagnose(parse(text), select="NUM014", run=True, ignore="RUN")
    names = ast.literal_eval(re.search(r"node_block_list=(\[.*?\])", listed.suggestion)[1])
    for kept, faults in ((names, []), ([], ["RUN002"])):
        half = OnnxModel(parse(text))
        half.convert_float_to_float16(
            use_symbolic_shape_infer=False, keep_io_types=True, node_block_list=kept
        )
        half.topological_sort()
        assert [each.error_code for each in diagnose(half.model, select="RUN002")] == faults


@pytest.mark.parametrize(("amount", "severity"), [("lacking", "warning"), ("hop", "info")])
def test_a_mirrored_border_that_the_contract_decides_is_left_to_it(amount, severity):
    text = f"""main (float[batch,time] x) => (float[batch,?] y) <int64[1] hop = {{8}}, int64[3] zeros = {{0, 0, 0}}> {{
      length = Shape<start = 1>(x) rest = Mod(length, hop) lacking = Sub(hop, rest)
      pads = Concat<axis = 0>(zeros, {amount}) y = Pad<mode = "reflect">(x, pads) }}"""
    found = diagnose(parse(text), run=True, ignore="SIM")
    assert [(each.error_code, each.severity) for each in found] == [("SHAPE015", severity)]
