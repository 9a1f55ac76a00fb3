import random
from pathlib import Path

import onnxruntime
import pytest

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.storage.reader import open_model
from tests.language_nodes import HEALTHY
from tests.single_nodes import assert_broken, assert_doubtful, assert_sound, case, findings, inferred, run

EXPORTED = Path(__file__).parents[2] / "data" / "exported"

CONV = case("ms.FusedConv", "f[2,3,8,8] f[4,3,3,3] f[4] f[2,4,3,3]", activation="Relu", strides=[2, 2])
GEMM = case("ms.FusedGemm", "f[2,3] f[4,3] f[4]", activation="Relu", transB=1)
MATMUL = case("ms.FusedMatMul", "f[5,2,3] f[5,4,3]", transB=1)
BIAS_GELU = case("ms.BiasGelu", "f[2,3,4] f[4]")
SKIP = case("ms.SkipLayerNormalization", "f[2,3,8] f[2,3,8] f[8] f[8] f[8]")
SIMPLIFIED = case("SimplifiedLayerNormalization", "f[2,3,8] f[8]")
EMBED = case("ms.EmbedLayerNormalization", "i[2,3] i[2,3] f[9,8] f[5,8] f[2,8] f[8] f[8] i[2,3]", 3)
ATTENTION = case("ms.Attention", "f[2,3,6] f[6,24] f[24] i[2,3]", num_heads=2)
CACHED = ATTENTION.but(2, _3="i[2,8]", _4="f[2,2,2,5,4]", unidirectional=1)
MULTI_HEAD = case("ms.MultiHeadAttention", "f[2,3,8] f[2,5,8] f[2,5,12] f[28] i[2,5] f[1,2,3,5]", num_heads=2)
GROUPED = case(
    "ms.GroupQueryAttention",
    "f[2,1,64] f[2,1,32] f[2,1,32] f[2,2,5,16] f[2,2,5,16] i[2]=5 i[]=6 f[9,8] f[9,8]",
    3,
    num_heads=4,
    kv_num_heads=2,
    do_rotary=1,
)
ROTARY = case("ms.RotaryEmbedding", "f[2,3,16] l[2,3] f[9,4] f[9,4]")
N_BITS = case("ms.MatMulNBits", "f[2,3,40] u[6,3,8]=1 f[6,3]=1 u[6,2]=1 - f[6]", K=40, N=6, block_size=16)
BNB = case("ms.MatMulBnb4", "f[2,32] u[96]=1 f[12]=1", K=32, N=6, block_size=16, quant_type=1)
GATHER = case("ms.GatherBlockQuantized", "u[5,16]=1 l[2,3] f[5,2]=1", block_size=16)
MOE = case("ms.MoE", "f[2,3,8] f[6,4] f[4,16,8] - f[4,8,16] f[4,8]", k=2)
DYNAMIC = case("ms.DynamicQuantizeMatMul", "f[2,5,3] c[3,4] f[4] c[4] f[4]")
TO_FLOAT = case("ms.MatMulIntegerToFloat", "u[2,5,3] c[3,4] f[] f[4] u[] c[4] f[4]")
LSTM = case(
    "ms.DynamicQuantizeLSTM",
    "f[5,2,3] c[1,3,16] c[1,4,16] f[1,32] - f[1,2,4] - - f[1] c[1]=0 f[1] c[1]=0",
    3,
    hidden_size=4,
)
Q_GEMM = case("ms.QGemm", "u[2,3] f[] u[] c[4,3] f[4] c[4] i[4] f[] u[]", transB=1)
Q_ADD = case("ms.QLinearAdd", "u[2,3] f[] u[] u[3] f[] u[] f[] u[]")
Q_CONCAT = case("ms.QLinearConcat", "f[] u[] u[2,3] f[] u[] u[2,4] f[] u[]", axis=1)
Q_POOL = case("ms.QLinearAveragePool", "u[1,8,6,3] f[] u[] f[] u[]", kernel_shape=[2, 2], channels_last=1)

