"""Names, references and order."""

import onnx
import pytest

from onnx_doctor import diagnose
from tests.fixing import assert_mended, fixed, messages, outputs
from tests.models import checker_accepts, found, parse, session


def graph(body, ports="(float[2] x) => (float[2] y)"):
    return parse(f"main {ports} {{ {body} }}")


def branching(then_branch, before="", after=""):
    branches = f"then_branch = yes {then_branch}, else_branch = no () => (float[2] q) {{ q = Neg(x) }}"
    return graph(f"{before} y = If(c) <{branches}> {after}", "(bool c, float[2] x) => (float[2] y)")


def test_an_unnamed_graph_with_an_unknown_operator_gets_three_findings():
    model = graph("a = Relu(x) b = MyCustomOp(a) y = Relu(b)")
    model.graph.name = ""
    assert [message.error_code for message in diagnose(model)] == ["ONNX001", "ONNX019", "ONNX020"]


def test_a_missing_name_is_reported_once_with_the_nearest():
    model = graph("hidden = Relu(x) a = Neg(hiden) y = Add(a, hiden)")
    assert [message.message for message in diagnose(model)] == [
        "Neg and 1 other node read 'hiden', which is no input, initializer or node output. "
        "Did you mean 'hidden'?"
    ]


def test_the_nearest_name_is_found_among_thousands():
    chain = " ".join(f"layer_{n + 1}_out = Relu(layer_{n}_out)" for n in range(3000))
    model = graph(f"layer_0_out = Relu(x) {chain} y = Relu(lyer_1234_out)")
    assert messages(model, "unknown-node-input")[0].endswith("Did you mean 'layer_1234_out'?")


def test_a_name_from_a_subgraph_is_out_of_scope():
    model = branching("() => (float[2] p) { p = Relu(x) }", after="z = Neg(p)")
    assert "then_branch:node/0(Relu) is in another scope" in messages(model, "unknown-node-input")[0]


def test_sorting_is_stable_and_counts_what_subgraphs_read():
    then_branch = "() => (float[2] p) { p = Add(late, first) }"
    broken = branching(then_branch, before="first = Abs(x)", after="late = Relu(x)")
    assert found(broken) == ["unsorted-graph-nodes"]
    result = assert_mended(broken, branching(then_branch, before="first = Abs(x) late = Relu(x)"))
    assert [node.op_type for node in result.graph.node] == ["Abs", "Relu", "If"]


def test_a_cycle_is_not_also_unsorted_and_has_no_fix():
    model = graph("[merge] t = Add(x, y) [back] y = Relu(t)")
    assert found(model, "error", "warning", "info") == ["graph-cycle"]
    assert "Add 'merge' and Relu 'back' depend on one another" in messages(model, "graph-cycle")[0]
    assert fixed(model, unsafe=True) == model


@pytest.mark.parametrize(
    "body",
    [
        "t = Relu(x) u = Neg(t) t = Exp(u) y = Neg(t)",
        "y = Relu(x) u = Neg(y) t = Exp(u) y = Neg(t)",
        "x = Relu(x) x = Neg(x) x = Exp(x) y = Neg(x)",
        "y = Relu(x) y = Neg(y) y = Exp(y) y = Neg(y)",
    ],
)
def test_a_name_that_is_reused_in_sequence_is_renamed(body):
    result = assert_mended(graph(body), graph("a = Relu(x) b = Neg(a) c = Exp(b) y = Neg(c)"))
    assert [port.name for port in (*result.graph.input, *result.graph.output)] == ["x", "y"]


@pytest.mark.parametrize(
    "model",
    [
        graph("t = Relu(x) t = Tanh(x) y = Add(t, t)"),
        graph("y = Relu(x) y = Tanh(x)"),
        graph("x = Relu(x)", "(float[2] x) => (float[2] x)"),
    ],
)
def test_an_ambiguous_name_is_left_alone(model):
    assert len(found(model)) == 1
    assert fixed(model, unsafe=True) == model


def test_a_subgraph_that_overwrites_an_outer_name_is_mended():
    broken = branching("() => (float[2] t) { t = Neg(t) }", before="t = Relu(x)")
    assert found(broken) == ["graph-ssa-violation"]
    assert_mended(broken, branching("() => (float[2] p) { p = Neg(t) }", before="t = Relu(x)"))


def test_branches_may_reuse_each_others_names_and_later_ones():
    model = branching("() => (float[2] q) { y = Relu(x) q = Neg(y) }")
    assert checker_accepts(model)
    assert diagnose(model) == []


