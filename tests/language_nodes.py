"""Healthy nodes of the operators that language models are made of. Tests break them one way at a time."""

from tests.single_nodes import case

GROUPED = case(
    "ms.GroupQueryAttention",
    "f[2,1,64] f[2,1,32] f[2,1,32] f[2,2,5,16] f[2,2,5,16] i[2]=5 i[]=6",
    3,
    num_heads=4,
    kv_num_heads=2,
)
ROTATING = GROUPED.but(_7="f[9,8]", _8="f[9,8]", do_rotary=1)
PROMPT = GROUPED.but(_0="f[2,3,128]", _1="-", _2="-", _3="-", _4="-", _5="i[2]=2", _6="i[]=3")
CHUNK = GROUPED._replace(operands="f[1,3,32] f[1,3,16] f[1,3,16] f[1,2,12,8] f[1,2,12,8] i[1]=6 i[1]=7")
SLIDING = GROUPED.but(_5="i[2]=7", _6="i[]=8", sliding_window_cache=1, local_window_size=4)
BYTE_CACHE = GROUPED.but(_3="c[2,2,5,16]", _4="c[2,2,5,16]", _12="f[1]", _13="f[1]").but(
    k_quant_type="PER_TENSOR", v_quant_type="PER_TENSOR", kv_cache_bit_width=8
)
SPARSE = case(
    "ms.SparseAttention",
    "f[2,1,64] f[2,1,32] f[2,1,32] f[2,2,8,16] f[2,2,8,16] i[1,3]=0,1,3 i[1,3]=0,0,1 i[]=6 i[2]=6",
    3,
    num_heads=4,
    kv_num_heads=2,
    sparse_block_size=4,
)
MULTI_HEAD = case("ms.MultiHeadAttention", "f[2,1,8] f[2,1,8] f[2,1,8]", num_heads=2)
GROWING = MULTI_HEAD.but(3, _6="f[2,2,6,4]", _7="f[2,2,6,4]")
FIXED = GROWING.but(_8="i[1]=3", _9="i[1,2,6]=0")
DECODER = case(
    "ms.DecoderMaskedMultiHeadAttention",
    "f[2,1,8] f[2,1,8] f[2,1,8] - - f[2,2,6,4] f[2,2,6,4] i[1]=3 i[1]=2 i[1,2,6]=0 f[24]",
    3,
    num_heads=2,
    past_present_share_buffer=1,
)
CROSS = case("ms.DecoderMaskedMultiHeadAttention", "f[2,1,8] f[2,2,5,4] f[2,2,5,4]", num_heads=2)
PROJECTING = case("ms.Attention", "f[2,3,6] f[6,24] f[24]", num_heads=2)
REMEMBERING = PROJECTING.but(2, _4="f[2,2,2,5,4]")
STANDARD = case("Attention@23", "f[2,4,3,8] f[2,2,5,8] f[2,2,5,6] f[3,9] f[2,2,4,8] f[2,2,4,6]", 3)
PADDED = case("Attention@24", "f[2,3,32] f[2,5,16] f[2,5,12] - - - l[2]=4", q_num_heads=4, kv_num_heads=2)
ROTARY = case("ms.RotaryEmbedding", "f[2,3,16] l[2,3]=1 f[9,4] f[9,4]")
MULTIMODAL = case(
    "ms.MRotaryEmbedding", "f[2,4,16] l[3,2,4]=1 f[9,4] f[9,4]", num_heads=2, mrope_section=[2, 1, 1]
)
N_BITS = case("ms.MatMulNBits", "f[2,3,40] u[6,3,8]=1 f[6,3]=1", K=40, N=6, block_size=16)
TABLE = case("ms.GatherBlockQuantized", "u[5,32]=1 l[2,3]=1 f[5,4]=1 u[5,2]=1", block_size=16)
EXPERTS = case("ms.MoE", "f[2,3,8] f[6,4] f[4,16,8] f[4,16] f[4,8,16] f[4,8]", k=2)
GATED_EXPERTS = EXPERTS.but(_2="f[4,32,8]", _3="f[4,32]", activation_type="swiglu", swiglu_fusion=1)
BY_ROW = case(
    "ms.QMoE",
    "f[6,64] f[6,4] u[4,128,32]=1 f[4,128]=1 f[4,128] u[4,64,32]=1 f[4,64]=1 f[4,64]",
    k=2,
    activation_type="swiglu",
    swiglu_fusion=1,
)
BY_BLOCK = BY_ROW.but(_3="f[4,128,2]=1", _6="f[4,64,2]=1", block_size=32)
LINEAR = case(
    "ms.LinearAttention",
    "f[2,3,16] f[2,3,8] f[2,3,12] f[2,2,4,6] f[2,3,2] f[2,3,2]",
    2,
    q_num_heads=4,
    kv_num_heads=2,
)
CAUSAL_CONV = case("ms.CausalConvWithState", "f[2,4,5] f[4,1,3] f[4] f[2,4,2]", 2)
DELTA_NET = case("ms.GatedDeltaNet", "f[2,3,2,4] f[2,3,2,4] f[2,3,4,6] - f[2,3,4] f[2,3,4] f[2,4,6,4]", 2)
PACKED_CONV = case("ms.VarlenCausalConvWithState", "f[6,4] f[4,1,3] i[3]=0,2,6 f[4] f[2,4,2]", 2)
GATE = case("ms.LinearAttentionGate", "f[2,3,4] f[4] f[4] f[2,3,4]", 2)
GATED_NORM = case("ms.GatedRMSNorm", "f[2,3,8] f[4] f[2,3,8]")
GATED_ADD = case("ms.GatedAdd", "f[2,3,8] f[2,3,8] f[2,3,1]")
SKIP = case("ms.SkipSimplifiedLayerNormalization", "f[3,8] f[3,8] f[8]")
EMBED = case("ms.EmbedLayerNormalization", "i[2,3]=1 i[2,3]=1 f[9,8] f[5,8] f[2,8] f[8] f[8]", 2)
ROUTER = case("ms.MoEGroupRouter", "f[2,3,8] f[8]", top_k=2, n_group=4, topk_group=2)
BRANCH_NORM = case("ms.BranchwiseRMSNorm", "f[2,3,4] f[3,4]")
PRE_MIX = case("ms.HyperConnectionPreMix", "f[2,3,4] f[2,3]")
POST_MIX = case("ms.HyperConnectionPostMix", "f[2,3,4] f[2,4] f[2,3,1] f[2,3,3]")
SILU = case("ms.ScaledSiLU", "f[2,3] f[]")
UNFOLD = case("ms.UnfoldTensor", "f[2,9,3]", dim=1, size=4, step=2)
WARPING = case("ms.DynamicTimeWarping", "f[1,4,5]")

