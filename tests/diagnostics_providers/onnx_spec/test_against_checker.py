"""Seeded structural faults, judged by onnx.checker and ONNX Runtime in both directions."""

import os
from random import Random

import onnx
import pytest
from onnx import helper

from onnx_doctor import diagnose
from tests.fixing import fixed, outputs
from tests.models import checker_accepts, parse

SEEDS = int(os.environ.get("STRUCTURE_SEEDS", "12"))
HEALTHY = """
main (bool c, float[2] x) => (float[2] y, float[1, 2] z) <float[2] w = {1, 2}, int64 n = {2}, float[2] sum> {
  [add] sum = Add(x, w)
  [leak] leaky = LeakyRelu<alpha = 0.5>(sum)
  [call] scaled = local.Outer<gain = 2.0>(leaky, x)
  [pick] picked = If(c) <
    then_branch = yes () => (float[2] p) <float[2] k = {3, 4}> { [m] m = Mul(scaled, k) [s] p = Sub(m, x) },
    else_branch = no () => (float[2] q) { q = Neg(scaled) }
  >
  [loop] y = Loop(n, "", picked) <body = step (int64 i, bool go, float[2] v) => (bool on, float[2] next) {
    on = Identity(go)
    next = Add(v, leaky)
  }>
  axes = Constant<value = int64[1] {0}>()
  [grow] z = Unsqueeze(y, axes)
}
<domain: "local", opset_import: ["" : 21, "local" : 1]>
Outer <gain> (a, b) => (r) {
  [inner] t = local.Inner<slope: float = @gain>(a)
  [join] r = Sub(t, b)
}
<domain: "local", opset_import: ["" : 21]>
Inner <slope: float = 0.25> (a) => (r) {
  u = Elu<alpha: float = @slope>(a)
  r = Softmax<axis = 0>(u)
}
"""
# The specification forbids these, and their rules are errors though both tools let some through.
STRICTER = {"ref-attr-outside-function", "attribute-ref-has-value"}


class Parts:
    """Random parts of a model. Raises `IndexError` where it has none of a kind."""

    def __init__(self, model, random):
        self.model, self.pick = model, random.choice
        inner = [entry.g for node in model.graph.node for entry in node.attribute if entry.HasField("g")]
        self.graph = self.pick([model.graph, model.graph, *inner])
        self.function = self.pick(model.functions)
        self.scope = self.pick([self.graph, self.graph, self.function])
        self.importer = self.pick([model, self.function])
        self.opset = self.pick(self.importer.opset_import)
        self.node = self.pick(self.scope.node)
        self.attribute = self.pick([entry for node in self.scope.node for entry in node.attribute] or [None])
        self.port = self.pick([*self.graph.input, *self.graph.output, *self.graph.value_info])
        self.name = self.pick(
            ["", "x", "w", "sum", "leaky", "scaled", "y", "m", "v", "a", "t", "r", "nowhere"]
        )

    def put(self, entries, value):
        entries[self.pick(range(len(entries)))] = value

    def drop(self, entries):
        del entries[self.pick(range(len(entries)))]

    def repeat(self, entries):
        entries.append(self.pick(entries))

    def set(self, message, field, *values):
        setattr(self.pick([message] if message else []), field, self.pick(values))

    def clear(self, message, *fields):
        self.pick([message] if message else []).ClearField(self.pick(fields))


