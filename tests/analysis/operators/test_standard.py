"""Attention, vision, signal, text and the other specialized operators of the default domain."""

import pytest

from tests.single_nodes import assert_broken, assert_doubtful, assert_sound, case, findings, inferred, run

ATTENTION = case("Attention@23", "f[2,4,3,8] f[2,2,5,8] f[2,2,5,6] b[3,12] f[2,2,7,8] f[2,2,7,6]", 4)
FLAT = case("Attention@24", "f[2,3,32] f[2,5,16] f[2,5,12] - - - l[2]", q_num_heads=4, kv_num_heads=2)
ROTARY = case("RotaryEmbedding@23", "f[2,4,3,8] f[9,4] f[9,4] l[2,3]")
SCATTER = case("TensorScatter@24", "f[2,4,9,8] f[2,4,3,8] l[2]=0,6")
DEFORM = case("DeformConv@22", "f[2,4,6,6] f[6,2,3,3] f[2,18,4,4] f[6] f[2,9,4,4]", group=2)
UNPOOL = case("MaxUnpool", "f[1,2,3,3] l[1,2,3,3]", kernel_shape=[2, 2], strides=[2, 2])
ROI_POOL = case("MaxRoiPool", "f[2,3,8,8] f[4,5]", pooled_shape=[2, 3])
ROI_ALIGN = case("RoiAlign", "f[2,3,8,8] f[4,4] l[4]=0,1", output_height=2, output_width=3)
SUPPRESS = case("NonMaxSuppression", "f[1,6,4] f[1,2,6] l[1]=3 f[1]=0.5 f[]=0")
SAMPLE = case("GridSample", "f[2,3,4,5] f[2,6,7,2]")
AFFINE = case("AffineGrid", "f[2,2,3] l[4]=2,3,4,5")
COLUMNS = case("Col2Im", "f[1,12,16] l[2]=5,5 l[2]=2,2")
CROP = case("CenterCropPad", "f[5,6,3] l[2]=4,8", axes=[0, -2])
DFT = case("DFT", "f[2,8,1] l[]=6 l[]=1", onesided=1)
STFT = case("STFT", "f[2,32,1] l[]=4 f[8] l[]=8")
MEL = case("MelWeightMatrix", "l[]=4 l[]=16 l[]=8000 f[]=0 f[]=4000")
LOSS = case("SoftmaxCrossEntropyLoss", "f[3,5,2] l[3,2] f[5]", 2, reduction="none")
TF_IDF = case(
    "TfIdfVectorizer",
    "l[2,6]",
    mode="TF",
    min_gram_length=1,
    max_gram_length=2,
    max_skip_count=0,
    ngram_counts=[0, 2],
    ngram_indexes=[0, 1, 4],
    pool_int64s=[1, 2, 1, 2],
    weights=[1.0] * 3,
)
REVERSE = case("ReverseSequence", "f[4,2,3] l[2]=4,1")
COMPRESS = case("Compress", "f[3,4] b[3]=1,0,1", axis=1)

