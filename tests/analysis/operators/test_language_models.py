"""What the operators of language models require on every provider, tried on the CPU."""

import pytest

from tests import language_nodes as nodes
from tests.single_nodes import assert_broken, assert_sound, case, findings, inferred, run

GROUPED, ROTATING, PROMPT, CHUNK = nodes.GROUPED, nodes.ROTATING, nodes.PROMPT, nodes.CHUNK
BROKEN = {
    "dimension-mismatch": [
        PROMPT.but(_0="f[2,3,32]"),
        PROMPT.but(_0="f[2,3,64]", _7="f[9,0]", _8="f[9,0]"),
        PROMPT.but(_6="i[]=2", _5="i[2]=1"),
        GROUPED.but(_1="f[2,2,32]", _2="f[2,2,32]"),
        GROUPED.but(_0="f[2,2,64]", _1="f[2,2,32]", _2="f[2,2,32]", _5="i[2]=6", _6="i[]=7"),
        GROUPED.but(_6="i[]=7"),
        CHUNK.but(_6="i[]=13"),
        GROUPED.but(_9="l[1,1]"),
        PROMPT.but(_9="l[2,2]"),
        GROUPED.but(_10="f[1,1,1,9]"),
        GROUPED.but(_16="i[3]=1"),
        GROUPED.but(_16="i[2]=2"),
        ROTATING.but(_7="f[5,8]", _8="f[5,8]"),
        ROTATING.but(_7="f[9,4]", _8="f[9,4]"),
        ROTATING.but(_7="f[9,16]", _8="f[9,16]"),
        ROTATING.but(_9="l[2,1]=9"),
        nodes.SLIDING.but(local_window_size=6),
        nodes.BYTE_CACHE.but(kv_cache_bit_width=4),
        nodes.MULTI_HEAD.but(_4="i[4]"),
        nodes.MULTI_HEAD.but(_4="i[1,1]"),
        nodes.MULTI_HEAD.but(_1="f[2,2,5,4]", _2="f[2,2,5,6]"),
        nodes.GROWING.but(_2="f[2,1,12]", _7="f[2,2,6,6]"),
        nodes.FIXED.but(_8="i[1]=6"),
        nodes.FIXED.but(_4="i[2,6]"),
        nodes.FIXED.but(_9="i[2,2,6]=0"),
        nodes.DECODER.but(_8="i[1]=3"),
        nodes.DECODER.but(_2="f[2,1,16]", _10="-"),
        nodes.CROSS.but(_0="f[2,2,8]"),
        nodes.REMEMBERING.but(_1="f[6,20]", _2="f[20]", qkv_hidden_sizes=[8, 8, 4]),
        nodes.PROJECTING.but(_3="i[2,1,2,2]"),
        nodes.ROTARY.but(_2="f[2,4]", _3="f[2,4]"),
        nodes.ROTARY.but(_1="l[1]=7"),
        nodes.ROTARY.but(num_heads=4),
        nodes.ROTARY.but(_1="l[1,6]=1", is_packed_batching=1),
        nodes.MULTIMODAL.but(_1="l[2,2,4]=1"),
        nodes.MULTIMODAL.but(rotary_embedding_dim=4, mrope_section=[1, 1, 0]),
        nodes.N_BITS.but(_4="i[41]=0"),
        nodes.N_BITS.but(_1="u[0,4,8]=1"),
        nodes.EXPERTS.but(_2="f[4,8,16]"),
        nodes.EXPERTS.but(_3="f[4,8]"),
        nodes.GATED_EXPERTS.but(_2="f[4,16,8]", _3="-"),
        nodes.GATED_EXPERTS.but(activation_type="silu"),
        nodes.BY_ROW.but(_4="f[4,64]"),
        nodes.BY_ROW.but(_14="f[6,2]"),
        nodes.LINEAR.but(_1="f[2,3,16]"),
        nodes.LINEAR.but(_3="f[2,2,6,4]"),
        nodes.LINEAR.but(_4="f[2,3,4]"),
        nodes.CAUSAL_CONV.but(dilation=2),
        nodes.CAUSAL_CONV.but(_1="f[4,4,3]"),
        nodes.DELTA_NET.but(_1="f[2,3,4,4]"),
        nodes.DELTA_NET.but(_6="f[2,4,4,6]"),
        nodes.PACKED_CONV.but(_4="f[3,4,2]"),
        nodes.ROUTER.but(n_group=3),
        nodes.ROUTER.but(_1="f[4]"),
        nodes.BRANCH_NORM.but(_1="f[3]"),
        nodes.PRE_MIX.but(_1="f[2,4]"),
        nodes.PRE_MIX.but(num_branches=3),
        nodes.POST_MIX.but(_3="f[2,3,4]"),
        nodes.UNFOLD.but(size=10),
        nodes.WARPING.but(_0="f[2,4,5]"),
        nodes.GATE.but(_1="f[3]"),
        nodes.GATED_NORM.but(_1="f[5]"),
        nodes.GATED_ADD.but(_2="f[2,3,8]"),
    ],
    "rank-mismatch": [
        CHUNK.but(_5="i[]=6"),
        GROUPED.but(_6="i[1,1]=6"),
        GROUPED.but(_10="f[4,1,6]"),
        nodes.DECODER.but(_3="i[2]"),
        nodes.SKIP.but(_1="f[1,3,8]"),
        nodes.SILU.but(_1="f[3]"),
        case("ms.FusedGemm", "f[3] f[3,4]", activation="Relu"),
        case("ms.FastGelu", "f[3,3] f[3,3]"),
    ],
    "broadcast-mismatch": [
        GROUPED.but(_10="f[2,2,1,6]"),
        case("ms.FastGelu", "h[3,4] h[3]"),
        case("ms.DynamicQuantizeMatMul", "f[5,3] c[3,4] f[4,1]"),
    ],
    "index-out-of-range": [
        GROUPED.but(_5="i[2]=6"),
        GROUPED.but(_5="i[2]=-1"),
        nodes.ROTARY.but(_1="l[1]=-1"),
        nodes.MULTIMODAL.but(_1="l[3,2,4]=9"),
        nodes.N_BITS.but(_4="i[40]=3"),
        nodes.EMBED.but(_0="i[2,3]=9"),
        nodes.EMBED.but(_8="i[2,3]=5"),
    ],
    "invalid-operand-value": [CHUNK.but(_5="i[1]=1"), nodes.FIXED.but(_8="i[1]=-1")],
    "conflicting-arguments": [
        GROUPED.but(4),
        GROUPED.but(qk_output=1),
        GROUPED.but(causal=0, local_window_size=3),
        GROUPED.but(_14="f[16]"),
        PROMPT.but(_16="i[2]=1"),
        nodes.SLIDING.but(_3="-", _4="-"),
        nodes.BYTE_CACHE.but(_12="-"),
        nodes.MULTI_HEAD.but(_0="f[2,1,24]", _1="-", _2="-"),
        nodes.DECODER.but(_7="-"),
        nodes.DECODER.but(_9="-"),
        nodes.DECODER.but(past_present_share_buffer=0),
        nodes.CROSS.but(_4="f[2,2,1,5]"),
        nodes.REMEMBERING.but(_5="f[2,2,3,8]"),
        nodes.EXPERTS.but(use_sparse_mixer=1, k=1),
        nodes.BY_ROW.but(_8="u[4,64,32]=1"),
        nodes.BY_ROW.but(_9="f[4,64]=1"),
        nodes.LINEAR.but(_5="-"),
        nodes.CAUSAL_CONV.but(3),
        nodes.DELTA_NET.but(update_rule="linear"),
        nodes.DELTA_NET.but(state_update_capacity=3),
        nodes.GATE.but(_3="-"),
    ],
    "invalid-attribute-value": [
        GROUPED.but(causal=2),
        GROUPED.but(qk_output=3),
        GROUPED.but(kv_cache_bit_width=3),
        GROUPED.but(k_quant_type="INT8"),
        nodes.SLIDING.but(local_window_size=None),
        nodes.ROTARY.but(num_heads=-1),
        nodes.MULTIMODAL.but(mrope_section=[2, 2, 2]),
        nodes.MULTIMODAL.but(mrope_section=[2, 2]),
        nodes.MULTIMODAL.but(num_heads=None),
        nodes.MULTIMODAL.but(rotary_embedding_dim=7),
        nodes.TABLE.but(bits=3),
        nodes.TABLE.but(gather_axis=1),
        nodes.EXPERTS.but(activation_type="swish"),
        nodes.BY_ROW.but(expert_weight_bits=5),
        nodes.LINEAR.but(update_rule="mamba"),
        nodes.CAUSAL_CONV.but(activation="relu"),
        nodes.PACKED_CONV.but(state_update_capacity=-1),
        nodes.GATED_NORM.but(activation="gelu"),
        nodes.ROUTER.but(topk_group=5),
        nodes.SKIP.but(epsilon=-1.0),
    ],
    "invalid-block-size": [
        nodes.BY_BLOCK.but(block_size=24),
        case("ms.MatMulBnb4", "f[2,32] u[96]=1 f[1]=1", K=32, N=6, block_size=512, quant_type=1),
    ],
    "packed-weight-mismatch": [nodes.BY_ROW.but(_2="u[4,128,64]=1"), nodes.BY_ROW.but(expert_weight_bits=8)],
    "scale-shape-mismatch": [
        nodes.BY_ROW.but(_3="f[4,64]=1"),
        nodes.BY_BLOCK.but(block_size=None),
        nodes.BY_BLOCK.but(block_size=16),
        nodes.BY_BLOCK.but(_6="f[4,64]=1"),
    ],
    "zero-point-shape-mismatch": [
        nodes.TABLE.but(_3="u[5,4]=1"),
        nodes.BY_ROW.but(_11="u[4,128]=1"),
        nodes.BY_BLOCK.but(_12="u[4,64,2]=1"),
    ],
}