MUTATIONS = {
    "rename operand": lambda at: at.put(at.node.input, at.name),
    "rename result": lambda at: at.put(at.node.output, at.name),
    "add operand": lambda at: at.node.input.append(at.name),
    "add result": lambda at: at.node.output.append(at.name),
    "drop operand": lambda at: at.drop(at.node.input),
    "drop result": lambda at: at.drop(at.node.output),
    "drop node": lambda at: at.drop(at.scope.node),
    "repeat node": lambda at: at.repeat(at.scope.node),
    "move node": lambda at: at.scope.node.append(at.scope.node.pop(at.pick(range(len(at.scope.node))))),
    "add dead node": lambda at: at.scope.node.append(helper.make_node("Abs", [at.name], ["dead"])),
    "name node": lambda at: at.set(at.node, "name", "add", "m", "join", "inner"),
    "change operator": lambda at: at.set(
        at.node, "op_type", "", "Rlu", "Upsample", "Swish", "Inner", "Outer"
    ),
    "change domain": lambda at: at.set(at.node, "domain", "", "ai.onnx", "ai.onnx.ml", "local", "other"),
    "change overload": lambda at: at.set(at.pick([at.node, at.function]), "overload", "v2"),
    "drop attribute": lambda at: at.drop(at.node.attribute),
    "repeat attribute": lambda at: at.repeat(at.node.attribute),
    "rename attribute": lambda at: at.set(at.attribute, "name", "", "other", "__note"),
    "retag attribute": lambda at: at.set(at.attribute, "type", 0, 1, 2, 4, 5, 7),
    "clear attribute": lambda at: at.clear(at.attribute, "type", "g", "t", "ref_attr_name"),
    "refer attribute": lambda at: at.set(at.attribute, "ref_attr_name", "gain", "slope", "other"),
    "rename port": lambda at: at.set(at.port, "name", at.name),
    "untype port": lambda at: at.clear(at.port, "type"),
    "hollow port": lambda at: at.clear(at.port.type.tensor_type, "elem_type", "shape"),
    "retype port": lambda at: at.set(at.port.type.tensor_type, "elem_type", 0, 99),
    "repeat port": lambda at: at.repeat(at.pick([at.model.graph.input, at.model.graph.output])),
    "unname graph": lambda at: at.clear(at.graph, "name"),
    "rename initializer": lambda at: at.set(at.pick(at.graph.initializer), "name", at.name),
    "drop initializer": lambda at: at.drop(at.graph.initializer),
    "change IR version": lambda at: at.set(at.model, "ir_version", -1, 0, 2, 3, 4, 7, 8),
    "change opset": lambda at: at.set(at.opset, "version", -1, 0, 2, 11, 13, 20, 22, 2**40),
    "respell opset": lambda at: at.set(at.opset, "domain", "ai.onnx", "other"),
    "drop opset": lambda at: at.drop(at.importer.opset_import),
    "repeat opset": lambda at: at.repeat(at.importer.opset_import),
    "clear function": lambda at: at.clear(at.function, "name", "domain", "attribute", "attribute_proto"),
    "rename function port": lambda at: at.put(at.pick([at.function.input, at.function.output]), at.name),
    "repeat function port": lambda at: at.repeat(at.pick([at.function.input, at.function.output])),
    "declare attribute": lambda at: at.function.attribute.append(at.pick(["gain", "slope"])),
    "retag default": lambda at: at.set(at.pick(at.function.attribute_proto), "type", 0, 2, 4),
    "drop function": lambda at: at.drop(at.model.functions),
    "repeat function": lambda at: at.repeat(at.model.functions),
}


def mutants(mutation):
    seen = set()
    for seed in range(SEEDS):
        model = parse(HEALTHY)
        try:
            MUTATIONS[mutation](Parts(model, Random(f"{mutation} {seed}")))
        except IndexError:
            continue
        if (encoded := model.SerializeToString()) not in seen:
            seen.add(encoded)
            yield model


def errors(model):
    return {message.rule.name for message in diagnose(model) if message.severity == "error"}


def outputs_if_it_runs(model):
    if any(node.op_type == "Constant" and node.domain == "local" for node in model.graph.node):
        return None  # ONNX Runtime takes a Constant of any domain for the standard one
    if any("" in node.output or "" in node.input[2:] for node in model.graph.node if node.op_type == "Loop"):
        return None  # ONNX Runtime crashes
    try:
        return outputs(model)
    except Exception:  # noqa: BLE001 - the runtime's exceptions share no base class
        return None


def test_the_unchanged_model_is_clean():
    model = parse(HEALTHY)
    assert checker_accepts(model)
    assert outputs(model)
    assert diagnose(model) == []


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_errors_and_fixes_agree_with_the_real_tools(mutation):
    models = list(mutants(mutation))
    assert models
    for model in models:
        text, found, is_valid = onnx.printer.to_text(model), errors(model), checker_accepts(model)
        results = outputs_if_it_runs(model) if is_valid else None
        assert "internal-error" not in found, text
        assert found or is_valid, f"missed:\n{text}"
        assert results is None or found <= STRICTER, f"false {found}:\n{text}"

        mended = fixed(model)
        remaining = errors(mended)
        assert remaining <= found, f"the fixes add {remaining - found}:\n{text}"
        assert remaining or checker_accepts(mended), f"invalid after the fixes:\n{text}"
        assert results is None or outputs(mended) == results, f"the fixes change the results:\n{text}"