def test_duplicate_node_names_stop_onnx_runtime_unless_one_is_a_constant():
    broken = graph("[n] t = Relu(x) [n] u = Neg(t) [n_1] y = Neg(u)")
    with pytest.raises(Exception, match="same node name"):
        session(broken)
    result = assert_mended(broken, graph("y = Relu(x)"))
    assert [node.name for node in result.graph.node] == ["n", "n_2", "n_1"]

    tolerated = graph("[n] t = Constant<value_float = 1.0>() [n] y = Add(x, t)")
    assert outputs(tolerated)
    assert (found(tolerated), found(tolerated, "info")) == ([], ["duplicate-node-name"])


def test_an_outer_value_as_a_branch_output_gets_an_identity():
    assert_mended(branching("() => (float[2] x) {}"), graph("y = Identity(x)"))


def test_a_branch_that_returns_one_value_twice_gets_an_identity():
    def twice(second, nodes):
        branch = f"() => (float[2] p, float[2] {second}) {{ p = Neg(x) {nodes} }}"
        body = f"y, z = If(c) <then_branch = a {branch}, else_branch = b {branch}>"
        return graph(body, "(bool c, float[2] x) => (float[2] y, float[2] z)")

    assert found(twice("p", "")) == ["duplicate-graph-output"] * 2
    assert_mended(twice("p", ""), twice("q", "q = Neg(x)"), unsafe=True)


def test_no_identity_is_added_for_a_type_that_the_opset_has_none_for():
    branch = "() => (seq(float[2]) s) {}"
    body = f"y = If(c) <then_branch = a {branch}, else_branch = b {branch}>"
    model = parse(f"main (bool c, seq(float[2]) s) => (seq(float[2]) y) {{ {body} }}", opset=13)
    assert found(model) == ["output-needs-identity"] * 2
    assert fixed(model) == model


def test_blank_results_are_named_unless_they_are_optional():
    assert diagnose(graph('y, "" = Dropout(x)')) == []
    top = "k = Constant<value_ints = [2]>() y, {} = TopK(x, k)"
    assert found(graph(top.format('""')), "error") == ["empty-value-name"]
    assert_mended(graph(top.format('""')), graph(top.format("places")))


def test_an_unnamed_output_is_named_with_the_one_result_that_it_can_be():
    broken = graph('"" = Relu(x)', '(float[2] x) => (float[2] "")')
    assert found(broken) == ["empty-value-name"]
    assert_mended(broken, graph("y = Relu(x)"))
    ambiguous = graph('"" = Relu(x) "" = Neg(x)', '(float[2] x) => (float[2] "")')
    assert fixed(ambiguous, unsafe=True) == ambiguous


def test_an_undefined_element_type_stops_onnx_runtime_and_is_inferred():
    model = graph("t = Relu(x) y = Neg(t)", "(float[2] x) => (float[2] y) <float[2] t>")
    healthy = onnx.load_from_string(model.SerializeToString())
    model.graph.value_info[0].type.tensor_type.elem_type = 0
    with pytest.raises(Exception, match="Invalid tensor data type"):
        session(model)
    assert assert_mended(model, healthy) == healthy


def test_an_undefined_element_type_that_no_tool_reads_is_a_warning():
    model = graph("y = Relu(x)", "(float[2] x) => (float[2] y) <float[2] y>")
    model.graph.value_info[0].type.tensor_type.elem_type = 0
    assert checker_accepts(model)
    assert outputs(model)
    assert (found(model, "error"), found(model, "warning")) == ([], ["undefined-value-dtype"])


@pytest.mark.parametrize("word", ["grph", "nodenm", "valu", "dimn", "prdcr", "dcmnt", "mtdt", "dntt"])
def test_text_that_is_not_utf8_is_an_error_wherever_it_is(word):
    model = parse("grph (float[dimn] x) => (float[dimn] y) { [nodenm] valu = Relu(x) y = Neg(valu) }")
    model.producer_name, model.graph.node[1].doc_string = "prdcr", "dcmnt é"
    model.graph.input[0].type.denotation = "dntt"
    model.metadata_props.add(key="key", value="mtdt")
    assert diagnose(model) == []
    model.ParseFromString(model.SerializeToString().replace(word.encode(), word.encode()[:-1] + b"\xff"))
    assert not checker_accepts(model)
    assert set(found(model)) == {"invalid-utf8"}


def test_only_identical_metadata_is_merged():
    model = graph("y = Relu(x)")
    for key, value in ["a1", "b1", "a1", "b2"]:
        model.metadata_props.add(key=key, value=value)
    assert [entry.key + entry.value for entry in fixed(model).metadata_props] == ["a1", "b1", "b2"]
