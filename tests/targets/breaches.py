"""Models that break the specification in the ways that some target tolerates, and in ways close to those."""

import contextlib

import onnx

from onnx_doctor import RuleRegistry
from onnx_doctor.targets.names import TARGETS
from tests.rule_examples import example

_VECTOR = "main (float[2] x) => (float[2] y)"


def _text(graph, opsets='"" : 21'):
    return f"<ir_version: 10, opset_import: [{opsets}]> {graph}"


def _in_branch(branch):
    other = "b () => (float[2] v) { v = Neg(x) }"
    nodes = f"z = If<then_branch = a () => {branch}, else_branch = {other}>(c) y = Relu(z)"
    return _text(f"main (bool c, float[2] x) => (float[2] y) {{ {nodes} }}")


def _scan(ports):
    body = f"b {ports} {{ o = Neg(i) }}"
    return _text(f"main (float[4,2] x) => (float[4,2] y) {{ y = Scan<num_scan_inputs=1, body={body}>(x) }}")


def _call(node, outer, inner):
    function = f'<domain: "local", opset_import: ["" : {inner}]> F (a) => (b) {{ b = {node}(a) }}'
    return _text(f"{_VECTOR} {{ y = local.F(x) }} {function}", f'"" : {outer}, "local" : 1')


VARIANTS = {
    "stale-value-info": _text(f"{_VECTOR} <float[7] a> {{ a = Relu(x) s = Shape(a) y = Reshape(x, s) }}"),
    "stale-constant": _text(
        f"{_VECTOR} <float w> {{ w = Constant<value = float[1] {{1}}>() y = Add(x, w) }}"
    ),
    "stale-output-that-is-read": _text(
        "main (float[2] x) => (float[3] a, float[2] y) { a = Relu(x) y = Neg(a) }"
    ),
    "stale-input-with-default": _text(
        "main (float[2] x, float[3] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }"
    ),
    "flat-signal": _text(
        'main (float[1,64] x) => (float[?,?,?,?] y) <int64 s = {8}, int64 n = {16}> { y = STFT(x, s, "", n) }'
    ),
    "stale-type": _text(f"{_VECTOR} <double[2] a> {{ a = Relu(x) y = Neg(a) }}"),
    "stale-branch-output": _in_branch("(float[3] u) { u = Neg(x) }"),
    "stale-scan-input": _scan("(float[3] i) => (float[2] o)"),
    "stale-scan-output": _scan("(float[2] i) => (float[3] o)"),
    "unsorted-branch": _in_branch("(float[2] u) { u = Neg(t) t = Neg(x) }"),
    "unknown-attribute-in-branch": _in_branch("(float[2] u) { u = Neg<other = 1>(x) }"),
    "unimported-contrib": _text(f"{_VECTOR} {{ y = com.microsoft.Gelu(x) }}"),
    "unimported-contrib-in-branch": _in_branch("(float[2] u) { u = com.microsoft.Gelu(x) }"),
    "contrib-in-default-domain": _text(f"{_VECTOR} {{ y = SimplifiedLayerNormalization(x, x) }}"),
    "operator-before-its-opset": _text(f"{_VECTOR} {{ y = LayerNormalization(x, x, x) }}", '"" : 13'),
    "deprecated-but-kept": _text(
        "main (float[1,2,2] x, float[2] w) => (float[1,2,2] y) { y = GroupNormalization<num_groups=2>(x, w, w) }",
        '"" : 18',
    ),
    "only-another-opset": _text(f"{_VECTOR} {{ y = Neg(x) }}", '"ai.onnx.ml" : 1'),
    "function-with-a-lost-attribute": _call("Softmax<axis = 0>(a) c = ReduceMean<axes = [0]>", 18, 13),
    "function-with-a-later-operator": _call("HardSwish", 11, 14),
}
RULES = sorted({name for target in TARGETS.values() for name in target.tolerance})
NAMES = [*RULES, *VARIANTS]


def write(name, folder):
    """A rule's name stands for the failing example on its page."""
    path = folder / name / f"{name}.onnx"
    if path.exists():
        return path
    path.parent.mkdir(parents=True)
    if name in VARIANTS:
        onnx.save(onnx.parser.parse_model(VARIANTS[name]), path)
    else:
        with contextlib.chdir(path.parent):
            example(next(rule for rule in RuleRegistry() if rule.name == name), "Failing").rename(path)
    return path