HEALTHY = [
    *(ROUTER, BRANCH_NORM, PRE_MIX, POST_MIX, SILU, UNFOLD),
    BRANCH_NORM.but(_0="f[2,12]", _1="f[4]", num_branches=3),
    PRE_MIX.but(_0="f[2,12]", _1="f[2,12]", num_branches=3),
    POST_MIX.but(_0="f[2,12]", _2="f[2,3,4]", num_branches=3),
    *(GROUPED, ROTATING, PROMPT, CHUNK, SLIDING, BYTE_CACHE, MULTI_HEAD, GROWING, FIXED, DECODER, CROSS),
    *(PROJECTING, REMEMBERING, STANDARD, PADDED, ROTARY, MULTIMODAL, N_BITS, TABLE, EXPERTS, GATED_EXPERTS),
    *(BY_ROW, BY_BLOCK, LINEAR, CAUSAL_CONV, GATE, GATED_NORM, GATED_ADD, SKIP, EMBED),
    *(DELTA_NET, DELTA_NET.but(_0="f[2,3,40]", _1="-", _2="-"), PACKED_CONV),
    GROUPED.but(1),
    GROUPED.but(_1="f[2,0,32]", _2="f[2,0,32]", _5="i[2]=4", _6="i[]=5"),
    GROUPED.but(_5="i[2,1]=2", _6="i[]=3"),
    GROUPED.but(4, _10="f[1,4,1,6]", _11="f[4]", qk_output=2),
    GROUPED.but(_6="i[]=60", _16="i[2]=1"),
    ROTATING.but(_7="f[6,8]", _8="f[6,8]", _9="l[2,3]=5"),
    PROMPT.but(_5="i[2]=0,2"),
    BYTE_CACHE.but(_3="u[2,2,5,8]", _4="u[2,2,5,8]", _12="f[2,16]", _13="f[32]").but(
        k_quant_type="PER_CHANNEL", v_quant_type="PER_CHANNEL", kv_cache_bit_width=4
    ),
    MULTI_HEAD.but(_4="i[8]"),
    GROWING.but(_4="i[2,1,7]", _5="f[2,1,1,7]"),
    FIXED.but(_4="i[2,4]"),
    PROJECTING.but(_3="i[4]"),
    PROJECTING.but(_3="i[1,1]", do_rotary=2),
    PROJECTING.but(2, _1="f[6,20]", _2="f[20]", qkv_hidden_sizes=[8, 8, 4]),
    STANDARD.but(_3="b[2,1,3,9]", q_num_heads=4),
    ROTARY.but(_1="l[1]=6"),
    ROTARY.but(_2="f[2,4]", _3="f[2,4]", is_packed_batching=1),
    ROTARY.but(_0="f[2,3,18]", num_heads=2),
    N_BITS.but(_3="h[6,3]=1", _4="i[48]=0,2"),
    N_BITS.but(_1="u[0,3,8]=1"),
    N_BITS.but(_1="u[6,1,256]=1", _2="f[6]=1", block_size=512),
    TABLE.but(_2="f[5,8]=1", bits=2),
    EXPERTS.but(_2="f[4,8,16]", _4="f[4,16,8]", use_sparse_mixer=1),
    BY_ROW.but(_3="f[4,128,1]=1", _11="u[4,64]=1", _14="f[6,4]"),
    BY_ROW.but(_2="u[4,64,64]=1"),
    BY_BLOCK.but(_11="u[4,128,1]=1", _12="u[4,64,1]=1"),
    BY_BLOCK.but(_3="f[4,128,1]=1", _6="f[4,64,1]=1", _11="u[4,128,1]=1", block_size=64),
    BY_BLOCK.but(weights_prepacked=1),
    LINEAR.but(_0="f[2,3,4]", _1="f[2,3,4]", _4="f[2,3,8]", _5="f[2,3,1]", q_num_heads=1),
    CAUSAL_CONV.but(_0="f[2,5,2,2]", _3="f[2,4,2,2]", channels_last=1, dilation=2),
    case("ms.FastGelu", "h[3,1] h[3,3]"),
    case("ms.FastGelu", "d[3,4] d[]"),
    case("ms.FusedGemm", "f[2,3] f[3,4]", activation="Elu", activation_alpha=1.0),
]
