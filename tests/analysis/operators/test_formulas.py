import itertools

import onnx
import pytest
from onnx import helper

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, symbol
from onnx_doctor.analysis.inference.control_flow import BODIES
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import operators
from onnx_doctor.analysis.value_facts import NOTHING, tensor
from onnx_doctor.model.build import index_model
from onnx_doctor.stats import model_statistics
from tests.models import parse

FORMULAS = {key: record.cost for key, record in operators().items() if record.cost}


def test_every_operator_has_a_cost():
    standard = {(s.domain, s.name) for s in onnx.defs.get_all_schemas() if s.domain in ("", "ai.onnx.ml")}
    listed = {key for key in operators() if "training" not in key[0]}
    # These run a decoder until it stops, so they have no cost of their own either.
    searches = {
        ("com.microsoft", name) for name in ("BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch")
    }
    assert (standard | listed) - set(FORMULAS) - searches == {("", name) for name in BODIES}


def test_formulas_take_any_operands_and_attributes():
    names = """size K transA equation hidden_size num_heads kv_num_heads qkv_hidden_sizes kernel_shape mode
    axis sampling_ratio k nodes_treeids tree_roots update_rule expert_weight_bits q_num_heads"""
    operands = [None, NOTHING, tensor((), data=[0.5]), tensor((0,)), tensor((symbol("n"), UNKNOWN, 2, 3))]
    for value in (0, -7, 1.5, "a...->", [0.5], [-1], ["x"]):
        node = helper.make_node("Any", [], [], **dict.fromkeys(names.split(), value))
        (node,) = index_model(onnx.ModelProto(graph=onnx.GraphProto(node=[node]))).nodes
        for formula, operand, count in itertools.product(set(FORMULAS.values()), operands, (1, 9)):
            work = formula(Op(node, None, [operand] * count, node.attributes, [operand or NOTHING]))
            assert all(isinstance(part, Dim) for part in work)


def costed(call, *shapes, result=""):
    names = [f"x{index}" for index in range(len(shapes))]
    inputs = ", ".join(f"float[{shape}] {name}" for name, shape in zip(names, shapes, strict=True))
    call = call if call.endswith(")") else f"{call}({', '.join(names)})"
    statistics = model_statistics(parse(f"g ({inputs}) => (float[{result}] y) {{ y = {call} }}", opset=23))
    return statistics["macs"], statistics["total_estimated_flops"]


@pytest.mark.parametrize(
    ("call", "shapes", "macs", "other"),
    [
        ("MatMul", ["5,1,2,3", "7,3,4"], 5 * 7 * 2 * 3 * 4, 0),
        ("MatMul", ["3", "7,3,4"], 7 * 3 * 4, 0),
        ("MatMul", ["2,3", "3"], 6, 0),
        ("Gemm<transA=1, transB=1>", ["3,2", "4,3", "4"], 24, 8),
        ("Conv<group=2, strides=[2,2]>", ["1,4,9,9", "6,2,3,3", "6"], 6 * 16 * 18, 6 * 16),
        ("ConvTranspose<group=2, strides=[2,2]>", ["1,4,5,5", "4,3,2,2"], 100 * 12, 0),
        ('Einsum<equation="bij,bjk->bik">', ["2,3,4", "2,4,5"], 120, 0),
        ('Einsum<equation="...ij, ...jk">', ["6,1,3,4", "1,2,4,5"], 720, 0),
        ('Einsum<equation="ij,jk,kl->il">', ["2,3", "3,4", "4,5"], 24 + 40, 0),
        ('Einsum<equation="ij,ij->ij">', ["2,3", "2,3"], 0, 6),
        ('Einsum<equation="ij->ji">', ["2,3"], 0, 0),
        ('Einsum<equation="ij->i">', ["2,3"], 0, 6),
        ('LSTM<hidden_size=4, direction="bidirectional">', ["5,3,2", "2,16,2", "2,16,4"], 2880, 15 * 8 * 9),
        ("GRU<hidden_size=4, layout=1>", ["3,5,2", "1,12,2", "1,12,4", "1,24"], 1080, 15 * (32 + 24)),
        ("Attention", ["2,4,5,8", "2,2,7,8", "2,2,7,6"], 2 * 4 * 5 * 7 * 14, 6 * 280),
        ("Attention<q_num_heads=4, kv_num_heads=2>", ["2,5,32", "2,7,16", "2,7,12"], 3920, 6 * 280),
        ("MaxPool<kernel_shape=[2,2]>", ["1,3,5,5"], 0, 3 * 16 * 4),
        ("Add", ["2,1", "3"], 0, 6),
        ("Sum", ["4", "4", "4"], 0, 8),
        ("ReduceSum", ["2,3"], 0, 6),
        ("Softmax", ["2,3"], 0, 30),
        ("DFT", ["3,8,1"], 0, 3 * 5 * 8 * 3),
        ("Transpose", ["n,?"], 0, 0),
    ],
)
def test_standard_operators(call, shapes, macs, other):
    assert costed(call, *shapes) == (macs, 2 * macs + other)


@pytest.mark.parametrize(
    ("call", "shapes", "result", "macs"),
    [
        ("FusedMatMul<transA=1>", ["2,3,4", "2,3,5"], "2,4,5", 120),
        ("FusedMatMul<transA=1, transBatchA=1>", ["3,2,4", "2,3,5"], "2,4,5", 120),
        ("Attention<num_heads=2>", ["2,5,8", "8,24", "24"], "2,5,8", 10 * 8 * 24 + 2 * 10 * 5 * 8),
        ("MultiHeadAttention<num_heads=2>", ["2,5,8", "2,7,8", "2,7,6"], "2,5,6", 10 * 7 * 14),
        ("MultiHeadAttention<num_heads=2>", ["2,5,2,3,4"], "2,5,8", 10 * 5 * 16),
    ],
)
def test_fused_operators(call, shapes, result, macs):
    assert costed(f"com.microsoft.{call}", *shapes, result=result)[0] == macs


@pytest.mark.parametrize(
    "call",
    [
        'Attention(q4, k4, k4, "", past, past)',
        "com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>(q, k, k, past, past, lengths, total)",
    ],
)
def test_attention_counts_cached_keys(call):
    inputs = "float[1,4,2,8] q4, float[1,2,2,8] k4, float[1,2,32] q, float[1,2,16] k, float[1,2,5,8] past"
    text = f"g ({inputs}, int32[1] lengths, int32 total) => (float[] y) {{ y, a, b = {call} }}"
    assert model_statistics(parse(text, opset=23))["macs"] == 2 * 7 * (32 + 32)


def test_a_node_that_cannot_run_has_no_cost():
    assert costed("MatMul", "2,3", "4,5", result="2,5") == (None, None)