SOUND = [
    *(ATTENTION, FLAT, ROTARY, SCATTER, DEFORM, UNPOOL, ROI_POOL, ROI_ALIGN, SAMPLE, AFFINE, COLUMNS, CROP),
    *(DFT, STFT, MEL, LOSS, TF_IDF, REVERSE, COMPRESS),
    ROTARY.but(_0="f[2,3,32]", _1="f[2,3,2]", _2="f[2,3,2]", _3="-", num_heads=4, rotary_embedding_dim=4),
    UNPOOL.but(_2="l[4]=1,2,7,7"),
    SAMPLE.but(_0="f[2,3,4,5,6]", _1="f[2,6,7,8,3]"),
    case("DFT@17", "f[2,8,3,2]", inverse=1),
    case("DFT", "f[2,5,2]", inverse=1, onesided=1),
    STFT.but(_2="-", onesided=0),
    case("HannWindow", "l[]=7"),
    case("NegativeLogLikelihoodLoss", "f[3,5] l[3]=4,-100", ignore_index=-100),
    case("Multinomial", "f[2,5]", sample_size=3),
    case("StringConcat", "s[2,1] s[3]"),
    case("RegexFullMatch", "s[2,3]", pattern=r"(?i)(?P<a>a)\(?=[(?!]\\1\123"),
    case("StringNormalizer", "s[1,3]", is_case_sensitive=1),
    case("Det", "f[4,3,3]"),
    case("EyeLike", "f[2,3]"),
    case("BitCast@26", "f[2,3]", to=6),
]
DATA_DEPENDENT = [
    (SUPPRESS, 1),
    (case("Unique", "f[2,3]", 4, axis=1), 3),
    (case("StringSplit", "s[2]", 2), 1),
]
BROKEN = [
    (ATTENTION.but(_0="f[2,3,3,8]"), "dimension-mismatch"),
    (ATTENTION.but(_1="f[2,2,5,7]"), "dimension-mismatch"),
    (ATTENTION.but(_3="b[4,12]"), "broadcast-mismatch"),
    (ATTENTION.but(_5="-"), "conflicting-arguments"),
    (FLAT.but(q_num_heads=None), "invalid-attribute-value"),
    (FLAT.but(q_num_heads=6), "dimension-mismatch"),
    (ROTARY.but(_1="f[9,8]", _2="f[9,8]"), "dimension-mismatch"),
    (ROTARY.but(_3="l[2,3]=9"), "index-out-of-range"),
    (SCATTER.but(_2="l[2]=7"), "index-out-of-range"),
    (SCATTER.but(axis=0), "axis-out-of-range"),
    (DEFORM.but(_2="f[2,9,4,4]"), "dimension-mismatch"),
    (UNPOOL.but(_1="l[1,2,3,4]"), "dimension-mismatch"),
    (ROI_POOL.but(_1="f[4,4]"), "dimension-mismatch"),
    (ROI_ALIGN.but(_1="f[4,5]"), "dimension-mismatch"),
    (ROI_ALIGN.but(_2="l[4]=2"), "index-out-of-range"),
    (SUPPRESS.but(_1="f[1,6,2]"), "dimension-mismatch"),
    (SUPPRESS.but(_3="f[]=45"), "invalid-operand-value"),
    (SAMPLE.but(_1="f[2,2,6,7]"), "dimension-mismatch"),
    (UNPOOL.but(_2="l[4]=1,2,5,5"), "invalid-operand-value"),
    (AFFINE.but(_1="l[3]=2,4,5"), "invalid-operand-value"),
    (COLUMNS.but(_0="f[1,12,9]"), "dimension-mismatch"),
    (CROP.but(axes=None), "invalid-operand-value"),
    (DFT.but(_0="f[2,8,3]"), "dimension-mismatch"),
    (DFT.but(_2="l[]=-1"), "axis-out-of-range"),
    (STFT.but(_2="f[6]"), "dimension-mismatch"),
    (STFT.but(_1="l[]=0"), "invalid-operand-value"),
    (MEL.but(_4="f[]=8000"), "invalid-operand-value"),
    (LOSS.but(_1="l[3,2]=5"), "index-out-of-range"),
    (LOSS.but(_1="l[3]"), "rank-mismatch"),
    (TF_IDF.but(weights=[1.0]), "invalid-attribute-value"),
    (TF_IDF.but(ngram_counts=[0, 1]), "invalid-attribute-value"),
    (TF_IDF.but(max_gram_length=3), "conflicting-arguments"),
    (TF_IDF.but(min_gram_length=3), "conflicting-arguments"),
    (TF_IDF.but(ngram_indexes=[0, -1, 4]), "invalid-attribute-value"),
    (ATTENTION.but(1, _0="f[2,3,32]", q_num_heads=4), "rank-mismatch"),
    (ATTENTION.but(_6="l[2]=5").at(24), "conflicting-arguments"),
    (ROTARY.but(rotary_embedding_dim=10), "invalid-attribute-value"),
    (REVERSE.but(_1="l[2]=5"), "invalid-operand-value"),
    (REVERSE.but(batch_axis=0), "invalid-attribute-value"),
    (COMPRESS.but(axis=2), "axis-out-of-range"),
    (case("StringNormalizer", "s[2,3]", is_case_sensitive=1), "dimension-mismatch"),
    *(
        (case("RegexFullMatch", "s[2]", pattern=pattern), "invalid-attribute-value")
        for pattern in ("a(?=b)", "(?<!a)b", r"(a)\1", r"(?u)\w+")
    ),
    (case("HannWindow", "i[]=-7"), "invalid-operand-value"),
    (ATTENTION.but(qk_matmul_output_mode=5), "invalid-attribute-value"),
    (case("Det", "f[2,3]"), "dimension-mismatch"),
    (case("EyeLike", "f[2]"), "rank-mismatch"),
    (case("BitCast@26", "f[2]", to=7), "invalid-attribute-value"),
]

