"""The verdicts, against the installed runtime and against what older releases are known to do."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from onnx_doctor import diagnose
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.diagnostics_providers import OnnxRuntimeCompatibilityLinter, builtin_providers
from onnx_doctor.storage.reader import open_model
from onnx_doctor.targets.onnxruntime.loading import oldest_release
from tests.models import parse

EXPORTED = sorted((Path(__file__).parents[2] / "data/exported").glob("*.onnx"))
IMAGE = "float[1,2,4,4] x"
BRANCHES = "then_branch = a () => (double[2] p) {p = Neg(x)}, else_branch = b () => (double[2] q) {q = %s}"
LOOP = "body = b (%s i, %s c, %s[2] v) => (bool d, %s[2] w) {d = Identity(c) w = Erf(v)}"
RECURRENT = "{0}[2,2,3] x, {0}[1,6,3] w, {0}[1,6,2] r"
ATTENTION = "float[1,3,4] x, float[4,12] w, float[12] b"


def model(inputs, nodes, output="float", constants="", opset=19, ir_version=9):
    constants = constants and f"<{constants}>"
    return parse(f"g ({inputs}) => ({output}[] y) {constants} {{ {nodes} }}", opset, ir_version)


def findings(source, version=None):
    return diagnose(source, [OnnxRuntimeCompatibilityLinter(version=version)])


def errors(source, version=None):
    return [message.rule.name for message in findings(source, version) if message.severity == "error"]


def really_runs(source):
    """With the default optimizations, which remove some nodes."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    stored = source.SerializeToString() if isinstance(source, onnx.ModelProto) else str(source)
    try:
        session = onnxruntime.InferenceSession(stored, options, providers=["CPUExecutionProvider"])
        dtypes = {
            port.name: port.type[7:-1].replace("float", "float32", port.type == "tensor(float)")
            for port in session.get_inputs()
        }
        session.run(
            None, {port.name: np.ones(port.shape, dtypes[port.name]) for port in session.get_inputs()}
        )
    except Exception as error:
        if "onnxruntime" not in type(error).__module__:
            raise
        return False
    return True


def resize(mode, scales, extra=""):
    shape = ",".join("4" * len(scales))
    constants = f"float[{len(scales)}] s = {{{str(scales)[1:-1]}}}"
    return model(f"float[{shape}] x", f'y = Resize <mode = "{mode}"{extra}> (x, "", s)', constants=constants)


