"""What `diff` says about small pairs of models, and whether it calls that breaking."""

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor import diff
from tests.command_line import save
from tests.models import parse, session


def changes(old, new, *kinds, **options):
    old, new = (parse(each) if isinstance(each, str) else each for each in (old, new))
    return [each for each in diff(old, new, **options)["changes"] if not kinds or each["kind"] in kinds]


def messages(*arguments, **options):
    return [each["message"] for each in changes(*arguments, **options)]


def graph(body, inputs="float[n,4] x", outputs="float[n,4] y", stored=""):
    return f"main ({inputs}) => ({outputs}) {stored and f'<{stored}>'} {{ {body} }}"


def ports(inputs="float[n,4] x", outputs="float[n,4] y", body="y = Identity(x)"):
    return graph(body, inputs, outputs)


TWO = "a = Relu(x) b = Neg(x)"


@pytest.mark.parametrize(
    ("old", "new", "message", "breaking"),
    [
        (ports(), ports("float[n,4] z", body="y = Identity(z)"), "Input 'z' was named 'x'.", True),
        (ports(), ports(outputs="float[n,4] z", body="z = Identity(x)"), "Output 'z' was named 'y'.", True),
        (ports("float[n,4] x, bool z"), ports(), "Input 'z' is gone.", True),
        (ports(), ports("float[n,4] x, bool z"), "Input 'z' (bool[]) is new, and required.", True),
        (ports(), ports("float[n,4] x, float z = {1}"), "is new, and has a default.", False),
        (ports("float[n,4] x, float z = {1}"), ports("float[n,4] x, float z"), "is required now.", True),
        (
            ports(),
            ports("double[n,4] x", "double[n,4] y"),
            "was float32[n,4], and is now float64[n,4].",
            True,
        ),
        (ports(), ports("float[1,4] x"), "Input 'x' was float32[n,4], and is now float32[1,4].", True),
        (ports("float[1,4] x"), ports(), "Input 'x' was float32[1,4], and is now float32[n,4].", False),
        (ports(), ports("float[m,4] x", "float[m,4] y"), "and is now float32[m,4].", False),
        (ports(), ports(outputs="float[n,4] y, float[n,4] x"), "Output 'x' (float32[n,4]) is new.", False),
        (
            graph(TWO, outputs="float[n,4] a, float[n,4] b"),
            graph(TWO, outputs="float[n,4] b, float[n,4] a"),
            "The outputs have another order: 'a' is at 1 and 'b' is at 0.",
            True,
        ),
        (ports("float[n,4] x, bool z"), ports("bool z, float[n,4] x"), "inputs have another order", False),
        (
            ports(outputs="float[?,?] y"),
            ports(outputs="float[?,?] y", body="y = Concat<axis=1>(x, x)"),
            "Output 'y' comes out as float32[n,8], and came out as float32[n,4].",
            True,
        ),
    ],
)
def test_the_interface(old, new, message, breaking):
    first, *_ = found = changes(old, new, "interface")
    assert message in first["message"]
    assert any(each["breaking"] for each in found) == breaking


TURN = "y = Transpose(x)"
MEAN = "y = ReduceMean<axes=[0]>(x)"


@pytest.mark.parametrize(
    ("old", "new", "breaking"),
    [
        (("[n,m]", "[n,m]"), ("[m,n]", "[n,m]", TURN), ["input"]),
        (("[n,m]", "[n,m]"), ("[n,m]", "[m,n]", TURN), ["output"]),
        (("[?,?]", "[?,?]"), ("[?,?]", "[?,?]", TURN), ["output"]),
        (("[s0,s1]", "[s0,s1]"), ("[s1,s0]", "[s0,s1]", TURN), ["output"]),
        (("[s0,s1]", "[s0,s1]"), ("[s1,s0]", "[s1,s0]"), []),
        (("[n,m]", "[n,m]"), ("[n,m]", "[1,m]", MEAN), ["output"]),
        (("[n,m]", "[?,?]"), ("[n,m]", "[?,?]", MEAN), ["output"]),
        (("[n,4]", "[n,?]"), ("[n,4]", "[n,4]"), []),
    ],
)
def test_axes_that_change_places_or_become_fixed(old, new, breaking):
    old, new = (parse(ports(f"float{x} x", f"float{y} y", *body), 17) for x, y, *body in (old, new))
    found = [each["location"] for each in changes(old, new, "interface") if each["breaking"]]
    assert found == [{"input": "graph:input/0(x)", "output": "graph:output/0(y)"}[each] for each in breaking]


