"""Which new errors keep a fix from being written."""

import onnx
import pytest

from onnx_doctor.checking.repair import fix_file
from onnx_doctor.lint.finding import Finding
from onnx_doctor.storage.reader import read_model
from tests.checking.test_repair import RULES, selecting
from tests.compose.running import save
from tests.models import found, parse

PORTS = "g (float[2,3] x, float[4] z) => (float[2,3] y)"


def repaired(tmp_path, model, find=None):
    path = save(parse(model) if isinstance(model, str) else model, tmp_path / "m.onnx")
    return fix_file(read_model(path), find or selecting()), onnx.load(path)


@pytest.mark.parametrize(
    ("body", "uncovered"),
    [
        ("y = Softmax<axis = 5.0>(x)", "axis-out-of-range"),
        ("t = LeakyRelu<alpha = 1>(x)  u = Neg(t)  y = Add(u, z)", "broadcast-mismatch"),
    ],
)
def test_an_error_that_was_hidden_is_reported_and_the_fix_is_written(body, uncovered, tmp_path):
    model = parse(f"{PORTS} {{ {body} }}")
    assert found(model, "error") == ["attribute-type-mismatch"]
    outcome, written = repaired(tmp_path, model)
    assert (outcome.refusal, outcome.notes, found(written, "error")) == (None, (), [uncovered])


def test_an_error_passes_to_the_next_node_when_the_first_is_removed(tmp_path):
    model = parse(f"{PORTS} {{ dead = custom.A(x)  y = custom.B(x) }}")
    del model.opset_import[1:]
    outcome, written = repaired(tmp_path, model)
    assert (outcome.notes, len(written.graph.node)) == ((), 1)


def naming_nodes(spoil):
    """The default rules, and one whose fix names each node and may `spoil` it."""

    def name_it(node):
        node.proto.name = node.op_type
        spoil(node)

    def find(model):
        nodes = [node for node in model.nodes if not node.name]
        rule = RULES["META008"]
        own = [Finding(node, "No name.", fix=lambda _, node=node: name_it(node), rule=rule) for node in nodes]
        return [*selecting()(model), *own]

    return find


@pytest.mark.parametrize(
    "spoil",
    [
        lambda node: node.op_type == "Abs" and node.proto.input.append("x"),
        lambda node: node.op_type == "Abs" and node.proto.input.__setitem__(0, "nothing"),
        lambda node: node.op_type == "Abs" and node.proto.input[7],
    ],
)
def test_one_bad_fix_holds_back_no_other(spoil, tmp_path):
    body = "a = LeakyRelu<alpha = 1>(x)  b = Neg(a)  c = Abs(b)  y = Relu(c)  dead = Exp(x)"
    text = f"g (float[2] x) => (float[2] y) {{ {body} }}"
    outcome, written = repaired(tmp_path, text, naming_nodes(spoil))
    assert [node.name for node in written.graph.node] == ["LeakyRelu", "Neg", "", "Relu"]
    assert (found(written), outcome.refusal, len(outcome.remaining)) == ([], None, 1)
    assert "META008" in outcome.notes[0]


def test_a_fix_that_mends_one_error_may_not_break_a_node_behind_it(tmp_path):
    def find(model):
        first, second = (node.proto for node in model.nodes)

        def fix(editor):
            del first.attribute[:]
            second.op_type = "Add"

        return [Finding(model.nodes[0], "Odd.", fix=fix, rule=RULES["ONNX049"])] * len(first.attribute)

    outcome, written = repaired(tmp_path, f"{PORTS} {{ t = LeakyRelu<alpha = 1>(x)  y = Neg(t) }}", find)
    assert "would cause an error" in outcome.refusal
    assert written.graph.node[1].op_type == "Neg"