SOUND = [
    *(CONV, GEMM, MATMUL, BIAS_GELU, SKIP, SIMPLIFIED, EMBED, ATTENTION, CACHED, MULTI_HEAD, GROUPED, ROTARY),
    *(N_BITS, BNB, GATHER, MOE, DYNAMIC, TO_FLOAT, LSTM, Q_GEMM, Q_ADD, Q_CONCAT, Q_POOL),
    MATMUL.but(_0="f[3,5,2]", transA=1, transBatchA=1),
    MATMUL.but(_0="f[3]", transA=1),
    case("ms.FastGelu", "f[2,4] f[4]"),
    case("ms.QuickGelu", "f[2,4]"),
    SKIP.but(_1="f[3,8]"),
    case("ms.SkipSimplifiedLayerNormalization", "f[3,8] f[3,8] f[8]", 4),
    SIMPLIFIED.but(2),
    EMBED.but(_8="i[1,3]"),
    ATTENTION.but(_1="f[6,20]", _2="f[20]", _3="i[2]", _5="f[1,2,3,3]", qkv_hidden_sizes=[8, 8, 4]),
    case("ms.QAttention", "u[2,3,6] c[6,24] f[24] f[] f[24] i[2,3] u[] c[24]", num_heads=2),
    MULTI_HEAD.but(3, _2="f[2,5,8]", _3="-", _4="i[2,9]", _5="-", _6="f[2,2,4,4]", _7="f[2,2,4,4]"),
    MULTI_HEAD.but(_1="f[2,2,5,4]", _2="f[2,2,5,4]", _3="-"),
    GROUPED.but(_0="f[2,1,128]", _1="-", _2="-"),
    GROUPED.but(_3="f[2,2,9,16]", _4="f[2,2,9,16]"),
    ROTARY.but(_0="f[2,5,3,8]", _1="l[1]"),
    ROTARY.but(_2="f[9,2]", _3="f[9,2]", num_heads=2, rotary_embedding_dim=4),
    N_BITS.but(_2="f[18]=-1", _3="u[12]=1"),
    N_BITS.but(_1="u[6,3,16]=1", _3="-", bits=8),
    Q_GEMM.but(_7="-", _8="-"),
    case("ms.QLinearWhere", "b[2,1] u[3] f[] u[] u[2,3] f[] u[] f[] u[]"),
    case("ms.QLinearSigmoid", "c[2,3] f[] c[] f[] c[]"),
    case("ms.QLinearSoftmax", "u[2,3] f[]=1 u[]=0 f[]=1 u[]=0", opset=13),
    case("ms.QLinearGlobalAveragePool", "u[2,5,4,3] f[] u[] f[] u[]", channels_last=1),
    case("ms.QLinearConv", "u[1,8,6,3] f[] u[] u[4,3,3,3] f[4] u[] f[] u[] i[4]", channels_last=1),
    case("ms.NhwcMaxPool", "u[1,8,6,3]", kernel_shape=[2, 2], strides=[2, 2]),
    case("ms.QuantizeLinear", "f[2,3] f[3] c[3]"),
    case("ms.DequantizeLinear", "c[2,3] f[2] c[2]", axis=0),
    case("ms.MatMulInteger16", "w[2,3] w[3,4]"),
    EMBED.but(_1="-", _4="-"),
    DYNAMIC.but(_1="c[3]", _2="f[]", _3="-", _4="-"),
    case("ms.LinearAttentionGate", "f[2,3,4] f[4] f[4]"),
    case(
        "ms.QEmbedLayerNormalization",
        "i[2,3] i[2,3] u[9,8] u[5,8] u[2,8] u[8] u[8] i[2,3] f[] f[] f[] f[] f[] u[] u[] u[] u[] u[]",
        2,
    ),
    case("ms.MurmurHash3", "s[2,3]"),
    case("ms.CDist", "f[2,3] f[4,3]"),
    case("ms.Inverse", "f[2,1,1]"),
    case("ms.Trilu", "f[2,3]"),
    case("ms.GridSample", "f[2,3,4,5] f[2,6,7,2]"),
    case("ms.CropAndResize", "f[2,3,4,5] f[6,4] i[6] i[2]=7,8"),
    case("ms.NGramRepeatBlock", "l[2,3] f[2,7]", ngram_size=2),
]
BROKEN = [
    (CONV.but(_0="f[2,5,8,8]"), "dimension-mismatch"),
    (CONV.but(_3="f[2,4,4,4]"), "dimension-mismatch"),
    (CONV.but(_1="h[4,3,3,3]"), "operand-types-differ"),
    (CONV.but(activation="Clip", activation_params=[6.0]), "invalid-attribute-value"),
    (GEMM.but(transB=0), "dimension-mismatch"),
    (MATMUL.but(transB=0), "dimension-mismatch"),
    (BIAS_GELU.but(_1="f[3]"), "dimension-mismatch"),
    (case("ms.Gelu", "l[2]"), "operand-type-not-allowed"),
    (SKIP.but(_1="f[2,4,8]"), "dimension-mismatch"),
    (SKIP.but(_0="f[1,2,3,8]"), "rank-mismatch"),
    (SKIP.but(_2="h[8]"), "operand-types-differ"),
    (SIMPLIFIED.but(_1="f[7]"), "broadcast-mismatch"),
    (EMBED.but(_0="l[2,3]"), "operand-type-not-allowed"),
    (EMBED.but(_3="f[2,8]"), "index-out-of-range"),
    (ATTENTION.but(num_heads=3), "dimension-mismatch"),
    (ATTENTION.but(qkv_hidden_sizes=[12, 8, 4]), "invalid-attribute-value"),
    (ROTARY.but(_1="f[1]=0.5"), "operand-type-not-allowed"),
    (BNB.but(quant_type=2), "invalid-attribute-value"),
    (MOE.but(_4="f[4,3,5]", _5="-"), "dimension-mismatch"),
    (ROTARY.but(rotary_embedding_dim=4), "conflicting-arguments"),
    (ATTENTION.but(num_heads=0), "invalid-attribute-value"),
    (ATTENTION.but(_3="i[2,4]"), "dimension-mismatch"),
    (CACHED.but(_4="f[2,2,4,5,2]"), "dimension-mismatch"),
    (MULTI_HEAD.but(_3="f[24]"), "dimension-mismatch"),
    (GROUPED.but(kv_num_heads=3), "dimension-mismatch"),
    (GROUPED.but(_3="f[2,4,5,16]"), "dimension-mismatch"),
    (GROUPED.but(_5="l[2]"), "operand-type-not-allowed"),
    (GROUPED.but(_7="-", _8="-"), "conflicting-arguments"),
    (ROTARY.but(_1="l[2,3]=9"), "index-out-of-range"),
    (ROTARY.but(_0="f[2,5,3,6]"), "dimension-mismatch"),
    (N_BITS.but(_0="f[2,3,32]"), "dimension-mismatch"),
    (N_BITS.but(bits=8), "packed-weight-mismatch"),
    (N_BITS.but(block_size=24), "invalid-block-size"),
    (N_BITS.but(_2="f[6,2]=1"), "scale-shape-mismatch"),
    (N_BITS.but(_3="u[6,3]=1"), "zero-point-shape-mismatch"),
    (BNB.but(_1="u[48]=1"), "packed-weight-mismatch"),
    (GATHER.but(_2="f[5,1]=1"), "scale-shape-mismatch"),
    (MOE.but(_1="f[6,3]"), "dimension-mismatch"),
    (DYNAMIC.but(_3="u[4]"), "operand-types-differ"),
    (LSTM.but(_0="f[5,2,4]"), "dimension-mismatch"),
    (Q_GEMM.but(_4="f[3]"), "scale-shape-mismatch"),
    (Q_ADD.but(_3="u[4]"), "broadcast-mismatch"),
    (Q_ADD.but(_3="c[3]"), "operand-types-differ"),
    (Q_CONCAT.but(axis=0), "dimension-mismatch"),
    (
        case("ms.Tokenizer", "s[2]", mark=0, mincharnum=1, pad_value="#", tokenexp=r"(?u)\w\w+"),
        "invalid-attribute-value",
    ),
]


