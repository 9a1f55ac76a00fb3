import pytest

from onnx_doctor import diagnose
from tests.fixing import assert_mended, fixed, messages, outputs
from tests.models import found, parse

RELU = "main (float[2] x) => (float[2] y) { y = Relu(x) }"
TRACE = (
    'File "/home/user/net.py", line 4, in forward\n    return relu(x)\n  File "/opt/nn.py", line 9, in relu'
)


def test_an_input_that_feeds_only_dead_nodes_is_unused():
    model = parse("main (float[2] x, float[2] mask) => (float[2] y) { t = Neg(mask) y = Relu(x) }")
    assert "only unused nodes read it" in messages(model, "unused-input")[0]
    assert len(fixed(model).graph.input) == 2
    assert fixed(model, unsafe=True) == parse(RELU)


def test_an_input_that_is_an_output_is_used():
    assert diagnose(parse("main (float[2] x) => (float[2] x) {}")) == []


def test_initializers_leave_the_inputs_only_from_ir_4():
    text = "main (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }"
    assert diagnose(parse(text, opset=8, ir_version=3)) == []
    model = parse(text)
    assert fixed(model) == model
    assert [port.name for port in assert_mended(model, model, unsafe=True).graph.input] == ["x"]


def test_a_duplicate_output_goes_only_with_unsafe_fixes():
    model = parse("main (float[2] x) => (float[2] y, float[2] y) { y = Relu(x) }")
    assert fixed(model) == model
    assert fixed(model, unsafe=True) == parse(RELU)


def branching(call):
    branches = (
        f"then_branch = a () => (float[2] t) {{ t = {call} }}, else_branch = b () => (e) {{ e = Abs(w) }}"
    )
    return f"c = Constant<value = bool {{1}}>() z = If<{branches}>(c)"


@pytest.mark.parametrize(
    ("body", "is_constant"),
    [
        ("z = Neg(w)", True),
        ("t = Constant<value_float = 2.0>() z = Mul(t, w)", True),
        ("z = Mul(x, w)", False),
        ("z = RandomUniformLike(w)", False),
        ("z = Dropout(w)", True),
        (branching("Neg(w)"), True),
        (branching("Neg(x)"), False),
        (branching("RandomUniformLike(w)"), False),
        ("z = custom.Clock(w)", False),
    ],
)
def test_constant_outputs(body, is_constant):
    model = parse(
        f"main (float[2] x) => (float[2] y, float[2] z) <float[2] w = {{1, 2}}> {{ y = Relu(x) {body} }}"
    )
    assert found(model) == ["constant-output"] * is_constant


def test_a_placeholder_is_one_finding_for_all_its_axes():
    model = parse("main (float[None, None] x) => (float[None, ?] y) { y = Relu(x) }")
    assert messages(model, "placeholder-dimension-name") == [
        "The placeholder 'None' is the name of axis 0 of 'x', axis 1 of 'x' and axis 0 of 'y', "
        "which declares them equal."
    ]


def test_traces_are_one_finding_with_their_size_and_first_place():
    model = parse("main (float[2] x) => (float[2] y) { s = Abs(x) [first] t = Neg(s) y = Relu(t) }")
    for node in model.graph.node[1:]:
        node.metadata_props.add(key="namespace", value="net/relu")
        node.metadata_props.add(key="pkg.torch.onnx.stack_trace", value=TRACE)
    (message,) = diagnose(model)
    assert message.location == "graph:node/1(first)"
    assert f"take {2 * len(TRACE)} bytes in 2 places" in message.message
    assert fixed(model) == model
    stripped = fixed(model, unsafe=True)
    assert [entry.key for node in stripped.graph.node for entry in node.metadata_props] == ["namespace"] * 2


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (TRACE, ""),
        (f"A classifier.\n{TRACE}\nTrained for a week.", "A classifier.\nTrained for a week."),
        ("/usr/lib/torch/nn/functional.py(1370): linear\n<stdin>(1): <module>\n", ""),
        ('{"data": "/home/user/coco.yaml", "size": 640}', '{"data": "~/coco.yaml", "size": 640}'),
        ("from /Users/user/net.pt", "from ~/net.pt"),
        (r"from C:\Users\A User\net.pt", r"from ~\net.pt"),
        ("from /root/net.pt", "from ~/net.pt"),
        ("See https://example.com/home/models and level2/root/conv.", None),
        ("Users call net.py(x) on a file.", None),
    ],
)
def test_stripping_keeps_the_rest_of_the_text(text, kept):
    model = parse(RELU)
    model.doc_string = text
    assert len(diagnose(model)) == (kept is not None)
    assert fixed(model, unsafe=True).doc_string == (text if kept is None else kept)


def test_stripping_keeps_bytes_that_are_not_utf8():
    model = parse(RELU)
    model.doc_string = "cafe /home/user/net.pt"
    model.ParseFromString(model.SerializeToString().replace(b"cafe", b"caf\xe9"))
    assert fixed(model, unsafe=True).doc_string == b"caf\xe9 ~/net.pt"


@pytest.mark.parametrize(
    ("text", "opset", "needed"),
    [
        (RELU, 13, 7),
        ("main (float[2] x) => (float[2] y) <float w = {1}> { y = Add(x, w) }", 8, 4),
        (
            "main (float[2] x) => (float[2] y) { y = local.F(x) }"
            '<domain: "local", opset_import: ["" : 13]> F <k: int = 0> (a) => (b) { b = Relu(a) }',
            13,
            9,
        ),
    ],
)
def test_the_ir_version_is_lowered_only_on_request(text, opset, needed):
    model = parse(text, opset, ir_version=10)
    assert diagnose(model) == []
    lowered = fixed(model, "ir-version-higher-than-needed", unsafe=True)
    assert lowered.ir_version == needed
    assert outputs(lowered) == outputs(model)


def test_nodes_are_named_only_on_request():
    model = parse("main (float[2] x) => (float[2] y) { t = Relu(x) [Relu_0] y = Relu(t) }")
    assert fixed(model) == model
    assert [node.name for node in fixed(model, "unnamed-node").graph.node] == ["Relu_0_1", "Relu_0"]


def test_metadata_keeps_what_is_no_home_directory():
    model = parse(RELU)
    model.metadata_props.add(key="source", value="/home/user/net.pt")
    assert fixed(model, "stack-trace-or-local-path", unsafe=True).metadata_props[0].value == "~/net.pt"


@pytest.mark.parametrize(("name", "count"), [("t", 0), ("local::F/b", 0), ("gone", 1)])
def test_value_info_may_describe_a_value_of_a_subgraph_or_a_function(name, count):
    model = parse(
        f"main (float[2] w) => (float[2] z) {{ {branching('local.F(w)')} }}"
        '<domain: "local", opset_import: ["" : 21]> F (a) => (b) { b = Relu(a) }'
    )
    model.graph.value_info.add(name=name, type=model.graph.input[0].type)
    assert len(messages(model, "orphan-value-info")) == count