@pytest.mark.parametrize("node", nodes.HEALTHY, ids=str)
def test_outputs_match_a_real_run(node):
    assert_sound(node)


@pytest.mark.parametrize(
    ("node", "rule"), [(node, rule) for rule, broken in BROKEN.items() for node in broken], ids=str
)
def test_what_the_runtime_refuses_is_an_error(node, rule):
    assert_broken(node, rule)


def test_the_length_of_a_warping_path_is_not_known():
    assert_sound(nodes.WARPING, unknown=1)


def test_sparse_attention_gets_as_far_as_its_caches():
    """A plain run cannot give it past and present caches in one buffer, which it checks last."""
    assert "present_key" in run(nodes.SPARSE)
    assert findings(nodes.SPARSE) == []
    assert list(map(str, inferred(nodes.SPARSE.build()[0])))[:2] == ["float32[2,1,64]", "float32[2,2,8,16]"]


@pytest.mark.parametrize(
    "changes",
    [
        {"_5": "i[3,3]=0", "_6": "i[3,3]=0"},
        {"_6": "i[1,5]=0"},
        {"sparse_block_size": 2},
        {"_9": "f[8,4]", "_10": "f[8,4]", "do_rotary": 1},
        {"_7": "i[]=9", "sparse_block_size": 8},
    ],
    ids=str,
)
def test_sparse_attention_is_refused_before_that(changes):
    assert "present_key" not in run(nodes.SPARSE.but(**changes))
    assert_broken(nodes.SPARSE.but(**changes), "dimension-mismatch")


def test_quantized_experts_need_scales():
    """The runtime crashes on this, so it is not run."""
    assert [message.rule.name for message in findings(nodes.BY_ROW.but(_3="-"))] == ["conflicting-arguments"]