RUNS = {
    "constant": model("", "y = Constant <value = int16 {1}> ()", "int16"),
    "float16 through casts": model("float16[2] x", "y = Erf(x)", "float16"),
    "function body": model("float[2] x", "y = Mish(x)"),
    "body for a type without a kernel": model("double[2] x", "y = com.microsoft.FastGelu(x)", "double"),
    "older schema at a newer opset": model("float[2] x", "y = Erf(x)", opset=21),
    "dead branch": model("double[2] x", f"y = If(c) <{BRANCHES % 'Erf(x)'}>", "double", "bool c = {1}"),
    "only its shape is needed": model("double[2] x", "z = Erf(x) w = Neg(z) y = Shape(w)", "int64"),
    "default-domain operator of the runtime": model(
        f"{IMAGE}, float[4] s", "y = SimplifiedLayerNormalization <other = 1> (x, s)"
    ),
    "linear NHWC": resize("linear", [1, 2, 2, 1]),
    "linear of channels alone": resize("linear", [1, 2, 1, 1]),
    "cubic NHWC with antialias": resize("cubic", [1, 0.5, 0.5, 1], ", antialias = 1"),
    "nearest on every axis": resize("nearest", [2, 2, 2, 2]),
    "condition shaped by the operand": model(
        "float[2] x, int64 n, bool k", f"y = Loop(n, k, x) <{LOOP % ('int64', 'bool[]', 'float', 'float')}>"
    ),
    "attention": model(ATTENTION, "y = com.microsoft.Attention <num_heads = 2> (x, w, b)"),
}
FAILS = [
    ("type-unsupported", model("double[2] x", "y = Erf(x)", "double")),
    ("type-unsupported", model("double[2] x", "y = com.microsoft.Gelu(x)", "double")),
    ("type-unsupported", model("", "y = RandomNormal <dtype = 10, shape = [2]> ()", "float16")),
    ("type-unsupported", model("float x", "z = Erf(k) y = Cast <to = 1> (z)", constants="double k = {2}")),
    ("type-unsupported", model("double[2] x, bool c", f"y = If(c) <{BRANCHES % 'Erf(x)'}>", "double")),
    (
        "type-unsupported",
        model(
            "double[2] x",
            f'y = Loop(n, "", x) <{LOOP % ("int64", "bool", "double", "double")}>',
            "double",
            "int64 n = {0}",
        ),
    ),
    (
        "operator-unsupported",
        model("double[2] x", f"y = If(c) <{BRANCHES % 'com.microsoft.Nope(x)'}>", "double", "bool c = {1}"),
    ),
    ("operator-version-unsupported", model("float[2] x", "y = Add(x, x)", opset=6)),
    ("operator-version-unsupported", model(f"{IMAGE}, float[4] s", "y = Upsample(x, s)")),
    ("typestr-not-in-schema", model("int32[2] x", "y = com.microsoft.Gelu(x)", "int32")),
    ("node-type-inconsistent", model("float[2] x, double[2] z", "y = Add(x, z)")),
    ("custom-operator-needs-library", model("float[2] x", "y = custom.Op(x)")),
    ("runtime-schema-violation", model(ATTENTION, "y = com.microsoft.Attention(x, w, b)")),
    ("runtime-schema-violation", model("float[2] x", "y = com.microsoft.Gelu(x, x)")),
    ("runtime-schema-violation", model("float[2,3] x", "y = com.microsoft.FusedMatMul(x, x)")),
    (
        "loop-input-missing-shape",
        model("float[2] x, int64 n", f'y = Loop(n, "", x) <{LOOP % ("int64", "bool[]", "float", "float")}>'),
    ),
]
BEYOND_LIMITS = [
    resize("linear", [1, 2, 2, 2]),
    resize("cubic", [1, 1, 2]),
    resize("cubic", [1, 0.5, 0.5, 1]),
    resize("nearest", [1, 1, 2, 2], ", antialias = 1"),
    resize("linear", [1, 1, 2, 2], ", exclude_outside = 1"),
    model(IMAGE, 'y = Resize <mode = "linear"> (x, "", "", s)', constants="int64[4] s = {1,4,8,8}"),
    model(
        IMAGE, 'y = Resize <mode = "linear", axes = [1,2,-1]> (x, "", s)', constants="float[3] s = {2,2,2}"
    ),
    model(IMAGE, "y = AveragePool <kernel_shape = [2,2], pads = [0,2,0,0]> (x)"),
    model("float[1,1,2,2,2,2] x", "y = GlobalMaxPool(x)"),
    model(f"{IMAGE}, float[2,2,2,2] w", 'y = Conv <auto_pad = "SAME_UPPER", dilations = [2,2]> (x, w)'),
    model(IMAGE, 'y = Pad <mode = "reflect"> (x, p)', constants="int64[8] p = {0,0,0,4,0,0,0,0}"),
    model("float x", "y = Pad(x, p)", constants="int64[0] p = {}"),
    model(IMAGE, "y = LRN <size = 2> (x)"),
    model(IMAGE, "y = LpNormalization <p = 3> (x)"),
    model("int64[2] x", "y = Mod(x, k)", "int64", "int64 k = {0}"),
    model("float[1,2,4] x", "y = LRN <size = 3> (x)"),
    model("float[1,1,2] x, float[1,2,1] g", "y = GridSample(x, g)", opset=20),
    model(RECURRENT.format("float"), "y = GRU <hidden_size = 2, layout = 1> (x, w, r)"),
    model(RECURRENT.format("float"), "y = GRU(x, w, r)"),
    model(RECURRENT.format("double"), "y = GRU <hidden_size = 2> (x, w, r)", "double"),
    model("uint8[2,2] x, uint8[2] z", "y = MatMulInteger(x, x, z)", "int32"),
    model("bool[3] x, int64[1] i, bool[1] u", 'y = ScatterElements <reduction = "max"> (x, i, u)', "bool"),
    model(ATTENTION, "y = com.microsoft.Attention <num_heads = 3> (x, w, b)"),
    model("float[1,3,4] x", "y = com.microsoft.MultiHeadAttention <num_heads = 3> (x, x, x)"),
    model(
        "float[1,32] x, uint8[2,1,12] w, float[2] s",
        "y = com.microsoft.MatMulNBits <K = 32, N = 2, bits = 3, block_size = 32> (x, w, s)",
    ),
    model(f"{IMAGE}, float[2,2,2,2] w", 'y = com.microsoft.FusedConv <activation = "Gelu"> (x, w)'),
]


@pytest.mark.parametrize("name", RUNS)
def test_what_runs_has_no_finding(name):
    assert really_runs(RUNS[name])
    assert findings(RUNS[name]) == []


@pytest.mark.parametrize(("rule", "faulty"), FAILS + [("kernel-limit", each) for each in BEYOND_LIMITS])
def test_what_fails_has_one_error(rule, faulty):
    assert not really_runs(faulty)
    assert errors(faulty) == [rule]


@pytest.mark.parametrize("path", EXPORTED, ids=lambda path: path.stem)
def test_exported_models_load(path):
    assert errors(path) == []


def test_a_failure_at_run_time_in_a_branch_is_a_warning():
    branches = "then_branch = a () => (float[] p) {p = Neg(x)}, else_branch = b () => (float[] q) {q = LRN <size = 3> (x)}"
    guarded = model("float[1,2,4] x, bool c", f"y = If(c) <{branches}>")
    assert really_runs(guarded)
    assert [(each.rule.name, each.severity) for each in findings(guarded)] == [("kernel-limit", "warning")]