def test_a_size_is_not_named_where_it_has_no_part():
    body = "half = MaxPool<kernel_shape=[2], strides=[2]>(x) twice = Concat<axis=2>(half, half) y = {}"
    old, new = (
        graph(body.format(last), "float[batch,1,n] x", "float[batch,2,?] y")
        for last in ("Concat<axis=1>(twice, x)", "Concat<axis=1>(twice, twice)")
    )
    [message] = messages(old, new, "sizes")
    assert ("refused n=" in message, "batch" in message) == (True, False)


def positions(rows):
    body = """
        length = Shape(x)
        zero = Constant<value_ints=[0]>()
        cut = Slice(table, zero, length)
        y = Add(x, cut)
    """
    model = parse(graph(body, "float[tokens] x", "float[tokens] y"))
    model.graph.initializer.append(numpy_helper.from_array(np.arange(rows, dtype=np.float32), "table"))
    return model


def test_narrower_sizes_break_at_a_size_that_the_runtime_confirms():
    [change] = changes(positions(512), positions(128), "sizes")
    assert change["breaking"]
    assert "accepted 1..512, and now 1..128. It fails with tokens=129" in change["message"]
    feed = {"x": np.zeros(129, np.float32)}
    session(positions(512)).run(None, feed)
    with pytest.raises(Exception, match="broadcast"):
        session(positions(128)).run(None, feed)


def test_both_models_are_costed_at_the_same_sizes():
    fixed, free = (parse(graph("y = Relu(x)", f"float[1,{n}] x", f"float[1,{n}] y")) for n in (7, "seq"))
    for pair in (
        (positions(512), positions(16)),
        (positions(16), positions(512)),
        (fixed, free),
        (free, fixed),
    ):
        summary = diff(*pair)["summary"]
        assert summary["old"]["flops"] == summary["new"]["flops"] > 0


def test_wider_sizes_do_not_break():
    found = changes(positions(128), positions(512))
    assert "accepted 1..128, and now 1..512" in found[0]["message"]
    assert not any(each["breaking"] for each in found)


def test_ranges_are_left_out_where_they_would_not_show_the_size():
    body = """
        small = MaxPool<kernel_shape=[1], strides=[{0}]>(x)
        times = Constant<value_ints=[1, 1, {0}]>()
        large = Tile(small, times)
        half = MaxPool<kernel_shape=[1], strides=[{1}]>(x)
        twice = MaxPool<kernel_shape=[1], strides=[{1}]>(large)
        y = Concat<axis=1>(half, twice)
    """
    old, new = (graph(body.format(*each), "float[1,1,n] x", "float[1,2,?] y") for each in ((4, 2), (2, 1)))
    assert messages(old, new, "sizes")[0].startswith(
        "Axis 'n' refuses sizes that it accepted. It fails with n=3"
    )


def test_a_requirement_that_is_new_and_undecided_is_shown():
    old, new = (graph(body, "float[n] x", "float[?] y") for body in ("y = Relu(x)", "y = custom.Op(x)"))
    [change] = changes(old, new, "sizes")
    assert ("could not be decided" in change["message"], change["breaking"]) == (True, False)


def test_given_sizes_do_not_hide_narrower_ones():
    assert changes(positions(512), positions(128), "sizes", dims={"tokens": 8})[0]["breaking"]