@pytest.mark.parametrize("node", SOUND, ids=str)
def test_outputs_match_a_real_run(node):
    assert_sound(node)


@pytest.mark.parametrize(("node", "rule"), BROKEN, ids=str)
def test_what_the_runtime_refuses_is_an_error(node, rule):
    assert_broken(node, rule)


@pytest.mark.parametrize(
    ("node", "output"),
    [
        (case("ms.NhwcConv", "h[2,8,6,3] h[4,3,3,3]"), "float16[2,6,4,4]"),
        (case("ms.NhwcFusedConv", "h[2,8,6,3] h[4,3,1,1]"), "float16[2,8,6,4]"),
        (case("ms.GroupNorm", "h[2,5,5,8] f[8] f[8]", groups=4, activation=0), "float16[2,5,5,8]"),
        (case("ms.BiasSoftmax", "h[2,5,8] h[5,8]", axis=2, is_inner_broadcast=0), "float16[2,5,8]"),
        (case("ms.QLinearReduceMean", "u[2,5] f[] u[] f[] u[]", keepdims=0), "uint8"),
        (case("MemcpyToHost", "h[2,5]"), "float16[2,5]"),
        (case("ms.BiasSplitGelu", "h[2,5,8] h[8]"), "float16[2,5,4]"),
        (case("ms.GemmFastGelu", "h[2,5,8] h[8,3] h[3]"), "float16[2,5,3]"),
        (case("ms.QLinearReduceMean", "u[2,5] f[] u[] f[] u[]", axes=[1], keepdims=0), "uint8[2]"),
    ],
    ids=str,
)
def test_operators_without_a_cpu_kernel_follow_their_schema(node, output):
    assert str(inferred(node.build()[0])[0]) == output
    assert findings(node) == []