@pytest.mark.parametrize(("dtype", "expected"), [("float", []), ("double", ["type-unsupported"])])
def test_a_function_is_judged_by_its_calls(dtype, expected):
    called = parse(
        f"""g ({dtype}[2] x) => ({dtype}[2] y) {{ y = local.F(x) }}
        <domain: "local", opset_import: ["": 21]> F (x) => (y) {{ y = Erf(x) }}
        <domain: "local", opset_import: ["": 21, "custom": 1]> Unused (x) => (y) {{ y = custom.Op(x) }}"""
    )
    assert really_runs(called) == (not expected)
    assert errors(called) == expected


def test_a_domain_that_only_a_function_imports():
    nested = parse(
        """g (float[2] x) => (float[2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["inner": 1]> F (x) => (y) { y = inner.G(x) }
        <domain: "inner", opset_import: ["": 21]> G (x) => (y) { y = Relu(x) }"""
    )
    assert not really_runs(nested)
    assert errors(nested) == ["runtime-opset-unsupported"]


@pytest.mark.parametrize("is_input", [False, True])
def test_external_shape_operand(tmp_path, is_input):
    stored = model("float[2,3] x" + ", int64[1] s" * is_input, "y = Reshape(x, s)")
    stored.graph.initializer.append(onnx.numpy_helper.from_array(np.array([6]), "s"))
    onnx.save(stored, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    assert really_runs(tmp_path / "m.onnx") == is_input
    assert errors(tmp_path / "m.onnx") == ([] if is_input else ["external-shape-operand"])


@pytest.mark.parametrize("is_read", [True, False])
def test_an_unknown_key_of_external_data(tmp_path, is_read):
    stored = model("float[2] x", "y = Add(x, w)" if is_read else "y = Neg(x)")
    weight = stored.graph.initializer.add(name="w", dims=[2], data_type=1, data_location="EXTERNAL")
    weight.external_data.add(key="location", value="w.bin")
    weight.external_data.add(key="basepath", value=".")
    (tmp_path / "w.bin").write_bytes(bytes(8))
    (path := tmp_path / "m.onnx").write_bytes(stored.SerializeToString())
    assert really_runs(path) != is_read
    said = [each.rule.name for each in diagnose(path, builtin_providers()) if "basepath" in each.message]
    assert said == ["runtime-structure-refused" if is_read else "external-data-invalid-entry"]


@pytest.mark.parametrize("text", ["g () => () {}", "g (float[2] x) => () { y = Relu(x) }"])
def test_a_graph_without_outputs(text):
    assert not really_runs(parse(text))
    assert errors(parse(text)) == ["runtime-structure-refused"]


def test_a_default_rule_is_not_repeated():
    mixed = model("float[2] x, double[2] z", "y = Add(x, z)")
    names = [each.rule.name for each in diagnose(mixed, builtin_providers()) if each.target_type == "node"]
    assert names == ["operand-types-differ"]


def test_type_findings_list_what_the_kernels_take():
    (finding,) = findings(model("double[1,1,4] x, double[1,1,2] w", "y = Conv(x, w)", "double"), "1.20")
    assert finding.message == "Conv has float64 for X, but the CPU kernels of ONNX Runtime 1.20 take float32."


def test_versions_name_the_first_release():
    ir_version, opset = findings(model("float[2] x", "y = Relu(x)", opset=22, ir_version=10), "1.17")
    assert "IR version is 10, but ONNX Runtime 1.17 takes at most 9" in ir_version.message
    assert "opset 22 of 'ai.onnx', but ONNX Runtime 1.17 takes at most 20" in opset.message
    assert all(each.message.endswith("this model is 1.21.") for each in (ir_version, opset))


def test_a_new_opset_hides_only_what_it_causes():
    both = model("double[2] x", "z = Erf(x) y = Swish(z)", "double", opset=24)
    assert errors(both, "1.20") == ["runtime-opset-unsupported", "type-unsupported"]


def test_a_limit_that_was_lifted():
    nhwc = resize("cubic", [1, 2, 2, 1])
    assert findings(nhwc, "1.21")[0].message.endswith("The first release to take it is 1.22.")
    assert findings(nhwc, "1.22") == []


@pytest.mark.parametrize(
    ("release", "source"),
    [
        ("1.17", model("float[2] x", "y = Relu(x)")),
        ("1.18", model("float[2] x", "y = Relu(x)", ir_version=10)),
        ("1.22", resize("cubic", [1, 2, 2, 1])),
        (None, model("float[2] x", "y = custom.Op(x)")),
        (None, model("float[2] x", "y = Add(x, nothing)")),
        (None, model("float[2] x", "y = Softmax<axis = 5>(x)")),
    ],
)
def test_oldest_release(release, source):
    assert oldest_release(analyse(open_model(source))) == release