@pytest.mark.parametrize(("rows", "breaking"), [(3, True), (5, False)])
def test_a_table_of_another_length(rows, breaking):
    old, new = (
        graph("y = Gather(t, x)", "int64[n] x", "float[n] y", f"float[{n}] t = {{{', '.join('1' * n)}}}")
        for n in (4, rows)
    )
    [change] = changes(old, new, "sizes")
    assert f"values 0..3, and now 0..{rows - 1}" in change["message"]
    assert change["breaking"] == breaking


def test_an_input_whose_default_has_a_lower_rank():
    old, new = (parse(ports(f"float[{shape}] x", "float[?] y")) for shape in ("n", "n,m"))
    for model in (old, new):
        model.graph.initializer.append(numpy_helper.from_array(np.ones(2, np.float32), "x"))
    assert changes(old, new, "interface")[0]["breaking"]


def test_axes_that_could_differ_and_now_cannot():
    old, new = (
        graph("a = Relu(x) b = Neg(z)", f"float[n] x, float[{m}] z", f"float[n] a, float[{m}] b")
        for m in "mn"
    )
    assert [each["breaking"] for each in changes(old, new, "sizes")] == [True]


def test_versions_break_only_for_a_named_target():
    old, new = parse(ports(), 17, 8), parse(ports(), 21, 10)
    found = changes(old, new)
    assert [(each["kind"], each["breaking"]) for each in found] == [("version", False)] * 3
    assert "The oldest known ONNX Runtime that loads it" in found[-1]["message"]
    first = changes(old, new, "version", targets=["onnxruntime@1.17"])[0]
    assert (first["breaking"], "'refused'" in first["message"]) == (True, True)


def test_a_model_that_no_release_loads_any_more_breaks():
    old, new = (graph("y = Erf(x)", f"{dtype}[2] x", f"{dtype}[2] y") for dtype in ("float", "bfloat16"))
    session(parse(old))
    with pytest.raises(Exception, match="NOT_IMPLEMENTED"):
        session(parse(new))
    assert [each["breaking"] for each in changes(old, new, "version") + changes(new, old, "version")] == [
        True,
        False,
    ]


CHAIN = "[a] a = Relu(x) [b] b = Softmax(a) [c] y = Sub(b, x)"


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        ("Softmax(", "Softmax<axis=0>(", ["Changed Softmax 'b': 'axis' was -1, and is now 0."]),
        ("Softmax(", "Softmax<axis=-1>(", []),
        ("Softmax", "Tanh", ["Changed Tanh 'b': it was Softmax, and is now Tanh."]),
        ("(b, x)", "(x, b)", ["Changed Sub 'c': inputs 0 and 1 are swapped."]),
        ("(b, x)", "(b, a)", ["Changed Sub 'c': input 1 was 'x', and is now 'a'."]),
        (
            "[b] b = Softmax(a)",
            "[d] d = Neg(a) [b] b = Softmax(d)",
            ["Added Neg 'd', which reads 'a'.", "Changed Softmax 'b': input 0 was 'a', and is now 'd'."],
        ),
        (
            "[a] a = Relu(x) [b] b = Softmax(a)",
            "[b] b = Softmax(x)",
            ["Removed Relu 'a', which read 'x'.", "Changed Softmax 'b': input 0 was 'a', and is now 'x'."],
        ),
    ],
)
def test_structure(was, now, expected):
    assert messages(graph(CHAIN), graph(CHAIN.replace(was, now)), "structure") == expected


def test_other_operators_in_a_chain_of_equal_nodes_with_other_names():
    def chain(stem, operators):
        names = ["x", *(f"{stem}{at}" for at in range(len(operators) - 1)), "y"]
        return graph(" ".join(f"{names[at + 1]} = {op}({names[at]})" for at, op in enumerate(operators)))

    found = messages(chain("a", ["Neg"] * 44), chain("b", (["Neg"] * 10 + ["Abs"]) * 4), "structure")
    assert sum(each.startswith(("Changed Abs", "Added Abs")) for each in found) == 4
    assert len(found) <= 8  # here a substitution may also be read as one node added and one removed