@pytest.mark.parametrize(
    ("node", "changes"),
    [
        (case("ImageScaler@7", "f[1,3,4,4]", scale=2.0, bias=[0.0] * 3), {"bias": [0.0] * 2}),
        (case("Crop@7", "f[1,3,8,8]", border=[1, 2, 3, 0]), {"border": [5, 2, 5, 0]}),
        (case("Crop@7", "f[1,3,8,8]", border=[1, 2, 0, 0], scale=[2, 3]), {"scale": [7, 3]}),
    ],
    ids=str,
)
def test_experimental_operators(node, changes):
    assert inferred(node.build()[0])[0].shape == run(node)[0].shape
    assert [message.rule.name for message in findings(node)] == ["experimental-op"]
    assert isinstance(run(node.but(**changes)), str)
    assert "dimension-mismatch" in [message.rule.name for message in findings(node.but(**changes))]


def test_any_operand_or_attribute_is_survived():
    """No schema stands between these nodes and their inference."""
    operands = ["-", "f[]", "f[0]", "u[2,4]", "f[2,0,4]", "f[1,2,3,2,4]", "l[2]=-1", "f[]=nan", "s[1]=a"]
    values = [None, 0, -1, 2**62, 1.5, "text", [0, -1, 2], [1.5] * 3, ["a", "b"]]
    generator = random.Random(0)
    for node in SOUND * 10 + HEALTHY * 10:
        changes = {f"_{generator.randint(0, len(node.operands.split()))}": generator.choice(operands)}
        changes[generator.choice([*node.attributes, "axis"])] = generator.choice(values)
        assert len(inferred(node.but(**changes).build()[0])) == node.outputs


def test_messages_show_operands_as_they_are_stored():
    (message,) = findings(MATMUL.but(_1="f[5,4,7]"))
    assert "'in1' [5,4,7]" in message.message


@pytest.mark.parametrize("name", ["dynamo_cnn", "ort_qdq_cnn", "ort_dynamic_encoder"])
def test_what_the_optimizer_writes_is_understood(name, tmp_path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.optimized_model_filepath = 4, str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(EXPORTED / f"{name}.onnx", options, providers=["CPUExecutionProvider"])
    model = open_model(tmp_path / "optimized.onnx")
    analysis = analyse(model)
    fused = [node for node in model.nodes if node.domain]
    assert fused
    assert [node.op_type for node in fused if analysis.info(node.outputs[0]).shape is None] == []
    assert not any(fault.certain for faults in analysis.faults.values() for fault in faults)


def test_a_skip_that_the_cpu_kernel_cycles_through_is_a_warning():
    assert_doubtful(SKIP.but(_0="f[4,3,8]"), "broadcast-mismatch")


@pytest.mark.parametrize(
    ("node", "output"),
    [
        (case("nchwc.GlobalMaxPool", "f[1,16,3,3]"), "float32[1,16,1,1]"),
        (case("nchwc.Upsample", "f[1,16,3,3]", scales=[1, 1, 2, 3]), "float32[1,16,6,9]"),
        (case("nchwc.Upsample", "f[1,16,3,3]"), "float32[?,?,?,?]"),
        (case("ms.BeamSearch", "i[2,5] i[1] - i[1] i[1] f[1]"), "int32[2,?,?]"),
        (case("ms.GreedySearch", "i[2,5] i[1]"), "int32[2,?]"),
    ],
    ids=str,
)
def test_operators_that_need_a_certain_processor_or_a_decoder(node, output):
    assert str(inferred(node.build()[0])[0]) == output


def test_rotary_caches_without_columns():
    """A head size of 0 may crash the runtime, so this is not run."""
    assert [each.rule.name for each in findings(ROTARY.but(_2="f[9,0]", _3="f[9,0]"))] == [
        "dimension-mismatch"
    ]
