"""Every operator at many sizes: its requirements refuse no run, and those of a vetted one allow no failure."""

import pytest

from onnx_doctor.analysis.sizes import vetted
from tests.analysis.operators import test_vague_operands
from tests.analysis.sizes import sweeps
from tests.models import parse
from tests.single_nodes import case


def cases(names, operands, outputs=1, **attributes):
    return [case(name, operands, outputs, **attributes) for name in names.split()]


UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli Ceil Celu Clip Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid
    HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh
    Softplus Softsign Sqrt Swish@24 Tan Tanh ThresholdedRelu LogSoftmax LpNormalization RandomUniformLike Shape
    Size Transpose"""
REDUCTIONS = """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare"""
COMPARISONS = "Equal Greater GreaterOrEqual Less LessOrEqual"
NODES = [
    *test_vague_operands.NODES,
    *cases(UNARY, "f[2,3]"),
    *cases(f"Add Sub Mul Div Pow Max Min Mean PRelu CastLike {COMPARISONS}", "f[2,3] f[3]"),
    *cases(f"Add Sub Mul Div Mod Pow Max Min BitwiseAnd BitwiseOr BitwiseXor {COMPARISONS}", "l[2,3] l[1]=2"),
    *cases("Abs Neg Sign Identity Shape Size Transpose Flatten BitwiseNot ReduceProd", "l[2]=2,3"),
    *cases("And Or Xor", "b[2,3] b[3]"),
    *cases(REDUCTIONS, "f[2,3] l[1]=1"),
    *cases("ArgMin", "f[2,3]"),
    *cases("GlobalAveragePool GlobalLpPool GlobalMaxPool", "f[2,3,4,5]"),
    *cases("AveragePool LpPool MaxPool", "f[2,3,4]", kernel_shape=[3], strides=[2]),
    *cases("AveragePool MaxPool", "f[2,3,4]", kernel_shape=[2], strides=[2]),
    *cases("AveragePool MaxPool", "f[2,3,4]", kernel_shape=[4], strides=[3], ceil_mode=1),
    *cases("DepthToSpace SpaceToDepth", "f[1,4,2,6]", blocksize=2),
    *cases("LayerNormalization RMSNormalization@23", "f[2,3,4] f[4]"),
    *cases("BlackmanWindow HammingWindow", "l[]=3"),
    *(case("Pad", "f[2,3] l[4]=0,1,0,1", mode=mode) for mode in ("constant", "edge", "reflect", "wrap")),
    *(case("Pad", "f[2,3] l[4]=0,-1,0,-1", mode=mode) for mode in ("constant", "edge", "reflect", "wrap")),
    *(case("Reshape", "f[2,3,4] l[3]=2,3,-1", allowzero=flag) for flag in (0, 1)),
    *(case("Reshape", "f[2,3,4] l[2]=6,4", allowzero=flag) for flag in (0, 1)),
    case("Reshape", "f[2,3,4] l[3]=0,0,-1"),
    case("Not", "b[2,3]"),
    case("BitShift", "u[2,3] u[3]", direction="LEFT"),
    case("Where", "b[2,3] l[3] l[1]=2"),
    case("Cast", "l[2,3]", to=1),
    case("Cast", "l[2]=2,3", to=1),
    case("CastLike", "l[2]=2,3 f[2]"),
    case("Clip", "l[2,3] l[]=1 l[]=2"),
    case("Concat", "f[2,3] f[2,4]", axis=1),
    case("Concat", "l[2] l[1]=3", axis=0),
    case("ConstantOfShape", "l[2]=2,3"),
    case("ConvInteger", "u[1,2,4,4] u[3,2,3,3]"),
    case("CumSum", "l[2,3] l[]=1"),
    case("Expand", "f[1,3] l[2]=2,3"),
    case("Gather", "f[4,3] l[2]=1,2"),
    case("GatherElements", "f[4,3] l[1,3]=1,2,0"),
    case("Gemm", "f[2,3] f[3,4] f[4]"),
    case("InstanceNormalization", "f[2,3,4] f[3] f[3]"),
    case("LSTM", "f[5,2,3] f[1,16,3] f[1,16,4] - i[2]=2,3 f[1,2,4]", 3, hidden_size=4),
    case("RNN", "f[5,2,3] f[1,4,3] f[1,4,4]", 2, hidden_size=4),
    case("MatMul", "f[5,2,3] f[5,3,4]"),
    case("MatMul", "f[2,3] f[3]"),
    case("Range", "l[]=1 l[]=3 l[]=1"),
    case("ScatterElements", "f[4,3] l[1,3]=1,2,0 f[1,3]"),
    case("ScatterND", "l[4] l[2,1]=0,2 l[2]=3,1"),
    case("Slice", "f[2,5] l[1]=1 l[1]=3 l[1]=1"),
    case("Slice", "f[2,5] l[1]=3 l[1]=1 l[1]=1 l[1]=-1"),
    case("Squeeze", "f[2,1] l[1]=1"),
    case("Tile", "f[2,3] l[2]=2,1"),
    case("Unsqueeze", "f[2,3] l[1]=1"),
    case("Upsample@9", "f[1,2,3,4] f[4]=1,1,2,2"),
    case("GatherND", "f[4,3] l[2,2]=1,2"),
    case("StringNormalizer", "s[3]"),
    *cases("Squeeze Unsqueeze ReduceMax ReduceMin ReduceSum", "l[1,2]=2,3 l[1]=0"),
    case("Attention@23", "f[2,3,32] f[2,5,16] f[2,5,12]", q_num_heads=4, kv_num_heads=2),
    case("ms.MoE", "f[2,3,8] f[6,4] f[4,16,8]=1 f[4,16]=1 f[4,8,16]=1 f[4,8]=1", k=2),
    case("ms.EmbedLayerNormalization", "i[2,3] i[2,3] f[9,8]=1 f[5,8]=1 f[2,8]=1 f[8]=1 f[8]=1 i[2,3]", 2),
    case("ms.QLinearMul", "u[2,3] f[]=1 u[]=0 u[3] f[]=1 u[]=0 f[]=1 u[]=0"),
    case("ms.QLinearLeakyRelu", "u[2,3] f[]=1 u[]=0 f[]=1 u[]=0"),
]
BODIES = [
    "s = SequenceConstruct(a, b)  y = ConcatFromSequence<axis = 0>(s)",
    "e = SequenceEmpty()  s = SequenceInsert(e, a)  t = SequenceInsert(s, b)  y = SequenceAt(t, one)",
    "s = SequenceConstruct(a, b)  t = SequenceErase(s)  y = SequenceLength(t)",
    "y = Scan<num_scan_inputs = 2, body = g (float[] e, float[] f) => (float[] o) { o = Neg(e) }>(a, b)",
    """n = Size(b)  y = Loop(n, "", a) <body = g (int64 i, bool c, float[] v) => (bool d, float[] w) {
        d = Identity(c)  w = Neg(v) }>""",
    """n = Size(b)  c = Less(one, n)
    y = If(c) <then_branch = g () => (float[] p) { p = Neg(a) }, else_branch = h () => (float[] q) { q = Neg(b) }>""",
]


def of_several_nodes(body):
    """For operators that take sequences or have bodies."""
    ports = "float[past_a,past_b] a, float[past_c,past_d] b"
    model = parse(f"g ({ports}) => (float[] y) <int64 one = {{1}}> {{ {body} }}")
    model.graph.output[0].ClearField("type")
    return model, dict.fromkeys(("past_a", "past_b", "past_c", "past_d"), 2)


@pytest.mark.parametrize("node", NODES, ids=str)
def test_one_node(node):
    for model, sizes in (sweeps.with_dynamic_inputs(node), *sweeps.with_computed_elements(node)):
        assert list(sweeps.Trial(model, sizes).disagreements()) == []


@pytest.mark.parametrize("body", BODIES)
def test_several_nodes(body):
    assert list(sweeps.Trial(*of_several_nodes(body)).disagreements()) == []


def operators_in(models):
    tried = [model for model, sizes in models if sweeps.Trial(model, sizes).points]
    return {(node.domain, node.op_type) for model in tried for node in model.graph.node}


def test_no_operator_is_vetted_without_a_trial():
    several = operators_in(map(of_several_nodes, BODIES))
    assert (
        several | operators_in(map(sweeps.with_dynamic_inputs, NODES))
        >= vetted.AT_ALL_SIZES | vetted.UNLESS_EMPTY
    )
    computed = operators_in(model for node in NODES for model in sweeps.with_computed_elements(node))
    assert several | computed >= vetted.WITH_COMPUTED_OPERANDS