def test_a_change_in_a_branch_or_a_function_is_located_there():
    text = """
        main (bool c, float[2] x) => (float[2] y) {
            y = If(c) <
                then_branch = t () => (float[2] a) { a = Relu(x) },
                else_branch = e () => (float[2] b) { b = local.F(x) }
            >
        }
        <domain: "local", opset_import: ["": 21]> F (p) => (q) { q = Neg(p) }
    """
    branch, function = changes(text, text.replace("Relu", "Abs").replace("Neg", "Exp"))
    assert "then_branch" in branch["location"]
    assert function["location"].startswith("function")
    assert {each["kind"] for each in changes(text, text.replace("F(", "G(").replace(" F ", " G "))} == {
        "metadata"
    }


def weighted(array):
    model = parse(graph("y = Add(x, w)", "float[4] x", "float[4] y"))
    model.graph.initializer.append(numpy_helper.from_array(np.asarray(array, np.float32), "w"))
    return model


@pytest.mark.parametrize(
    ("values", "words"),
    [([1, 2.5, 3, 2], "2 of 4 values differ, by at most 2."), ([1, 2, 3, np.nan], "an infinity or a NaN")],
)
def test_values_are_measured_on_request(values, words):
    old, new = weighted([1, 2, 3, 4]), weighted(values)
    assert "was [1,2,3,4], and is now [1,2" in messages(old, new, "weight")[0]
    assert words in messages(old, new, "weight", weights=True)[0]
    assert changes(new, new, weights=True) == []


def test_a_scalar_is_always_compared():
    assert "was 1, and is now 0.5" in messages(weighted(1), weighted(0.5), "weight")[0]


def test_where_and_how_a_weight_is_stored_is_no_change(tmp_path):
    values = np.linspace(0, 1, 4000, dtype=np.float32).reshape(-1, 4)
    raw, typed, node = (parse(graph("y = Add(x, w)", "float[4] x", "float[1000,4] y")) for _ in range(3))
    raw.graph.initializer.append(numpy_helper.from_array(values, "w"))
    typed.graph.initializer.append(helper.make_tensor("w", TensorProto.FLOAT, values.shape, values.ravel()))
    node.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=raw.graph.initializer[0]))
    inline = save(tmp_path / "inline.onnx", raw)
    onnx.save(raw, tmp_path / "external.onnx", save_as_external_data=True)
    for other in (typed, node, tmp_path / "external.onnx", ir.load(inline)):
        assert changes(inline, other, "structure", "weight", weights=True) == []


def test_a_new_error_breaks_and_a_resolved_one_does_not():
    good, bad = graph("y = Softmax(x)"), graph("y = Softmax<axis=5>(x)")
    [new], [gone] = changes(good, bad, "finding"), changes(bad, good, "finding")
    assert (new["breaking"], new["message"][:9]) == (True, "New error")
    assert (gone["breaking"], gone["message"][:14]) == (False, "Resolved error")


def test_a_finding_follows_its_node_to_another_name():
    old, new = (graph(f"[{name}] {name} = Softmax<axis=5>(x) y = Relu({name})") for name in "ab")
    assert {each["kind"] for each in changes(old, new)} == {"metadata"}


def test_metadata():
    old, new = parse(ports()), parse(ports())
    new.metadata_props.add(key="licence", value="MIT")
    new.graph.node[0].doc_string = "Copies."
    assert messages(old, new) == [
        "The metadata 'licence' was not set, and is now 'MIT'.",
        "Other doc strings or metadata in 1 place: the doc string has changed.",
    ]


def test_what_is_no_model_raises(tmp_path):
    (tmp_path / "page.onnx").write_text("<html>")
    with pytest.raises(ValueError, match="HTML"):
        diff(parse(ports()), tmp_path / "page.onnx")