LINEAR = case(
    "LinearAttention@29", "f[2,3,16] f[2,3,8] f[2,3,10] - f[2,3,2] f[2,3,1]", 2, q_num_heads=4, kv_num_heads=2
)
CAUSAL = case("CausalConvWithState@29", "f[2,4,9] f[4,1,3] f[4] f[2,4,4]", 2, dilation=2)
GROUPED = case("GroupedMatMul@29", "f[5,3] f[4,3,6] l[5,2] f[4,6]")
PACK = case("Pack@29", "u[2,11]", radix=3, group_size=5)
UNPACK = case("Unpack@29", "u[2,3] l[]=8", bits=3)
PACKED = case("DequantizePacked@29", "u[72]", format="gguf:q4_0", shape=[2, 64])
FLEX = case("preview.FlexAttention", "f[2,4,3,8] f[2,2,5,8] f[2,2,5,6]")
NEWEST = [
    (LINEAR, [(2, 3, 20), (2, 2, 4, 5)], {"_5": "-"}, "conflicting-arguments"),
    (CAUSAL, [(2, 4, 9), (2, 4, 4)], {"dilation": 1}, "dimension-mismatch"),
    (LINEAR, [(2, 3, 20), (2, 2, 4, 5)], {"v_num_heads": 2}, "conflicting-arguments"),
    (LINEAR, [(2, 3, 20), (2, 2, 4, 5)], {"_4": "f[2,3,3]"}, "dimension-mismatch"),
    (CAUSAL, [(2, 4, 9), (2, 4, 4)], {"_1": "f[4,1,0]"}, "dimension-mismatch"),
    *(
        (PACK, [(2, 3)], fault, "invalid-attribute-value")
        for fault in ({"radix": 1}, {"group_size": 40}, {"output_type": 1})
    ),
    (UNPACK, [(2, 8)], {"bits": 9}, "invalid-attribute-value"),
    *(
        (PACKED, [(2, 64)], fault, "invalid-attribute-value")
        for fault in ({"shape": [-2, 64]}, {"shape": [8, 16]}, {"format": "gguf:q9"})
    ),
    (FLEX, [(2, 4, 3, 6)], {"_1": "f[2,2,5,7]"}, "dimension-mismatch"),
    (GROUPED, [(5, 2, 6)], {"transB": 1}, "dimension-mismatch"),
    (PACK, [(2, 3)], {"bits": 2}, "conflicting-arguments"),
    (UNPACK, [(2, 8)], {"bits": 4}, "dimension-mismatch"),
    (PACKED, [(2, 64)], {"format": "gguf:q8_0"}, "element-count-mismatch"),
    (case("SwiGLU@28", "f[2,3] f[2,3]"), [(2, 3)], {"_1": "f[1,3]"}, "dimension-mismatch"),
]


@pytest.mark.parametrize("node", SOUND, ids=str)
def test_outputs_match_a_real_run(node):
    assert_sound(node)


@pytest.mark.parametrize(("node", "unknown"), DATA_DEPENDENT, ids=str)
def test_only_sizes_that_depend_on_data_are_unknown(node, unknown):
    assert_sound(node, unknown)


@pytest.mark.parametrize(("node", "rule"), BROKEN, ids=str)
def test_what_the_runtime_refuses_is_an_error(node, rule):
    assert_broken(node, rule)


@pytest.mark.parametrize(("node", "shapes", "fault", "rule"), NEWEST, ids=[str(row[0]) for row in NEWEST])
def test_operators_newer_than_the_runtime_follow_the_specification(node, shapes, fault, rule):
    assert [info.shape for info in inferred(node.build()[0])] == shapes
    assert findings(node) == []
    assert [message.rule.name for message in findings(node.but(**fault))] == [rule]


@pytest.mark.parametrize(
    ("node", "rule"),
    [
        (TF_IDF.but(_0="s[2,6]"), "conflicting-arguments"),
        (SAMPLE.but(_0="f[2,3,4,5,6]", _1="f[2,6,7,8,3]").at(16), "rank-mismatch"),
        (LOSS.but(_2="f[10]"), "dimension-mismatch"),
        (MEL.but(_1="l[]=-1"), "invalid-operand-value"),
        (CROP.but(_1="l[2]=-1"), "invalid-operand-value"),
        (ROTARY.but(_1="f[9,1]", _2="f[9,1]", rotary_embedding_dim=3), "dimension-mismatch"),
        (TF_IDF.but(ngram_indexes=[0, 1], weights=None), "invalid-attribute-value"),
        (ATTENTION.but(1, _3="f[3,6]", _4="-", _5="-").at(25), "broadcast-mismatch"),
    ],
    ids=str,
)
def test_what_the_runtime_tolerates_is_a_warning(node, rule):
    assert_doubtful(node, rule)


@pytest.mark.parametrize(
    "node",
    [
        case("Resize", "f[1,2,3,3] - f[2,100]"),
        case("Slice", "f[3,3] l[1] l[200]"),
        case("Slice", "f[3,3] l[1] l[1] l[0]=0"),
        case("Slice", "f[3,3] l[1] l[1] l[1] l[0]=1"),
        case("Pad", "f[3,3] l[200]"),
        case("Pad", "f[3,3] l[2] f[] l[2]"),
        case("Tile", "f[3,3] l[200]"),
        case("Split", "f[2,3] l[200]", 2),
    ],
    ids=str,
)
def test_a_list_of_unknown_values_has_the_wrong_length(node):
    assert_broken(node, "invalid-operand-value")


def test_range_takes_no_matrix_of_one_element():
    assert_broken(case("Range", "l[] l[1,1] l[]"), "rank-mismatch")


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool", "LpPool"])
@pytest.mark.parametrize(("kernel", "stride"), [(2, 1), (2, 2), (3, 2), (4, 2), (3, 3), (6, 3)])
def test_a_pool_that_just_misses_has_the_shape_of_a_real_run(operator, kernel, stride):
    node = case(operator, "f[1,2,1]", kernel_shape=[kernel], strides=[stride])
    assert_doubtful(node, "dimension-mismatch")
    assert inferred(node.build()[0])[0].shape == run(node)[0].shape
