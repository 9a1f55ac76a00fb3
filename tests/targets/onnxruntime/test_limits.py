"""What only the CPU refuses of valid nodes, most of them from language models."""

import pytest

from onnx_doctor import diagnose
from onnx_doctor.diagnostics_providers import OnnxRuntimeCompatibilityLinter
from tests import language_nodes as nodes
from tests.single_nodes import case, findings, run

EIGHT_BITS = nodes.N_BITS.but(_1="u[6,3,16]=1", bits=8)
TWO_BITS = nodes.N_BITS.but(_1="u[6,3,4]=1", bits=2)
FLAT = nodes.N_BITS.but(_1="u[144]=1")
BEYOND_LIMITS = [
    nodes.GROUPED.but(2),
    nodes.GROUPED.but(_14="f[16]", _15="f[16]"),
    nodes.GROUPED.but(_16="i[2]=1", causal=0),
    nodes.GROUPED.but(_3="c[2,2,5,16]", _4="c[2,2,5,16]"),
    nodes.GROUPED.but(kv_cache_bit_width=8),
    nodes.SLIDING.but(1),
    nodes.SLIDING.but(4, qk_output=1),
    nodes.BYTE_CACHE.but(1),
    nodes.BYTE_CACHE.but(_12="f[2]"),
    nodes.BYTE_CACHE.but(_12="f[32]", k_quant_type="PER_CHANNEL"),
    nodes.BYTE_CACHE.but(_3="u[2,2,5,16]", _4="u[2,2,5,16]"),
    nodes.BYTE_CACHE.but(kv_cache_bit_width=None),
    nodes.MULTI_HEAD.but(_0="f[2,1,2,3,4]", _1="-", _2="-"),
    nodes.MULTI_HEAD.but(_1="f[2,5,2,2,4]", _2="-"),
    nodes.FIXED.but(1),
    nodes.DECODER.but(_0="f[2,1,24]", _1="-", _2="-"),
    nodes.PROJECTING.but(_3="i[2,1,5,5]"),
    nodes.PROJECTING.but(_3="i[2]=-1"),
    nodes.PROJECTING.but(do_rotary=1),
    nodes.REMEMBERING.but(1),
    nodes.REMEMBERING.but(_6="i[1]=1", past_present_share_buffer=1),
    case("ms.QAttention", "u[2,3,6] c[6,24] f[24] f[] f[] i[2,1,3,3]", num_heads=2),
    nodes.STANDARD.but(1),
    nodes.STANDARD.but(q_num_heads=2),
    nodes.STANDARD.but(_3="f[9]"),
    nodes.STANDARD.but(_3="b[2,1,1,9]"),
    nodes.STANDARD.but(_3="f[3,5]").at(24),
    nodes.PADDED.but(_6="l[2]=6"),
    nodes.PADDED.but(_2="h[2,5,12]"),
    nodes.STANDARD.but(_2="h[2,2,5,6]", _5="h[2,2,4,6]"),
    case("RotaryEmbedding@23", "f[2,2,3,8] f[2,4] f[2,4] l[2,3]=1"),
    FLAT,
    EIGHT_BITS.but(_3="f[6,3]=1"),
    EIGHT_BITS.but(_4="i[40]=0"),
    TWO_BITS.but(_3="f[6,3]=1", _4="i[40]=0"),
    TWO_BITS.but(_1="u[6,1,128]=1", _2="f[6]=1", block_size=512),
    nodes.EXPERTS.but(_6="f[4,16,8]"),
    nodes.EXPERTS.but(activation_type="relu2"),
    nodes.GATED_EXPERTS.but(swiglu_fusion=2),
    nodes.GATED_EXPERTS.but(swiglu_limit_after_activation=1),
    nodes.BY_ROW.but(swiglu_fusion=None),
    nodes.BY_ROW.but(_2="u[4,64,32]=1", _3="f[4,64]=1", _4="-", _8="u[4,64,32]=1", _9="f[4,64]=1"),
    nodes.BY_ROW.but(_5="u[4,64,64]=1", fc2_expert_weight_bits=8),
    nodes.BY_ROW.but(weights_prepacked=1),
    nodes.BY_BLOCK.but(_2="u[4,128,24]=1", _5="u[4,64,24]=1", expert_weight_bits=3),
    nodes.LINEAR.but(_3="f[1,2,2,4,6]", state_window=1),
    nodes.LINEAR.but(_3="h[2,2,4,6]"),
    nodes.CAUSAL_CONV.but(_0="f[2,4,5,5]", _1="f[4,1,3,3]", _3="-", ndim=2),
    nodes.GATED_ADD.but(_3="f[1,1]"),
    nodes.EMBED.but(1),
    case("ms.QLinearAdd", "u[3] f[1] u[] u[3] f[] u[] f[] u[]"),
    case("ms.QLinearAdd", "u[3] f[] - u[3] f[] u[] f[] u[]"),
    case("Softmax@9", "f[3]"),
    case("Einsum", "f[3,2,2]", equation="...ii->i"),
    case("SimplifiedLayerNormalization", "f[2,3,8] f[24]", axis=1),
    case("ms.FusedGemm", "f[2,3] f[3,4]", activation="Gelu"),
    case("ms.FusedGemm", "f[2,3] f[3,4]", activation="Elu"),
    case("ms.MatMulIntegerToFloat", "u[5,3] c[3,4] f[] f[4] u[5]"),
]


def refusals(model, version=None):
    messages = diagnose(model, [OnnxRuntimeCompatibilityLinter(version=version)])
    return [(each.rule.name, each.severity) for each in messages if each.rule.code.startswith("ORT")]


@pytest.mark.parametrize("node", [*nodes.HEALTHY, case("Einsum", "f[2,2]", equation="...ii->i")], ids=str)
def test_what_runs_is_not_refused(node):
    assert refusals(node.build()[0]) == []


@pytest.mark.parametrize("node", BEYOND_LIMITS, ids=str)
def test_a_valid_node_that_the_cpu_refuses(node):
    assert isinstance(run(node), str)
    assert findings(node) == []
    assert refusals(node.build()[0]) == [("kernel-limit", "error")]


def test_a_limit_that_came_with_a_release():
    assert refusals(FLAT.build()[0], "1.27") == []
    assert refusals(FLAT.build()[0], "1.28") == [("kernel-limit", "error")]


@pytest.mark.parametrize(
    "node", [nodes.N_BITS.but(weight_prepacked=1), nodes.TABLE.but(_1="l[2]=5")], ids=str
)
def test_what_the_cpu_passes_over_is_a_warning(node):
    assert not isinstance(run(node), str)
    assert refusals(node.build()[0]) == [("kernel-limit", "warning")]


def test_a_mask_with_one_row_takes_only_one_query():
    node = nodes.STANDARD.but(_0="f[2,4,1,8]", _3="f[2,1,1,9]")
    model = node.build()[0]
    assert not isinstance(run(node), str)
    assert refusals(model) == []
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "queries"
    assert refusals(model) == [("kernel-limit", "warning")]


def test_a_short_mask_fails_beside_the_lengths_of_the_keys_too():
    node = nodes.PADDED.but(_3="f[3,4]")
    assert isinstance(run(node), str)
    assert refusals(node.build()[0]) == [("kernel-limit", "error")]
